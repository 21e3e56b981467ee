//! Gives SVM and USM allocations room for guard zones, by asking the driver for more than the application did.
//!
//! A USM allocation has room on both sides, so the application gets an address inside the driver's block.
//! An SVM allocation has room only after it, because drivers require its first address in several calls.

use crate::arguments::{Args, Selector as _};
use crate::driver::{Driver, cl};
use crate::inspect::device_memory;
use crate::session::{Session, per_session};
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::{Role, Type};
use std::collections::BTreeMap;

/// The most bytes of one guard zone.
pub const MAX_ZONE: usize = 4096;

/// The least. It is a multiple of the alignment of every type.
const MIN_ZONE: usize = 256;

const USM_ALLOCATORS: [usize; 3] =
    [cl!(clHostMemAllocINTEL), cl!(clDeviceMemAllocINTEL), cl!(clSharedMemAllocINTEL)];

/// The bytes that the driver's block has before and after an allocation.
#[derive(Clone, Copy)]
pub struct Padding {
    pub before: usize,
    pub after: usize,
}

/// By the address that the application has. A session has them only if it checks bounds.
#[derive(Default)]
pub struct Paddings(Locked<BTreeMap<usize, Padding>>);

per_session!(Paddings);

fn paddings(driver: &Driver) -> Option<&'static Locked<BTreeMap<usize, Padding>>> {
    driver.call.session().get::<Paddings>().map(|it| &it.0)
}

/// The padding of the allocation that begins at an address.
pub fn of(driver: &Driver, start: usize) -> Option<Padding> {
    paddings(driver)?.with(|all| all.get(&start).copied())
}

/// Forgets an allocation that is about to be freed. Returns the address that the driver gave for it.
pub fn release(session: &Session, start: usize) -> usize {
    let padding = session.get::<Paddings>().and_then(|it| it.0.with(|all| all.remove(&start)));
    start - padding.map_or(0, |it| it.before)
}

/// For a call that allocates: the padding to give, and the position and the value of the larger size.
pub fn enlarge(driver: &Driver, args: Args) -> Option<(Padding, usize, usize)> {
    let is_usm = USM_ALLOCATORS.contains(&args.id());
    (is_usm || args.id() == cl!(clSVMAlloc)).then(|| paddings(driver))??;
    let (size, alignment) = (args.non_null(Role::Size)?, args.get(Type::Uint)?);
    let after = size.min(MAX_ZONE).next_power_of_two().max(MIN_ZONE);
    let padding = Padding { before: if is_usm { after.max(alignment) } else { 0 }, after };
    let total = size.checked_add(padding.before + after)?;
    Some((padding, Role::Size.position(args.id())?, total))
}

/// Follows a call that has allocated the block at `block`. Returns the address for the application.
pub fn add(driver: &Driver, block: usize, padding: Option<Padding>) -> usize {
    let start = block + padding.map_or(0, |it| it.before);
    // An earlier allocation at this address may have been freed with its context.
    paddings(driver).map(|it| {
        it.with(|all| match padding {
            Some(padding) => all.insert(start, padding),
            None => all.remove(&start),
        })
    });
    start
}

/// Takes the padding out of the answer of a successful `clGetMemAllocInfoINTEL`.
pub fn hide(driver: &Driver, args: Args) -> Option<()> {
    let allocation = device_memory::allocation(driver, args.get(Type::Pointer)?)?;
    of(driver, allocation.start)?;
    let answer = match args.question()? {
        CL_MEM_ALLOC_BASE_PTR_INTEL => allocation.start,
        CL_MEM_ALLOC_SIZE_INTEL => allocation.size,
        _ => return None,
    };
    args.write_output(Type::Info, &answer.to_ne_bytes())
}
