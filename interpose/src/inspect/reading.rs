//! Reads memory from a device without ever blocking: a queue may be waiting for a user event that
//! this very thread is yet to set.

use super::region;
use crate::driver::untyped::{CL_INVALID_OPERATION, CL_SUCCESS};
use crate::driver::{Driver, Subject, cl};
pub use crate::sync::pause;
use collector::api::constants::*;
use collector::format::capture::{Region, Shape};
use std::ops::Range;
use std::time::{Duration, Instant};

/// Reads that have been enqueued.
#[derive(Default)]
pub struct Reading {
    pub events: Vec<usize>,
    /// The driver writes here until the events have ended.
    data: Vec<Vec<u8>>,
    error: Option<String>,
    /// The allocations that must not be freed until then.
    pinned: Vec<usize>,
}

/// Where the reads go, and what they wait for.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub queue: usize,
    pub after: &'a [usize],
}

/// The context of a queue.
pub fn context_of(driver: &Driver, queue: usize) -> Option<usize> {
    driver.word(cl!(clGetCommandQueueInfo), queue, CL_QUEUE_CONTEXT)
}

/// An event's execution status.
pub fn status_of(driver: &Driver, event: usize) -> i32 {
    let status = driver
        .fixed(Subject::Object(cl!(clGetEventInfo), event), CL_EVENT_COMMAND_EXECUTION_STATUS);
    status.map_or_else(|error| error, i32::from_ne_bytes)
}

/// Polls until an event has got as far as `wanted`, and returns its status. None if it has not
/// within `timeout`.
pub fn await_status(driver: &Driver, event: usize, wanted: i32, timeout: Duration) -> Option<i32> {
    let began = Instant::now();
    loop {
        match (status_of(driver, event), began.elapsed()) {
            (status, _) if status <= wanted => return Some(status),
            (_, waited) if waited >= timeout => return None,
            (_, waited) => pause(waited),
        }
    }
}

/// The same until it has ended.
pub fn await_event(driver: &Driver, event: usize, timeout: Duration) -> Option<i32> {
    await_status(driver, event, CL_COMPLETE, timeout)
}

pub fn flush(driver: &Driver, queue: usize) {
    // SAFETY: the function takes only the queue.
    unsafe { driver.invoke(cl!(clFlush), [queue]) };
}

/// Ends one use of a pinned allocation, and after the last makes the free that was put off. `queue` is
/// one of its context, and keeps that alive.
pub fn unpin(driver: &Driver, address: usize, queue: Option<usize>) {
    let inspector = driver.call.session().get::<crate::inspect::Inspector>();
    let freed = inspector.and_then(|it| it.tracked(|tracked| tracked.unpin(address)));
    let Some((function, context)) = freed else { return };
    // SAFETY: the application has asked for this.
    unsafe {
        match queue.filter(|_| function != cl!(clSVMFree)) {
            Some(queue) => driver.invoke_extension(queue, function, [context, address]),
            None => driver.invoke(cl!(clSVMFree), [context, address]),
        }
    };
}

pub fn address<T>(slice: &[T]) -> usize {
    if slice.is_empty() { 0 } else { slice.as_ptr().expose_provenance() }
}

/// Enqueues one read into `out`, and returns its event. An image is always read whole.
///
/// # Safety
/// `out` has room for the range, and stays until the event has ended.
unsafe fn enqueue(
    driver: &Driver,
    route: Route,
    region: &Region,
    range: &Range<u64>,
    out: usize,
) -> Result<usize, i32> {
    let (queue, handle, count, list) =
        (route.queue, region.handle as usize, route.after.len(), address(route.after));
    let (start, length, zero) =
        (range.start as usize, (range.end - range.start) as usize, [0usize; 3]);
    let sides = if let Shape::Image { sides, .. } = region.shape { sides } else { [1; 3] };
    let (mut event, origin, sides) = (0usize, address(&zero), address(&sides));
    let place = (&raw mut event).expose_provenance();
    let is_sealed = region.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) != 0;
    // SAFETY: the driver has accepted the handles, the arrays outlive the calls, and the caller
    // vouches for `out`.
    let status = unsafe {
        match region.shape {
            Shape::Shared => {
                let args = [queue, 0, out, handle + start, length, count, list, place];
                match region::allocation(driver, handle).is_some_and(|it| it.is_usm()) {
                    true => driver.invoke_extension(queue, cl!(clEnqueueMemcpyINTEL), args),
                    false => driver.invoke(cl!(clEnqueueSVMMemcpy), args),
                }
            }
            Shape::Buffer(_) if !is_sealed => driver.invoke(
                cl!(clEnqueueReadBuffer),
                [queue, handle, 0, start, length, out, count, list, place],
            ),
            Shape::Image { .. } if !is_sealed => driver.invoke(
                cl!(clEnqueueReadImage),
                [queue, handle, 0, origin, sides, 0, 0, out, count, list, place],
            ),
            // PoCL 3.1 crashes when it copies such an image, but its pixels are its buffer's bytes.
            Shape::Image { ty: CL_MEM_OBJECT_IMAGE1D_BUFFER, .. } => {
                let subject = Subject::Object(cl!(clGetMemObjectInfo), handle);
                let handle =
                    u64::from_ne_bytes(driver.fixed(subject, CL_MEM_ASSOCIATED_MEMOBJECT)?);
                let buffer = Region { handle, shape: Shape::Buffer(0), ..region.clone() };
                return enqueue(driver, route, &buffer, range, out);
            }
            // The host may not read it, but may read a copy.
            shape => {
                let context = context_of(driver, queue).ok_or(CL_INVALID_OPERATION)?;
                let copy = driver.create(cl!(clCreateBuffer), [context, 0, length, 0, 0])?;
                let copied = match shape {
                    Shape::Buffer(_) => driver.invoke(
                        cl!(clEnqueueCopyBuffer),
                        [queue, handle, copy, start, 0, length, count, list, place],
                    ),
                    _ => driver.invoke(
                        cl!(clEnqueueCopyImageToBuffer),
                        [queue, handle, copy, origin, sides, 0, count, list, place],
                    ),
                };
                let plain = Region {
                    handle: copy as u64,
                    flags: 0,
                    shape: Shape::Buffer(0),
                    ..region.clone()
                };
                let read = match copied {
                    CL_SUCCESS => enqueue(
                        driver,
                        Route { queue, after: &[event] },
                        &plain,
                        &(0..length as u64),
                        out,
                    ),
                    error => Err(error),
                };
                if copied == CL_SUCCESS {
                    driver.release_event(event);
                }
                driver.invoke(cl!(clReleaseMemObject), [copy]);
                return read;
            }
        }
    };
    if status == CL_SUCCESS { Ok(event) } else { Err(status) }
}

impl Reading {
    pub fn begin<'a>(
        driver: &Driver,
        route: Route,
        parts: impl Iterator<Item = (&'a Region, Range<u64>)>,
    ) -> Self {
        let mut reading = Self::default();
        for (region, range) in parts {
            let (mut data, length) = (Vec::new(), (range.end - range.start) as usize);
            if data.try_reserve_exact(length).is_err() {
                reading.error = Some(format!("there is no memory for a copy of {length} bytes"));
                break;
            }
            data.resize(length, 0);
            if let Some(inspector) = driver
                .call
                .session()
                .get::<crate::inspect::Inspector>()
                .filter(|_| region.shape == Shape::Shared)
            {
                inspector.tracked(|tracked| tracked.pin(region.handle as usize));
                reading.pinned.push(region.handle as usize);
            }
            // SAFETY: it has that room, and `Drop` never frees what is still being written.
            match unsafe {
                enqueue(driver, route, region, &range, data.as_mut_ptr().expose_provenance())
            } {
                Ok(event) => reading.events.push(event),
                Err(status) => {
                    reading.error =
                        Some(format!("the driver refused to read it, with error {status}"));
                    break;
                }
            }
            reading.data.push(data);
        }
        // Nothing need begin before its queue is flushed.
        let others = route
            .after
            .iter()
            .filter(|_| !reading.events.is_empty())
            .filter_map(|&event| driver.queue_of(event));
        others.chain([route.queue]).filter(|&queue| queue != 0).for_each(|it| flush(driver, it));
        reading
    }

    /// Gives itself back if it has not ended within `timeout`.
    pub fn finish(
        mut self,
        driver: &Driver,
        timeout: Duration,
    ) -> Result<Result<Vec<Vec<u8>>, String>, Self> {
        let began = Instant::now();
        let has_ended = |&event: &usize| {
            await_event(driver, event, timeout.saturating_sub(began.elapsed())).is_some()
        };
        if !self.events.iter().all(has_ended) {
            return Err(self);
        }
        let failed =
            self.events.iter().map(|&event| status_of(driver, event)).find(|&status| status < 0);
        for address in self.pinned.drain(..) {
            unpin(driver, address, self.events.first().and_then(|&event| driver.queue_of(event)));
        }
        self.events.drain(..).for_each(|event| driver.release_event(event));
        let error =
            self.error.take().or(failed
                .map(|status| format!("a command before the read failed, with error {status}")));
        Ok(error.map_or_else(|| Ok(std::mem::take(&mut self.data)), Err))
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        if !self.events.is_empty() {
            std::mem::forget(std::mem::take(&mut self.data));
        }
    }
}
