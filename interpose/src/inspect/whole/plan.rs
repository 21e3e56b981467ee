//! Works out from a call's arguments what has to be read before its command, and after it.

use super::super::tracked::Value;
use super::super::{Inspector, region};
use super::store::End;
use crate::arguments::{Args, Rows};
use crate::driver::{Driver, cl};
use collector::api::constants::*;
use collector::api::{Arg, CommandKind, Region as Part, Role, Type};
use collector::format::capture::{Region, Shape};
use std::collections::BTreeMap;

/// Memory of the host's.
pub type HostBytes = (usize, Rows);

/// What a command may do to some memory. A later one says more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Reads,
    /// It writes what the trace has already.
    Writes,
    /// It is no argument, but a kernel may follow a pointer to it.
    MayCompute,
    Computes,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub sent: Option<HostBytes>,
    pub received: Option<HostBytes>,
    /// By their handles or addresses.
    pub uses: BTreeMap<u64, (Region, Use)>,
}

impl Plan {
    pub fn add(&mut self, region: Region, how: Use) {
        let (_, known) = self.uses.entry(region.handle).or_insert((region, how));
        *known = how.max(*known);
    }

    /// That of a call which enqueues a command, or records one in a command buffer.
    pub fn of(
        inspector: &Inspector,
        driver: &Driver,
        args: Args,
        queue: usize,
    ) -> Result<Self, End> {
        let mut plan = Self::default();
        for (position, param) in args.function().params.iter().enumerate() {
            let role = param.kind.role;
            if matches!(role, Role::Reads | Role::Writes | Role::Maps | Role::Unmaps) {
                plan.add_operand(inspector, driver, args, Arg(position))?;
            }
        }
        if let Some(kernel) = args.get(Type::Kernel) {
            plan.add_kernel(inspector, driver, kernel, queue)?;
        }
        Ok(plan)
    }

    fn add_operand(
        &mut self,
        inspector: &Inspector,
        driver: &Driver,
        args: Args,
        at: Arg,
    ) -> Result<(), End> {
        let (Some(kind), Some(word)) = (args.kind(at), args.get(at)) else { return Ok(()) };
        let how = match kind.role {
            Role::Reads | Role::Maps => Use::Reads,
            // Only the driver knows how it rounds a colour.
            _ if args.kind(Type::Color).is_some() => Use::Computes,
            _ => Use::Writes,
        };
        if !kind.ty.is_pointer() {
            let found =
                region::of_handle(inspector, driver, word).ok_or("an unknown memory object")?;
            self.add(found?, how);
        } else if let Some(allocation) = region::allocation(driver, word) {
            self.add(region::of_allocation(allocation), how);
        } else if args.function().command() == Some(CommandKind::Transfer) {
            // The image comes before the pointer, so it has been found to be one.
            let rows =
                Rows::of_operand(driver, args, kind.role).ok_or("a region that cannot be read")?;
            *(if how == Use::Reads { &mut self.sent } else { &mut self.received }) =
                Some((word, rows));
        }
        Ok(())
    }

    fn add_kernel(
        &mut self,
        inspector: &Inspector,
        driver: &Driver,
        handle: usize,
        queue: usize,
    ) -> Result<(), End> {
        let kernel = inspector.tracked(|tracked| tracked.kernels.get(&handle).cloned());
        let kernel = kernel.ok_or("a kernel whose creation was not seen")?;
        for (index, value) in &kernel.arguments {
            let found = match value {
                Value::Size(_) | Value::Pointer(0) => None,
                Value::Pointer(address) => Some(region::of_pointer(driver, *address)),
                Value::Bytes(bytes) => {
                    let words = bytes.as_chunks().0.iter().map(|word| usize::from_ne_bytes(*word));
                    for allocation in words.filter_map(|word| region::allocation(driver, word)) {
                        self.add(region::of_allocation(allocation), Use::MayCompute);
                    }
                    let handle = bytes[..].try_into().map_or(0, usize::from_ne_bytes);
                    // A replay of the whole run fills a pipe as the application did.
                    let is_pipe = inspector.tracked(|tracked| tracked.is(handle, Type::Pipe));
                    region::of_handle(inspector, driver, handle).filter(|_| !is_pipe)
                }
            };
            if let Some(region) =
                found.transpose().map_err(|it| format!("argument {index} is {it}"))?
            {
                let is_input = region.flags & CL_MEM_READ_ONLY != 0;
                self.add(region, if is_input { Use::Reads } else { Use::Computes });
            }
        }
        for region in region::indirect(driver, &kernel, queue) {
            self.add(region?, Use::MayCompute);
        }
        Ok(())
    }

    /// The tracer's references to its objects, for a command that runs after its call has returned.
    pub fn count_references(&self, driver: &Driver, function: usize) {
        for (region, _) in self.uses.values().filter(|(it, _)| it.shape != Shape::Shared) {
            // SAFETY: both `clRetainMemObject` and `clReleaseMemObject` take only the object.
            unsafe { driver.invoke(function, [region.handle as usize]) };
        }
    }
}

/// What the host may write through the mapping that a call has made at `address`.
pub fn mapped_bytes(driver: &Driver, args: Args, address: usize) -> Option<HostBytes> {
    let writes = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;
    args.get(Type::MapFlags).filter(|&flags| flags as u64 & writes != 0)?;
    let rows = match args.kind(Role::Maps)?.region {
        Part::Range { size, .. } => Rows::line(0, args.get(size)?),
        Part::Pixels { region, .. } => {
            let sides = crate::arguments::memory::words(args.get(region)?, 3)?.try_into().ok()?;
            let image = args.get(Role::Maps)?;
            // The pitches are the two outputs after the region.
            let pitch =
                |at| crate::arguments::memory::written(args.non_null(Arg(region.0 + at))?, 8);
            Rows::of_pixels(driver, image, sides, [1, 2].map(|at| pitch(at).unwrap_or(0) as usize))?
        }
        _ => return None,
    };
    Some((address, rows))
}

/// Whether a replay can do what a function's command does.
pub fn is_replayable(args: Args) -> bool {
    match args.function().command() {
        Some(CommandKind::Execute) => args.kind(Type::CommandBuffer).is_some(),
        Some(CommandKind::Other) => {
            args.kind(Role::Frees).is_some() || args.id == cl!(clEnqueueMemAdviseINTEL)
        }
        Some(CommandKind::Semaphore) => false,
        _ => true,
    }
}
