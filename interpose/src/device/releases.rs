//! Releases the tracer's events where the application could notice that they keep an object alive.

use super::poll::Poll;
use super::queue::Queue;
use super::{Devices, schedule};
use crate::driver::Driver;
use crate::session::OpenCall;
use collector::api::handles::*;
use std::sync::atomic::Ordering::Relaxed;

/// Before `clReleaseCommandQueue`.
pub fn release_queue(devices: &Devices, call: OpenCall, queue: &Queue) {
    queue.references.fetch_sub(1, Relaxed);
    abandon_if_context_is_watched(devices, call, queue);
}

/// Before `clReleaseContext`.
pub fn release_context(devices: &Devices, call: OpenCall, context: usize) {
    if devices.watched_contexts.get(context).is_some() {
        devices
            .queues
            .values()
            .for_each(|queue| abandon_if_context_is_watched(devices, call, queue));
    }
}

/// An event keeps its context alive. Where the application may be waiting for that context's
/// destructor callback, the tracer gives up the times of a released queue's last commands.
fn abandon_if_context_is_watched(devices: &Devices, call: OpenCall, queue: &Queue) {
    let is_watched = devices.watched_contexts.get(queue.context.load(Relaxed)).is_some();
    if is_watched && queue.is_released() {
        abandon(call, queue);
    }
}

/// Before a platform is torn down, after which its events must not be touched.
pub fn abandon_platform(devices: &Devices, driver: &Driver, platform: cl_platform_id) {
    for queue in devices.queues.values().filter(|queue| queue.backlog.len() > 0) {
        // SAFETY: the backlog's events keep their queue alive, and so its device.
        let device = unsafe { cl_device_id::from_raw(queue.device.load(Relaxed)) };
        if driver.device_platform(device) == Some(platform) {
            abandon(driver.call, queue);
        }
    }
}

fn abandon(call: OpenCall, queue: &Queue) -> Option<()> {
    Poll::of(queue, call)?.with(queue.backlog.lock()?, Poll::abandon);
    Some(())
}

/// Before a query of a context's reference count: events that have ended must not be counted.
pub fn release_ended_events(devices: &Devices, call: OpenCall, context: usize) {
    let queues = devices.queues.values().filter(|queue| queue.context.load(Relaxed) == context);
    queues.for_each(|queue| _ = schedule::poll_now(call, queue));
}
