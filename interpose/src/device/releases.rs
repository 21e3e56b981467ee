//! Releases the tracer's events where the application could notice that they keep an object alive.

use super::poll::Poll;
use super::queue::Queue;
use super::{Devices, schedule};
use crate::driver::{Driver, Subject, cl};
use crate::process::thread::OpenCall;
use collector::api::constants::*;
use std::sync::atomic::Ordering::Relaxed;

/// Before `clReleaseCommandQueue`.
pub fn release_queue(devices: &Devices, call: OpenCall, queue: &Queue) {
    queue.references.fetch_sub(1, Relaxed);
    abandon_if_in_the_way(devices, call, queue);
}

/// Before `clReleaseContext`.
pub fn release_context(devices: &Devices, call: OpenCall, context: usize) {
    if devices.watched_contexts.get(context).is_some() {
        devices.queues.values().for_each(|queue| abandon_if_in_the_way(devices, call, queue));
    }
}

/// An event keeps its context alive. Where the application may be waiting for that context's
/// destructor callback, the times of a released queue's last commands are the lesser loss.
fn abandon_if_in_the_way(devices: &Devices, call: OpenCall, queue: &Queue) {
    let is_watched = devices.watched_contexts.get(queue.context.load(Relaxed)).is_some();
    if is_watched && queue.is_released() {
        abandon(call, queue);
    }
}

/// Before a platform is torn down, after which its events must not be touched.
pub fn abandon_platform(devices: &Devices, driver: &Driver, platform: usize) {
    for queue in devices.queues.values().filter(|queue| queue.backlog.len() > 0) {
        let device = Subject::Object(cl!(clGetDeviceInfo), queue.device.load(Relaxed));
        if driver.fixed(device, CL_DEVICE_PLATFORM) == Ok(platform.to_ne_bytes()) {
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
