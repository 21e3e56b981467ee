//! Reads and clears the devices' memory, through queues of the tracer's own.

use super::super::reading::{self, Reading, Route, address};
use super::super::region;
use super::WholeRun;
use super::plan::HostBytes;
use super::store::{self, End, Need};
use super::turn::TIMEOUT;
use crate::driver::untyped::CL_SUCCESS;
use crate::driver::{Driver, cl};
use crate::transfers::Rows;
use collector::api::constants::*;
use collector::format::capture::{CallKey, Region, Shape};
use collector::format::contents::{Content, Fact, Hash, PIECE_SIZE};
use std::ops::Range;

const UNREADABLE: &str = "memory of the host's that cannot be read";
const ENDLESS: &str = "a command that had not ended after a minute";

/// One call's part in the capture.
pub struct Capturer<'a> {
    pub whole: &'a WholeRun,
    pub driver: &'a Driver,
    pub call: CallKey,
}

pub fn gather((address, rows): HostBytes) -> Result<Vec<u8>, End> {
    let (mut bytes, mut fits) = (Vec::new(), true);
    let found = rows.visit(address, |row| {
        fits = fits && bytes.try_reserve(row.len()).is_ok();
        bytes.extend_from_slice(if fits { row } else { &[] });
    });
    found.filter(|()| fits).map(|()| bytes).ok_or(UNREADABLE.into())
}

impl Capturer<'_> {
    pub fn note(&self, fact: Fact) {
        self.whole.with_store(|store| store.note(self.call, fact));
    }

    pub fn content(&self, bytes: &[u8], hashes: &[Hash], need: Need) -> Result<Content, End> {
        self.whole.with_store(|store| store.content(bytes, hashes, need)).unwrap_or(Err(End::Limit))
    }

    /// A queue of the tracer's own, which no command of the application's can hold up.
    pub fn own_queue(&self, context: usize, device: usize) -> Result<usize, End> {
        if let Some(queue) = self.whole.state(|state| state.queues.get(&(context, device)).copied())
        {
            return Ok(queue);
        }
        // SAFETY: the driver has given both handles, or has just accepted them.
        let queue =
            unsafe { self.driver.create(cl!(clCreateCommandQueue), [context, device, 0, 0]) };
        let queue = queue.map_err(|_| "memory for which the driver gives the tracer no queue")?;
        self.whole.state(|state| state.queues.insert((context, device), queue));
        Ok(queue)
    }

    /// Reads from the device of `queue`. An image can only be read whole.
    pub fn read(&self, queue: usize, region: &Region, range: Range<u64>) -> Result<Vec<u8>, End> {
        let (driver, handle) = (self.driver, region.handle as usize);
        if region.shape == Shape::Shared
            && region::allocation(driver, handle).is_some_and(|it| it.is_host_readable())
        {
            return gather((
                handle,
                Rows::line(range.start as usize, (range.end - range.start) as usize),
            ));
        }
        let ask = |question| driver.word(cl!(clGetCommandQueueInfo), queue, question).unwrap_or(0);
        let queue = self.own_queue(ask(CL_QUEUE_CONTEXT), ask(CL_QUEUE_DEVICE))?;
        let parts = [(region, range)].into_iter();
        let reading = Reading::begin(driver, Route { queue, after: &[] }, parts);
        let read = reading.finish(driver, TIMEOUT).map_err(|_| ENDLESS)?;
        Ok(read.map_err(|why| format!("memory that could not be read: {why}"))?.remove(0))
    }

    /// Fills new memory with zeros. What it held could be anything of the application's, and would
    /// differ in a replay.
    pub fn clear(&self, region: &Region, context: usize, device: usize) -> Result<(), End> {
        let (driver, queue) = (self.driver, self.own_queue(context, device)?);
        let (handle, size) = (region.handle as usize, region.size as usize);
        let (zeros, mut event) = ([0usize; 16], 0usize);
        let (zero, place) = (address(&zeros), (&raw mut event).expose_provenance());
        // An allocation's address must be a multiple of the pattern's size too.
        let pattern = 1 << (size | handle).trailing_zeros().min(4);
        let by_pointer = [queue, handle, zero, pattern, size, 0, 0, place];
        // SAFETY: the driver has just made the memory, and the arrays outlive the calls.
        let status = unsafe {
            match region.shape {
                Shape::Buffer(_) => driver.invoke(
                    cl!(clEnqueueFillBuffer),
                    [queue, handle, zero, pattern, 0, size, 0, 0, place],
                ),
                Shape::Image { sides, .. } => driver.invoke(
                    cl!(clEnqueueFillImage),
                    [queue, handle, zero, zero, address(&sides), 0, 0, place],
                ),
                Shape::Shared
                    if region::allocation(driver, handle).is_some_and(|it| it.is_usm()) =>
                {
                    driver.invoke_extension(queue, cl!(clEnqueueMemFillINTEL), by_pointer)
                }
                Shape::Shared => driver.invoke(cl!(clEnqueueSVMMemFill), by_pointer),
            }
        };
        if status != CL_SUCCESS {
            return Err(
                format!("new memory that the driver refused to fill, with error {status}").into()
            );
        }
        let ended = self.finish(queue, event);
        driver.release_event(event);
        let piece = vec![0; PIECE_SIZE];
        let mut hashes = store::hashes(&piece).repeat(size / PIECE_SIZE);
        hashes.extend(store::hashes(&piece[..size % PIECE_SIZE]));
        self.remember(region, 0, &hashes);
        ended
    }

    /// Waits for a command.
    pub fn finish(&self, queue: usize, event: usize) -> Result<(), End> {
        reading::flush(self.driver, queue);
        match reading::await_event(self.driver, event, TIMEOUT).ok_or(ENDLESS)? {
            CL_COMPLETE => Ok(()),
            error => Err(format!("what follows a command that failed, with error {error}").into()),
        }
    }
}
