//! Records a hash of the bytes that a call moved between the host and a device.

use super::{Allocations, Rows};
use crate::arguments::Args;
use crate::driver::Driver;
use collector::api::constants::*;
use collector::api::handles::cl_mem;
use collector::api::{CommandKind, Function, Role, Type};
use collector::format::annotation::Annotation;
use std::hash::Hasher;
use twox_hash::XxHash3_64;

/// Whether a function may move bytes between the host and a device.
pub const fn applies_to(function: &Function) -> bool {
    function.with_role(Role::HostMemory).is_some()
        || (matches!(function.command(), Some(CommandKind::Transfer))
            && (function.find(Type::Pointer, Role::Reads).is_some()
                || function.find(Type::Pointer, Role::Writes).is_some()))
}

/// Comes right after the exit of a call that succeeded: only then can its arguments be trusted.
///
/// # Safety
/// `result` is what the call returned.
#[cold]
#[inline(never)]
pub unsafe fn record(driver: &Driver, args: Args, result: usize) -> Option<()> {
    let allocations = driver.call.session().get::<Allocations>()?;
    let (address, rows) = match args.function().command() {
        None => {
            // SAFETY: a function that takes host memory and enqueues nothing returns a memory object.
            let object = unsafe { cl_mem::from_raw(result) };
            (
                args.non_null(Role::HostMemory)?,
                Rows::of_new_object(driver, args, object, CL_MEM_COPY_HOST_PTR)?,
            )
        }
        Some(_) => {
            let side = host_side(allocations, args)?;
            (args.non_null(side)?, Rows::of_operand(driver, args, side)?)
        }
    };
    if allocations.holding(address).is_none_or(|it| it.is_host_readable()) {
        let mut hasher = XxHash3_64::new();
        rows.visit(address, |row| hasher.write(row))?;
        driver.annotate(&Annotation::Digest(hasher.finish()));
    }
    Some(())
}

/// The operand that is the host's, if only one is and its bytes are there when the call returns.
fn host_side(allocations: &Allocations, args: Args) -> Option<Role> {
    let address = |role| args.kind(role).filter(|it| it.ty.is_pointer()).and(args.get(role));
    let is_hosts = |address| allocations.holding(address).is_none_or(|it| it.is_hosts());
    let on_host = match [Role::Reads, Role::Writes].map(address) {
        [Some(from), Some(to)] => [from, to].map(is_hosts),
        sides => sides.map(|address| address.is_some()),
    };
    match on_host {
        [true, false] => Some(Role::Reads),
        [false, true] => args.non_null(Role::Blocking).and(Some(Role::Writes)),
        _ => None,
    }
}
