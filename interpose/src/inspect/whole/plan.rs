//! Works out from a call's arguments what has to be read before its command, and after it.

use super::super::tracked::Value;
use super::super::{Inspector, pointers, region};
use super::store::End;
use crate::arguments::Args;
use crate::driver::{Driver, cl};
use crate::memory;
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::{Arg, CommandKind, Region as Part, Role, Type};
use collector::format::capture::{Region, Shape};
use std::collections::BTreeMap;
use std::ops::Range;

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

/// Some memory that a command uses.
#[derive(Clone)]
pub struct Operand {
    pub region: Region,
    pub how: Use,
    /// Its bytes in use lie within these.
    pub span: Range<u64>,
}

/// What the host may write through a mapping.
#[derive(Clone)]
pub struct Mapping {
    pub bytes: HostBytes,
    /// Where that lies in its buffer or allocation. None for an image.
    span: Option<Range<u64>>,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub sent: Option<HostBytes>,
    pub received: Option<HostBytes>,
    /// By their handles or addresses.
    pub uses: BTreeMap<u64, Operand>,
    /// It gives the host a pointer to its memory.
    pub maps: bool,
    /// The mapping for writing that it ends.
    pub unmaps: Option<Mapping>,
    /// The allocations that it frees.
    pub frees: Vec<usize>,
    pub has_kernel: bool,
    /// What a kernel's arguments may point to that cannot be captured.
    pub may_reach: Option<String>,
}

/// The bytes that an operand names, if they are one range. A pointer lies at `start` in its allocation.
fn span(args: Args, part: Part, start: u64) -> Option<Range<u64>> {
    let Part::Range { offset, size } = part else { return None };
    let start = start.saturating_add(offset.and_then(|it| args.get(it)).unwrap_or(0) as u64);
    Some(start..start.saturating_add(args.get(size)? as u64))
}

impl Plan {
    pub fn add(&mut self, region: Region, how: Use) {
        self.add_part(region, how, None);
    }

    /// The driver has yet to check `span`.
    fn add_part(&mut self, region: Region, how: Use, span: Option<Range<u64>>) {
        let size = region.size;
        let span = span.map_or(0..size, |it| it.start.min(size)..it.end.min(size));
        let new = Operand { region, how, span: span.clone() };
        let known = self.uses.entry(new.region.handle).or_insert(new);
        known.how = how.max(known.how);
        known.span = known.span.start.min(span.start)..known.span.end.max(span.end);
    }

    /// Tells an unmap what it writes.
    pub fn end_mapping(&mut self, mapping: Mapping) {
        for operand in self.uses.values_mut() {
            operand.span = mapping.span.clone().unwrap_or(0..operand.region.size);
        }
        self.unmaps = Some(mapping);
    }

    /// The bytes of an operand's root that an unmap takes from the host.
    pub fn unmapped_span(&self, operand: &Operand) -> Range<u64> {
        let origin = if let Shape::Buffer(origin) = operand.region.shape { origin } else { 0 };
        let span = self.unmaps.as_ref().and_then(|mapping| mapping.span.as_ref());
        span.map_or(0..0, |span| origin + span.start..origin + span.end)
    }

    /// Whether a kernel has the means to wait for the host while it runs.
    pub fn may_wait_for_host(&self) -> bool {
        let has_atomics = |Operand { region, .. }: &Operand| {
            region.shape == Shape::Shared && region.flags & CL_MEM_SVM_ATOMICS != 0
        };
        self.has_kernel && self.uses.values().any(has_atomics)
    }

    /// That of a call which enqueues a command, or records one in a command buffer.
    pub fn of(
        inspector: &Inspector,
        driver: &Driver,
        args: Args,
        queue: usize,
    ) -> Result<Self, End> {
        let frees = args.array(Role::Frees).unwrap_or_default();
        let mut plan = Self { maps: args.kind(Role::Maps).is_some(), frees, ..Self::default() };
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
        // An unmap writes nothing, unless it turns out to end a mapping for writing.
        let part = |start| match kind.role {
            Role::Unmaps => Some(0..0),
            _ => span(args, kind.region, start),
        };
        if !kind.ty.is_pointer() {
            let found =
                region::of_handle(inspector, driver, word).ok_or("an unknown memory object")?;
            self.add_part(found?, how, part(0));
        } else if let Some(allocation) = region::allocation(driver, word) {
            let part = part((word - allocation.start) as u64);
            self.add_part(region::of_allocation(allocation), how, part);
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
        self.has_kernel = true;
        for (index, value) in &kernel.arguments {
            let found = match value {
                Value::Size(_) | Value::Pointer(0) => None,
                Value::Pointer(address) => Some(region::of_pointer(driver, *address)),
                Value::Bytes(bytes) => {
                    let words = pointers::words(bytes);
                    for allocation in words.filter_map(|word| region::allocation(driver, word)) {
                        self.add(region::of_allocation(allocation), Use::MayCompute);
                    }
                    let handle = bytes[..].try_into().map_or(0, usize::from_ne_bytes);
                    let ty = inspector.tracked(|tracked| tracked.types.get(&handle).copied());
                    if ty.is_none() && self.may_reach.is_none() {
                        self.may_reach = pointers::beyond_argument(driver, *index, bytes);
                    }
                    // A replay of the whole run fills a pipe as the application did.
                    region::of_handle(inspector, driver, handle).filter(|_| ty != Some(Type::Pipe))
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
}

impl Mapping {
    /// The one that a call has made at `address`, if it is for writing.
    pub fn of(driver: &Driver, args: Args, address: usize) -> Option<Self> {
        let writes = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;
        args.get(Type::MapFlags).filter(|&flags| flags as u64 & writes != 0)?;
        let kind = args.kind(Role::Maps)?;
        let rows = match kind.region {
            Part::Range { size, .. } => Rows::line(0, args.get(size)?),
            Part::Pixels { region, .. } => {
                let sides = memory::words(args.get(region)?, 3)?.try_into().ok()?;
                // The pitches are the two outputs after the region.
                let pitch = |at| memory::written(args.non_null(Arg(region.0 + at))?, 8);
                let pitches = [1, 2].map(|at| pitch(at).unwrap_or(0) as usize);
                Rows::of_pixels(driver, args.handle_at(Role::Maps)?, sides, pitches)?
            }
            _ => return None,
        };
        let allocation = region::allocation(driver, address).filter(|_| kind.ty.is_pointer());
        let start = allocation.map_or(0, |it| (address - it.start) as u64);
        Some(Self { bytes: (address, rows), span: span(args, kind.region, start) })
    }
}

/// Whether a replay can do what a function's command does.
pub fn is_replayable(args: Args) -> bool {
    match args.function().command() {
        Some(CommandKind::Execute) => args.kind(Type::CommandBuffer).is_some(),
        Some(CommandKind::Other) => {
            args.kind(Role::Frees).is_some() || args.id() == cl!(clEnqueueMemAdviseINTEL)
        }
        Some(CommandKind::Semaphore) => false,
        _ => true,
    }
}
