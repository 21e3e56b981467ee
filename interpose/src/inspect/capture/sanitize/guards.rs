//! Guard zones, for a kernel that cannot be rewritten: known bytes next to its memory, which show a write out
//! of bounds.
//!
//! An allocation has had room for them since it was made. A buffer is copied between two zones for the launch,
//! and back after it, so that the application's buffers keep their sizes.

use super::chain::{Chain, Place};
use super::obstacle::Obstacle;
use super::scratch::Lease;
use crate::driver::Driver;
use crate::inspect::capture::pointers;
use crate::inspect::device_memory::{self, DeviceMemory, Storage};
use crate::inspect::padding::{self, MAX_ZONE};
use crate::inspect::private::Owned;
use crate::transfers::Allocation;
use collector::api::constants::*;
use collector::api::handles::{cl_kernel, cl_mem};
use collector::format::capture::{Argument, Launch, Shape};
use collector::format::verdict::Fault;
use collector::sanitizer::Check;

/// So many zones of a launch differ in every word, so that a copy from one into another shows.
const DISTINCT_ZONES: usize = 256;

/// As floating-point numbers its words are tiny, so adding anything changes them, and reading them does little
/// harm.
static PATTERN: [u8; MAX_ZONE + 4 * DISTINCT_ZONES] = {
    let (mut bytes, mut at) = ([0xA5; _], 0);
    while at < bytes.len() {
        bytes[at] ^= (at / 4) as u8;
        at += 4;
    }
    bytes
};

struct Zone {
    place: Place,
    bytes: &'static [u8],
    /// The argument that leads to the guarded memory, and the size of that memory.
    argument: usize,
    size: u64,
    /// The zone's first byte, counted from the start of the guarded memory.
    offset: i64,
}

/// A buffer that the launch uses in the place of the application's.
struct Copy {
    original: cl_mem,
    /// It has a zone, the copy, and another zone.
    outer: cl_mem,
    size: usize,
    /// Other commands may be reading the original, and it may be immutable.
    is_read_only: bool,
    _sub_buffer: Owned<cl_mem>,
}

#[derive(Default)]
pub struct Guards {
    zones: Vec<Zone>,
    copies: Vec<Copy>,
    /// The allocations that have zones. They must stay until the zones have been read.
    pub allocations: Vec<DeviceMemory>,
}

/// The indices of the arguments that are a launch's region.
fn arguments_of(launch: &Launch, region: usize) -> impl Iterator<Item = usize> {
    let is_it =
        move |it: &Argument| matches!(it, Argument::Memory(it, _) if *it as usize == region);
    launch.arguments.iter().enumerate().filter(move |(_, it)| is_it(it)).map(|(index, _)| index)
}

impl Guards {
    fn add_zone(
        &mut self,
        place: Place,
        length: usize,
        (argument, size): (usize, u64),
        offset: i64,
    ) {
        let bytes = &PATTERN[self.zones.len() % DISTINCT_ZONES * 4..][..length];
        self.zones.extend((length > 0).then_some(Zone { place, bytes, argument, size, offset }));
    }

    fn add_allocation(&mut self, driver: &Driver, argument: usize, it: Allocation) {
        let is_new = self.allocations.iter().all(|known| known.handle != it.start as u64);
        let Some(padding) = padding::of(driver, it.start).filter(|_| is_new) else { return };
        let (before, owner) = (padding.before.min(MAX_ZONE), (argument, it.size as u64));
        self.add_zone(Place::Shared(it, it.start + it.size), padding.after, owner, it.size as i64);
        self.add_zone(Place::Shared(it, it.start - before), before, owner, -(before as i64));
        self.allocations.push(DeviceMemory::of_allocation(it));
    }

    fn add_buffer(
        &mut self,
        driver: &Driver,
        lease: &mut Lease,
        (original, memory): (cl_mem, &DeviceMemory),
        (kernel, arguments): (cl_kernel, &[usize]),
    ) -> Result<(), Obstacle> {
        let (size, is_read_only) = (memory.size as usize, memory.flags & CL_MEM_READ_ONLY != 0);
        let outer = lease.take(driver, (size + 2 * MAX_ZONE) as u64)?;
        // SAFETY: the region is an origin and a size, and the sub-buffer is new.
        let sub_buffer = unsafe {
            let kind = CL_BUFFER_CREATE_TYPE_REGION;
            Owned::new(driver, driver.clCreateSubBuffer(outer, 0, kind, &[MAX_ZONE, size])?)
        };
        let handle = sub_buffer.handle();
        for &index in arguments {
            // SAFETY: the value is a buffer's handle, which the driver copies during the call.
            unsafe { driver.clSetKernelArg(kernel, index as u32, 8, (&raw const handle).cast()) }?;
        }
        let owner = (arguments[0], size as u64);
        self.add_zone(Place::Buffer(outer, MAX_ZONE + size), MAX_ZONE, owner, size as i64);
        self.add_zone(Place::Buffer(outer, 0), MAX_ZONE, owner, -(MAX_ZONE as i64));
        self.copies.push(Copy { original, outer, size, is_read_only, _sub_buffer: sub_buffer });
        Ok(())
    }

    /// Gives `kernel` the copies in the place of its buffers. `memory` has each of the launch's regions.
    pub fn new(
        driver: &Driver,
        lease: &mut Lease,
        (launch, memory): (&Launch, &[DeviceMemory]),
        kernel: cl_kernel,
    ) -> Result<Self, Obstacle> {
        let mut guards = Self::default();
        for (position, region) in memory.iter().enumerate() {
            let arguments: Vec<_> = arguments_of(launch, position).collect();
            // A copy would not see what is written into the same bytes in another way. The host's own memory
            // may also be protected against the copy back.
            let has_alias = || {
                region.flags & CL_MEM_USE_HOST_PTR != 0
                    || memory.iter().filter(|it| it.root == region.root).count() > 1
            };
            match (region.storage(), region.shape, arguments.first()) {
                (Storage::Allocation(it), _, Some(&index)) => {
                    guards.add_allocation(driver, index, it)
                }
                (Storage::Object(it), Shape::Buffer(_), Some(_)) if !has_alias() => {
                    guards.add_buffer(driver, lease, (it, region), (kernel, &arguments))?
                }
                _ => {}
            }
        }
        // SYCL passes pointers within structures.
        for (index, argument) in launch.arguments.iter().enumerate() {
            let Argument::Bytes(bytes) = argument else { continue };
            for it in pointers::words(bytes).filter_map(|it| device_memory::allocation(driver, it))
            {
                guards.add_allocation(driver, index, it);
            }
        }
        Ok(guards)
    }

    pub fn is_empty(&self) -> bool {
        self.zones.is_empty()
    }

    /// Comes just before the launch runs.
    pub fn prepare(&self, chain: &mut Chain) -> Result<(), Obstacle> {
        for Copy { original, outer, size, .. } in &self.copies {
            chain.copy((*original, 0), (*outer, MAX_ZONE), *size)?;
        }
        // SAFETY: a zone lies in its allocation's padding, and the launch keeps that allocation.
        self.zones.iter().try_for_each(|it| unsafe { chain.write_place(it.place, it.bytes) })
    }

    /// Gives the application its results, waits for the launch, and reads the zones.
    pub fn results(self, chain: &mut Chain) -> Result<Vec<Fault>, Obstacle> {
        for Copy { original, outer, size, .. } in self.copies.iter().filter(|it| !it.is_read_only) {
            chain.copy((*outer, MAX_ZONE), (*original, 0), *size)?;
        }
        let mut faults = Vec::new();
        for zone in &self.zones {
            // SAFETY: the zone lies in its allocation's padding, and the launch keeps that allocation.
            let found = unsafe { chain.read_place(zone.place, zone.bytes.len()) }?;
            let first =
                zone.bytes.iter().zip(found).position(|(&expected, found)| expected != found);
            faults.extend(first.map(|it| zone.fault(zone.offset + it as i64)));
        }
        Ok(faults)
    }
}

impl Zone {
    fn fault(&self, byte: i64) -> Fault {
        let (memory, size) = (format!("argument {}", self.argument), self.size);
        let side = if byte < 0 { "before the start" } else { "beyond the end" };
        Fault {
            check: Check::OutOfBounds,
            is_certain: true,
            message: format!("a write {side} of {memory}: byte {byte}, of {size}"),
            remedy: Some("a guard zone shows this, and cannot tell the line; compare the launch's sizes with the memory's".into()),
            place: None,
            memory: Some(memory),
            index: Some(byte),
            length: Some(size),
            count: 1,
        }
    }
}
