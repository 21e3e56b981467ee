//! The commands with which the tracer reads and clears device memory, and probes a queue.

use super::device_memory::{DeviceMemory, Storage};
use super::events::{self, OwnEvent};
use super::references::References;
use crate::driver::Driver;
use collector::api::Status;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_event};
use collector::format::capture::Shape;
use std::ops::Range;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};
use std::time::Duration;

fn sides(shape: Shape) -> Option<[usize; 3]> {
    if let Shape::Image { sides, .. } = shape { Some(sides.map(|it| it as usize)) } else { None }
}

/// Enqueues a read of `memory` from the byte `start` on, into all of `out`.
///
/// # Safety
/// That range lies within `memory`, and is all of it for an image. `out` stays until the event has ended.
unsafe fn enqueue_read(
    driver: &Driver,
    (queue, waits): (cl_command_queue, &[cl_event]),
    memory: &DeviceMemory,
    start: usize,
    out: &mut [u8],
) -> Result<OwnEvent, Status> {
    let ((count, list), size, to) = (events::wait_list(waits), out.len(), out.as_mut_ptr().cast());
    let is_readable = memory.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) == 0;
    // SAFETY: the caller vouches for the range and for `out`. The driver keeps `copy` while it is in use.
    OwnEvent::of(|event| unsafe {
        match (memory.storage(), sides(memory.shape)) {
            (Storage::Allocation(it), _) => {
                let from = with_exposed_provenance_mut(it.start + start);
                if it.is_usm() {
                    let usm = driver.extension(driver.queue_platform(queue));
                    return usm
                        .clEnqueueMemcpyINTEL(queue, false, to, from, size, count, list, event);
                }
                driver.clEnqueueSVMMemcpy(queue, false, to, from, size, count, list, event)
            }
            (Storage::Object(it), None) if is_readable => {
                driver.clEnqueueReadBuffer(queue, it, false, start, size, to, count, list, event)
            }
            (Storage::Object(it), Some(all)) if is_readable => driver
                .clEnqueueReadImage(queue, it, false, &[0; 3], &all, 0, 0, to, count, list, event),
            // The host may not read the object, but it may read a copy.
            (Storage::Object(mut it), mut sides) => {
                // PoCL 3.1 crashes when it copies such an image, but its pixels are its buffer's bytes.
                if let Shape::Image { ty: CL_MEM_OBJECT_IMAGE1D_BUFFER, .. } = memory.shape {
                    (it, sides) = (driver.mem_parent(it).ok_or(CL_INVALID_MEM_OBJECT)?, None);
                }
                let context = driver.queue_context(queue).ok_or(CL_INVALID_OPERATION)?;
                let copy = driver.clCreateBuffer(context, 0, size, null_mut())?;
                let copied = OwnEvent::of(|event| match sides {
                    None => driver
                        .clEnqueueCopyBuffer(queue, it, copy, start, 0, size, count, list, event),
                    Some(all) => driver.clEnqueueCopyImageToBuffer(
                        queue, it, copy, &[0; 3], &all, 0, count, list, event,
                    ),
                });
                let read = copied.and_then(|copied| {
                    let after = &copied.handle();
                    let read = driver
                        .clEnqueueReadBuffer(queue, copy, false, 0, size, to, 1, after, event);
                    copied.release(driver);
                    read
                });
                _ = driver.clReleaseMemObject(copy);
                read
            }
        }
    })
}

/// Reads a range of `memory` through `queue`, after `waits`. None if that takes longer than `timeout`.
pub fn read(
    driver: &Driver,
    (queue, waits): (cl_command_queue, &[cl_event]),
    memory: &DeviceMemory,
    wanted: Range<u64>,
    timeout: Duration,
) -> Result<Option<Vec<u8>>, String> {
    assert!(wanted.start <= wanted.end && wanted.end <= memory.size);
    let range = if sides(memory.shape).is_some() { 0..memory.size } else { wanted.clone() };
    let (start, length) = (range.start as usize, (range.end - range.start) as usize);
    let mut bytes = Vec::<u8>::new();
    let has_room = bytes.try_reserve_exact(length);
    has_room.map_err(|_| format!("there is no memory for a copy of {length} bytes"))?;
    bytes.resize(length, 0);
    // SAFETY: the range has been checked, and `bytes` is leaked unless the event has ended.
    let event = unsafe { enqueue_read(driver, (queue, waits), memory, start, &mut bytes) }
        .map_err(|status| format!("the driver refused to read it, with error {}", status.code()))?;
    events::flush(driver, waits);
    let status = events::wait(driver, event.handle(), CL_COMPLETE, timeout);
    event.release(driver);
    match status {
        Some(CL_COMPLETE) => {
            bytes.truncate((wanted.end - range.start) as usize);
            bytes.drain(..(wanted.start - range.start) as usize);
            Ok(Some(bytes))
        }
        Some(error) => Err(format!("a command before the read failed, with error {error}")),
        None => {
            // The read may still run, so neither its target nor an allocation that it reads may go.
            std::mem::forget(bytes);
            if let Storage::Allocation(_) = memory.storage() {
                References::to(driver, queue, [memory].into_iter());
            }
            Ok(None)
        }
    }
}

/// Enqueues a command without any effect, which ends when a launch in its place could have begun.
///
/// A marker would not do. In an out-of-order queue it waits for all earlier commands if its wait list is
/// empty, and on PoCL 3.1 even if it is not.
pub fn probe(
    driver: &Driver,
    (queue, waits): (cl_command_queue, &[cl_event]),
) -> Result<OwnEvent, Status> {
    let context = driver.queue_context(queue).ok_or(CL_INVALID_COMMAND_QUEUE)?;
    let (count, list) = events::wait_list(waits);
    // SAFETY: the list has `count` events, and the driver keeps the buffer until the copy has ended.
    OwnEvent::of(|event| unsafe {
        let own = driver.clCreateBuffer(context, 0, 2, null_mut())?;
        let copied = driver.clEnqueueCopyBuffer(queue, own, own, 0, 1, 1, count, list, event);
        _ = driver.clReleaseMemObject(own);
        copied
    })
}

/// Enqueues a fill of all of `memory` with zeros.
pub fn clear(
    driver: &Driver,
    queue: cl_command_queue,
    memory: &DeviceMemory,
) -> Result<OwnEvent, Status> {
    let (zeros, size) = ([0u32; 4], memory.size as usize);
    // The pattern's size must divide the size, and an allocation's address too.
    let step = 1 << (memory.size | memory.handle).trailing_zeros().min(4);
    let zero = zeros.as_ptr().cast();
    // SAFETY: the size is the memory's own, and the driver copies the pattern during the call.
    OwnEvent::of(|event| unsafe {
        match (memory.storage(), sides(memory.shape)) {
            (Storage::Object(buffer), None) => {
                driver.clEnqueueFillBuffer(queue, buffer, zero, step, 0, size, 0, null(), event)
            }
            (Storage::Object(image), Some(sides)) => {
                driver.clEnqueueFillImage(queue, image, &zeros, &[0; 3], &sides, 0, null(), event)
            }
            (Storage::Allocation(it), _) => {
                let to = with_exposed_provenance_mut(it.start);
                if it.is_usm() {
                    let usm = driver.extension(driver.queue_platform(queue));
                    usm.clEnqueueMemFillINTEL(queue, to, zero, step, size, 0, null(), event)
                } else {
                    driver.clEnqueueSVMMemFill(queue, to, zero, step, size, 0, null(), event)
                }
            }
        }
    })
}
