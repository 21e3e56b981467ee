//! Follows the calls that create, write and release memory, for the [shadows](super::shadows).
//!
//! Bytes count as written from the call that enqueues the write. That is never later than the write itself,
//! so it can hide a fault but not invent one.

use super::chain::Chain;
use super::shadows::Shadows;
use crate::arguments::Args;
use crate::driver::cl;
use crate::inspect::capture::capturer::Capturer;
use crate::inspect::device_memory::{self, DeviceMemory};
use crate::inspect::objects::Kernel;
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::api::{Action, CommandKind, Query, Returns, Role, Type};
use collector::format::capture::{Memory, Region, Shape};
use std::ops::Range;

/// The memory that has a region's shadows, and where the region begins in it.
pub fn root_of(region: &Region) -> (Memory, u64) {
    match region.shape {
        Shape::Shared => (Memory::Allocation(region.root), 0),
        Shape::Buffer(origin) => (Memory::Object(region.root), origin),
        Shape::Image { .. } => (Memory::Object(region.root), 0),
    }
}

pub fn is_allocation(root: Memory) -> bool {
    matches!(root, Memory::Allocation(_))
}

/// Follows one successful call.
pub struct Writes<'a> {
    pub shadows: &'a Shadows,
    pub capturer: &'a Capturer<'a>,
    pub args: Args<'a>,
}

impl Writes<'_> {
    /// The root of an operand, and where the operand begins in it. None for the host's own memory.
    fn operand(&self, role: Role) -> Option<(Memory, u64)> {
        let (Capturer { driver, objects, .. }, word) = (self.capturer, self.args.by_value(role)?);
        if self.args.kind(role)?.ty.is_pointer() {
            let start = device_memory::allocation(driver, word)?.start;
            return Some((Memory::Allocation(start as u64), (word - start) as u64));
        }
        Some(root_of(&*DeviceMemory::of_word(objects, driver, word)?.ok()?))
    }

    /// The bytes of its root that an operand names, row by row.
    fn rows(&self, role: Role, origin: u64) -> Option<Vec<Range<u64>>> {
        Some(Rows::of_operand(self.capturer.driver, self.args, role)?.ranges(origin).collect())
    }

    /// The bytes of `target` that a copy gives written values. None if that is all of them.
    fn copied(&self, target: &[Range<u64>]) -> Option<Vec<Range<u64>>> {
        let Capturer { driver, objects, .. } = self.capturer;
        // The source may yet be written by a command that is enqueued later and runs earlier.
        let (root, origin) =
            self.operand(Role::Reads).filter(|_| !objects.has_unset_user_events())?;
        self.shadows.follows(root).then_some(())?;
        let source = self.rows(Role::Reads, origin).filter(|it| it.len() == target.len())?;
        let queue = objects.queue(self.args)?;
        let flags: u64 = driver.info(Query::Queue(queue), CL_QUEUE_PROPERTIES).ok()?;
        let is_in_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let mut chain = Chain::new(self.capturer, (queue, is_in_order), Vec::new());
        let written =
            self.shadows.written(&mut chain, root, source.first()?.start..source.last()?.end)?;
        let parts = source.iter().zip(target).flat_map(|(from, to)| {
            let moved = move |at: u64| at - from.start + to.start;
            written.within(from.clone()).map(move |part| moved(part.start)..moved(part.end))
        });
        Some(parts.collect())
    }

    fn follow_write(&self, role: Role) -> Option<()> {
        let (root, origin) = self.operand(role).filter(|(root, _)| self.shadows.follows(*root))?;
        match self.rows(role, origin) {
            Some(rows) => self.shadows.mark(root, self.copied(&rows).unwrap_or(rows).into_iter()),
            None => self.shadows.forget(root),
        }
        Some(())
    }

    fn follow_new_object(&self, result: usize) -> Option<()> {
        let (Capturer { driver, objects, .. }, args) = (self.capturer, self.args);
        self.shadows.forget(Memory::Object(result as u64));
        let memory = DeviceMemory::of_word(objects, driver, result)?.ok()?;
        let host = args.non_null(Role::HostMemory);
        // A buffer over an allocation, or an image over a buffer, is a second way to write it.
        if memory.flags & CL_MEM_USE_HOST_PTR != 0
            && let Some(allocation) = host.and_then(|it| device_memory::allocation(driver, it))
        {
            self.shadows.forget(Memory::Allocation(allocation.start as u64));
        }
        if matches!(memory.shape, Shape::Image { .. }) {
            self.shadows.forget(root_of(&memory).0);
        }
        // Properties can import another API's memory.
        let has_properties = args.non_null(Type::Property).is_some();
        let is_plain =
            [cl!(clCreateBuffer), cl!(clCreateBufferWithProperties)].contains(&args.id());
        (is_plain && host.is_none() && !has_properties)
            .then(|| self.shadows.add(memory.memory(), memory.size))
    }

    fn follow_new_allocation(&self, start: usize) -> Option<()> {
        let root = Memory::Allocation(start as u64);
        self.shadows.forget(root);
        let allocation = device_memory::allocation(self.capturer.driver, start)?;
        let is_known = allocation.function == cl!(clSVMAlloc) || allocation.is_usm();
        (is_known && !allocation.is_host_writable())
            .then(|| self.shadows.add(root, allocation.size as u64))
    }

    fn follow_release(&self) -> Option<()> {
        let word = self.args.get(Role::Releases)?;
        match self.args.kind(Role::Releases)?.ty {
            Type::SharedPointer => self.shadows.forget(Memory::Allocation(word as u64)),
            Type::Mem if self.capturer.objects.type_of(word).is_none() => {
                self.shadows.forget(Memory::Object(word as u64))
            }
            _ => {}
        }
        Some(())
    }

    /// For any call but a launch.
    pub fn follow(&self, result: usize) -> Option<()> {
        let (args, shadows) = (self.args, self.shadows);
        match (args.function().action, args.function().returns) {
            (Action::Enqueue(CommandKind::Transfer | CommandKind::Fill, _), _) => {
                self.follow_write(Role::Writes)?
            }
            (Action::Enqueue(CommandKind::Map, _), _) => {
                let writes = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;
                // Drivers take no flags as both directions.
                let flags = args.get(Type::MapFlags).map_or(writes, |it| it as u64);
                (flags == 0 || flags & writes != 0).then(|| self.follow_write(Role::Maps))??
            }
            (Action::Enqueue(CommandKind::Other, _), _) if args.kind(Role::Frees).is_some() => {
                let freed = args.array(Role::Frees)?.into_iter();
                freed.for_each(|it| shadows.forget(Memory::Allocation(it as u64)))
            }
            (Action::Enqueue(CommandKind::Execute | CommandKind::Other, _), _) => {
                shadows.forget_all(|_| true)
            }
            (Action::Allocate(_), _) => self.follow_new_allocation(result)?,
            (_, Returns::Value(ty)) if ty.is_memory() => self.follow_new_object(result)?,
            _ => self.follow_release()?,
        }
        Some(())
    }

    /// For a launch that is not checked, and so may write all that it can reach.
    pub fn follow_unchecked_launch(&self, kernel: Option<&Kernel>) {
        let Capturer { driver, objects, .. } = self.capturer;
        let Some(kernel) = kernel.filter(|it| !it.reaches_device_addresses) else {
            return self.shadows.forget_all(|_| true);
        };
        let arguments = kernel.arguments.values();
        for memory in
            arguments.filter_map(|it| DeviceMemory::of_argument(objects, driver, it)?.ok())
        {
            self.shadows.forget(root_of(&memory).0);
        }
        // Its arguments and its data may hold pointers.
        self.shadows.forget_all(is_allocation);
    }
}
