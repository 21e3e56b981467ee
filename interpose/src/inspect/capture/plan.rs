//! Works out from a call's arguments what has to be read before its command, and after it.

use super::pointers;
use super::store::Failure;
use crate::arguments::Args;
use crate::driver::{Driver, cl};
use crate::inspect::device_memory::{self, DeviceMemory};
use crate::inspect::objects::{Objects, Value};
use crate::memory;
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::handles::cl_command_queue;
use collector::api::{Arg, CommandKind, Region as Part, Role, Type};
use collector::format::capture::Shape;
use std::collections::BTreeMap;
use std::ops::Range;

/// An address in the host's memory, and the rows from there on.
pub type HostBytes = (usize, Rows);

/// What a command may do to some memory. Each variant includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Reads,
    /// It writes bytes that a reader can work out from the trace, as a copy does.
    Writes,
    /// The memory is no argument, but a kernel may follow a pointer to it.
    MayCompute,
    /// It writes new bytes, as a kernel does.
    Computes,
}

/// Some memory that a command uses.
#[derive(Clone)]
pub struct Operand {
    pub memory: DeviceMemory,
    pub how: Use,
    /// A range that covers all the bytes in use.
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
    /// What it takes from the host.
    pub sent: Option<HostBytes>,
    /// What it gives to the host.
    pub received: Option<HostBytes>,
    /// By their handles or addresses.
    pub uses: BTreeMap<u64, Operand>,
    /// It gives the host a pointer to its memory.
    pub maps: bool,
    /// The mapping for writing that it ends.
    pub unmaps: Option<Mapping>,
    pub has_kernel: bool,
    /// Describes uncaptured memory that a kernel's arguments may point to.
    pub may_reach: Option<String>,
}

/// The bytes that an operand names, if they are one range. A pointer lies at `start` in its allocation.
fn span(args: Args, part: Part, start: u64) -> Option<Range<u64>> {
    let Part::Range { offset, size } = part else { return None };
    let start = start.saturating_add(offset.and_then(|it| args.get(it)).unwrap_or(0) as u64);
    Some(start..start.saturating_add(args.get(size)? as u64))
}

impl Plan {
    pub fn add(&mut self, memory: DeviceMemory, how: Use) {
        self.add_part(memory, how, None);
    }

    /// The driver has yet to check `span`.
    fn add_part(&mut self, memory: DeviceMemory, how: Use, span: Option<Range<u64>>) {
        let size = memory.size;
        let span = span.map_or(0..size, |it| it.start.min(size)..it.end.min(size));
        let new = Operand { memory, how, span: span.clone() };
        let known = self.uses.entry(new.memory.handle).or_insert(new);
        known.how = how.max(known.how);
        known.span = known.span.start.min(span.start)..known.span.end.max(span.end);
    }

    /// Completes the plan of an unmap that ends a mapping for writing.
    pub fn end_mapping(&mut self, mapping: Mapping) {
        for operand in self.uses.values_mut() {
            operand.span = mapping.span.clone().unwrap_or(0..operand.memory.size);
        }
        self.unmaps = Some(mapping);
    }

    /// The bytes of an operand's root that an unmap takes from the host.
    pub fn unmapped_span(&self, operand: &Operand) -> Range<u64> {
        let origin = if let Shape::Buffer(origin) = operand.memory.shape { origin } else { 0 };
        let span = self.unmaps.as_ref().and_then(|mapping| mapping.span.as_ref());
        span.map_or(0..0, |span| origin + span.start..origin + span.end)
    }

    /// Whether a kernel has the means to wait for the host while it runs.
    pub fn may_wait_for_host(&self) -> bool {
        let has_atomics = |Operand { memory, .. }: &Operand| {
            memory.shape == Shape::Shared && memory.flags & CL_MEM_SVM_ATOMICS != 0
        };
        self.has_kernel && self.uses.values().any(has_atomics)
    }

    /// The plan of a call that enqueues a command, or records one in a command buffer.
    pub fn of(
        objects: &Objects,
        driver: &Driver,
        args: Args,
        queue: cl_command_queue,
    ) -> Result<Self, Failure> {
        let mut plan = Self { maps: args.kind(Role::Maps).is_some(), ..Self::default() };
        for (position, param) in args.function().params.iter().enumerate() {
            let role = param.kind.role;
            if matches!(role, Role::Reads | Role::Writes | Role::Maps | Role::Unmaps) {
                plan.add_operand(objects, driver, args, Arg(position))?;
            }
        }
        if args.kind(Type::Kernel).is_some() {
            plan.add_kernel(objects, driver, args, queue)?;
        }
        Ok(plan)
    }

    fn add_operand(
        &mut self,
        objects: &Objects,
        driver: &Driver,
        args: Args,
        at: Arg,
    ) -> Result<(), Failure> {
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
                DeviceMemory::of_word(objects, driver, word).ok_or("an unknown memory object")?;
            self.add_part(found?, how, part(0));
        } else if let Some(allocation) = device_memory::allocation(driver, word) {
            let part = part((word - allocation.start) as u64);
            self.add_part(DeviceMemory::of_allocation(allocation), how, part);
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
        objects: &Objects,
        driver: &Driver,
        args: Args,
        queue: cl_command_queue,
    ) -> Result<(), Failure> {
        let kernel = objects.kernel(args).ok_or("a kernel whose creation was not seen")?;
        self.has_kernel = true;
        for (index, value) in &kernel.arguments {
            let ty = objects.type_of(value.as_handle());
            if let (Value::Bytes(bytes), None) = (value, ty) {
                let found =
                    pointers::words(bytes).filter_map(|it| device_memory::allocation(driver, it));
                found.for_each(|it| self.add(DeviceMemory::of_allocation(it), Use::MayCompute));
                self.may_reach =
                    self.may_reach.take().or_else(|| pointers::in_argument(driver, *index, bytes));
            }
            // A replay of the whole run fills a pipe as the application did.
            let found = DeviceMemory::of_argument(objects, driver, value)
                .filter(|_| ty != Some(Type::Pipe));
            if let Some(memory) =
                found.transpose().map_err(|it| format!("argument {index} is {it}"))?
            {
                let is_input = memory.flags & CL_MEM_READ_ONLY != 0;
                self.add(memory, if is_input { Use::Reads } else { Use::Computes });
            }
        }
        for memory in DeviceMemory::indirect(driver, &kernel, queue) {
            self.add(memory?, Use::MayCompute);
        }
        Ok(())
    }
}

impl Mapping {
    /// The mapping that a call has made at `address`, if it is for writing.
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
        let allocation =
            device_memory::allocation(driver, address).filter(|_| kind.ty.is_pointer());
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
