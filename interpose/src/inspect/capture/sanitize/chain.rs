//! Enqueues the tracer's commands around a launch, one after the other.

use super::obstacle::Obstacle;
use crate::driver::Driver;
use crate::inspect::capture::capturer::Capturer;
use crate::inspect::device_memory::DeviceMemory;
use crate::inspect::private::Owned;
use crate::inspect::{events, transfer};
use crate::transfers::Allocation;
use collector::api::Status;
use collector::api::handles::{cl_command_queue, cl_event, cl_mem};
use std::ops::Range;
use std::ptr::{null_mut, with_exposed_provenance_mut};

/// Where bytes are read or written.
#[derive(Clone, Copy)]
pub enum Place {
    /// A buffer, and an offset in it.
    Buffer(cl_mem, usize),
    /// An address within the block that the driver has for an allocation.
    Shared(Allocation, usize),
}

/// Each command waits for the one before it. In an in-order queue that takes no events, which cost NVIDIA's
/// driver as much as a launch.
pub struct Chain<'a> {
    pub capturer: &'a Capturer<'a>,
    queue: cl_command_queue,
    is_in_order: bool,
    /// What the next command waits for.
    waits: Vec<cl_event>,
    /// The event of the latest command, if it has one.
    last: Option<Owned<cl_event>>,
    /// A command has been enqueued since the last wait.
    is_busy: bool,
}

impl<'a> Chain<'a> {
    /// The first command waits for `waits`.
    pub fn new(
        capturer: &'a Capturer<'a>,
        (queue, is_in_order): (cl_command_queue, bool),
        waits: Vec<cl_event>,
    ) -> Self {
        Self { capturer, queue, is_in_order, waits, last: None, is_busy: false }
    }

    pub fn driver(&self) -> &'a Driver {
        self.capturer.driver
    }

    /// `enqueue` gets the queue, the wait list and the place for the event.
    fn then(
        &mut self,
        needs_event: bool,
        enqueue: impl FnOnce(
            cl_command_queue,
            u32,
            *const cl_event,
            *mut cl_event,
        ) -> Result<(), Status>,
    ) -> Result<(), Obstacle> {
        let (mut event, has_event) = (cl_event::default(), needs_event || !self.is_in_order);
        let (count, list) = events::wait_list(&self.waits);
        enqueue(self.queue, count, list, if has_event { &raw mut event } else { null_mut() })?;
        // Only now has the driver found the application's events valid.
        self.last.is_none().then(|| events::flush(self.driver(), &self.waits));
        // SAFETY: the driver has just created the event for the tracer.
        self.last = has_event.then(|| unsafe { Owned::new(self.driver(), event) });
        self.waits = self.last.iter().map(Owned::handle).collect();
        self.is_busy = true;
        Ok(())
    }

    /// Waits for all commands so far.
    pub fn wait(&mut self) -> Result<(), Obstacle> {
        if self.is_busy && self.last.is_none() {
            let driver = self.driver();
            // SAFETY: the list has `count` events.
            self.then(true, |queue, count, list, event| unsafe {
                driver.clEnqueueMarkerWithWaitList(queue, count, list, event)
            })?;
        }
        let last = self.last.as_ref().filter(|_| std::mem::take(&mut self.is_busy));
        Ok(last.map_or(Ok(()), |event| self.capturer.wait_for(event.handle()))?)
    }

    /// Sees to it that the queue's next command comes after all of these.
    pub fn close(mut self) -> Result<(), Obstacle> {
        if self.is_in_order { Ok(()) } else { self.wait() }
    }

    /// Sets each byte in a range of a buffer.
    pub fn fill(&mut self, buffer: cl_mem, range: Range<u64>, byte: u8) -> Result<(), Obstacle> {
        let (driver, pattern) = (self.driver(), [byte; 16]);
        let (start, size) = (range.start as usize, (range.end - range.start) as usize);
        let step = 1 << (start | size).trailing_zeros().min(4);
        // SAFETY: the pattern has `step` bytes, which the driver copies during the call.
        self.then(false, |queue, count, list, event| unsafe {
            let pattern = pattern.as_ptr();
            driver
                .clEnqueueFillBuffer(queue, buffer, pattern, step, start, size, count, list, event)
        })
    }

    /// Copies `size` bytes between two buffers, each with its offset.
    pub fn copy(
        &mut self,
        (from, source): (cl_mem, usize),
        (to, target): (cl_mem, usize),
        size: usize,
    ) -> Result<(), Obstacle> {
        let driver = self.driver();
        // SAFETY: the list has `count` events, and the driver checks the ranges.
        self.then(false, |queue, count, list, event| unsafe {
            driver.clEnqueueCopyBuffer(queue, from, to, source, target, size, count, list, event)
        })
    }

    /// Moves bytes from the host to `place`, or else the other way.
    ///
    /// # Safety
    /// `host` has `size` bytes until the command has ended, and so has a [`Place::Shared`].
    unsafe fn transfer(
        &mut self,
        place: Place,
        (host, size): (*mut u8, usize),
        [is_write, needs_event]: [bool; 2],
    ) -> Result<(), Obstacle> {
        let (driver, host) = (self.driver(), host.cast());
        // SAFETY: the caller vouches for both ends, and the list has `count` events.
        self.then(needs_event, |queue, count, list, event| unsafe {
            match place {
                Place::Buffer(it, at) if is_write => driver
                    .clEnqueueWriteBuffer(queue, it, false, at, size, host, count, list, event),
                Place::Buffer(it, at) => {
                    driver.clEnqueueReadBuffer(queue, it, false, at, size, host, count, list, event)
                }
                Place::Shared(allocation, address) => {
                    let device = with_exposed_provenance_mut(address);
                    let (to, from) = if is_write { (device, host) } else { (host, device) };
                    if !allocation.is_usm() {
                        return driver
                            .clEnqueueSVMMemcpy(queue, false, to, from, size, count, list, event);
                    }
                    let usm = driver.extension(driver.queue_platform(queue));
                    usm.clEnqueueMemcpyINTEL(queue, false, to, from, size, count, list, event)
                }
            }
        })
    }

    /// Moves `bytes` in one direction, and waits for that.
    ///
    /// # Safety
    /// A [`Place::Shared`] has as many bytes.
    unsafe fn transfer_and_wait(
        &mut self,
        place: Place,
        mut bytes: Vec<u8>,
        is_write: bool,
    ) -> Result<Vec<u8>, Obstacle> {
        // SAFETY: the caller vouches for the place, and the bytes are leaked unless the command has ended.
        unsafe { self.transfer(place, (bytes.as_mut_ptr(), bytes.len()), [is_write, true]) }?;
        match self.wait() {
            Ok(()) => Ok(bytes),
            Err(obstacle) => {
                obstacle.is_timeout.then(|| bytes.leak());
                Err(obstacle)
            }
        }
    }

    /// Writes into a buffer, and waits for that.
    pub fn write(&mut self, buffer: cl_mem, offset: usize, bytes: Vec<u8>) -> Result<(), Obstacle> {
        // SAFETY: the place is a buffer, whose range the driver checks.
        unsafe { self.transfer_and_wait(Place::Buffer(buffer, offset), bytes, true) }.map(drop)
    }

    /// Reads from a buffer, and waits for that.
    pub fn read(
        &mut self,
        buffer: cl_mem,
        offset: usize,
        size: usize,
    ) -> Result<Vec<u8>, Obstacle> {
        // SAFETY: the place is a buffer, whose range the driver checks.
        unsafe { self.read_place(Place::Buffer(buffer, offset), size) }
    }

    /// # Safety
    /// A [`Place::Shared`] has `size` bytes.
    pub unsafe fn read_place(&mut self, place: Place, size: usize) -> Result<Vec<u8>, Obstacle> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).map_err(|_| "the host has no memory for the checks")?;
        bytes.resize(size, 0);
        // SAFETY: the caller vouches for the place.
        unsafe { self.transfer_and_wait(place, bytes, false) }
    }

    /// Writes without waiting.
    ///
    /// # Safety
    /// A [`Place::Shared`] has as many bytes, until the command has ended.
    pub unsafe fn write_place(
        &mut self,
        place: Place,
        bytes: &'static [u8],
    ) -> Result<(), Obstacle> {
        // SAFETY: the caller vouches for the place. The bytes live for ever, and a write only reads them.
        unsafe { self.transfer(place, (bytes.as_ptr().cast_mut(), bytes.len()), [true, false]) }
    }

    /// Reads all of an image or an allocation, and waits for that.
    pub fn read_memory(&mut self, memory: &DeviceMemory) -> Result<Vec<u8>, Obstacle> {
        let (after, timeout) = ((self.queue, &self.waits[..]), self.capturer.timeout);
        let bytes = transfer::read(self.driver(), after, memory, 0..memory.size, timeout)?;
        Ok(bytes.ok_or_else(|| self.capturer.timed_out())?)
    }
}
