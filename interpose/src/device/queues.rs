//! Makes queues profile, and keeps that from an application which did not ask for it.

use super::backlog::Backlog;
use super::poll::Poll;
use super::schedule::{self, QueueSchedule};
use super::{Devices, times};
use crate::arguments::memory;
use crate::driver::{self, Driver, Subject, cl};
use crate::process::thread::OpenCall;
use collector::api::constants::*;
use collector::api::properties;
use collector::record::lock;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// What the tracer keeps about a queue.
#[derive(Default)]
pub struct Queue {
    /// Its properties as the driver has them.
    flags: AtomicU64,
    context: AtomicUsize,
    device: AtomicUsize,
    /// The application's own.
    references: AtomicUsize,
    /// It profiles only because the tracer asked.
    hidden: AtomicBool,
    /// The property list that the application gave, if the tracer gave another.
    given_list: Mutex<Option<Vec<u8>>>,
    has_harmless_queries: AtomicBool,
    asks_status_first: AtomicBool,
    pub backlog: Backlog,
    pub schedule: QueueSchedule,
}

impl Queue {
    pub fn has(&self, flag: u64) -> bool {
        self.flags.load(Relaxed) & flag != 0
    }

    pub fn is_in_order(&self) -> bool {
        !self.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    }

    /// Whether its events can be queried without a flush, and without running their callbacks.
    pub fn has_harmless_queries(&self) -> bool {
        self.has_harmless_queries.load(Relaxed)
    }

    /// Whether its events are asked for their status while they may be unfinished.
    pub fn asks_status_first(&self) -> bool {
        self.asks_status_first.load(Relaxed)
    }

    pub fn retain(&self) {
        self.references.fetch_add(1, Relaxed);
    }
}

/// Before `clReleaseCommandQueue`.
pub fn release(devices: &Devices, call: OpenCall, queue: &Queue) {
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
    if is_watched && queue.references.load(Relaxed) == 0 {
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

/// The host enqueues nothing on a device's own queue.
pub fn profiled(flags: u64) -> u64 {
    if flags & CL_QUEUE_ON_DEVICE == 0 { flags | CL_QUEUE_PROFILING_ENABLE } else { flags }
}

/// The words of a property list, with its final zero; none of them for a null pointer.
fn read_list(address: usize) -> Option<Vec<u64>> {
    let word = |index: usize| memory::number(address.checked_add(8 * index)?, 8);
    (0..if address == 0 { 0 } else { properties::length(word)? }).map(word).collect()
}

fn flags_position(list: &[u64]) -> Option<usize> {
    let pair = list.chunks_exact(2).position(|pair| pair[0] == CL_QUEUE_PROPERTIES.into())?;
    Some(2 * pair + 1)
}

fn as_bytes(list: &[u64]) -> Vec<u8> {
    list.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

/// A copy of a property list that asks for profiling. None if the list will do, or is unreadable.
pub fn profiled_list(address: usize) -> Option<Vec<u8>> {
    let mut list = read_list(address)?;
    match flags_position(&list) {
        Some(at) if profiled(list[at]) == list[at] => return None,
        Some(at) => list[at] = profiled(list[at]),
        None => {
            list.pop();
            list.extend([CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0]);
        }
    }
    Some(as_bytes(&list))
}

/// Takes note of a new queue, from the properties that the application gave and the driver got.
pub fn created(
    devices: &Devices,
    driver: &Driver,
    handle: usize,
    [context, device]: [usize; 2],
    is_list: bool,
    [given, passed]: [usize; 2],
) {
    let list = is_list.then(|| read_list(given).unwrap_or_default());
    let asked =
        list.as_ref().map_or(given as u64, |list| flags_position(list).map_or(0, |at| list[at]));
    let hidden = given != passed;
    let queue = devices.queues.entry(handle);
    queue.flags.store(if hidden { profiled(asked) } else { asked }, Relaxed);
    queue.hidden.store(hidden, Relaxed);
    queue.context.store(context, Relaxed);
    queue.device.store(device, Relaxed);
    queue.references.store(1, Relaxed);
    *lock(&queue.given_list) = list.filter(|_| hidden).map(|list| as_bytes(&list));
    let is_harmless = times::queries_are_harmless(driver, device);
    let must_not_fail =
        devices.reports_errors.load(Relaxed) && !times::refuses_silently(driver, device);
    queue.has_harmless_queries.store(is_harmless, Relaxed);
    queue.asks_status_first.store(is_harmless || must_not_fail, Relaxed);
    queue.backlog.set_driver(driver.loader, handle);
    devices.hides_profiling.fetch_or(hidden, Relaxed);
}

fn hidden(devices: &Devices, handle: usize) -> Option<&Queue> {
    devices.queues.get(handle).filter(|queue| queue.hidden.load(Relaxed))
}

fn clear_profiling_bit(address: usize) {
    if let Some(flags) = memory::written(address, 8) {
        // SAFETY: the driver has just written the flags there.
        unsafe { (address as *mut u64).write_unaligned(flags & !CL_QUEUE_PROFILING_ENABLE) };
    }
}

/// For `clGetCommandQueueInfo`, before the driver: the list that the application gave.
pub fn answer_properties(devices: &Devices, driver: &Driver, args: &[usize]) -> Option<usize> {
    let given = lock(&devices.queues.get(args[0])?.given_list).clone()?;
    // A driver older than the query must still refuse it.
    driver
        .bytes(Subject::Object(cl!(clGetCommandQueueInfo), args[0]), CL_QUEUE_PROPERTIES_ARRAY)?;
    driver::answer(args, &given)
}

/// For `clGetCommandQueueInfo`, after the driver.
pub fn hide_in_answer(devices: &Devices, args: &[usize]) {
    if args[1] as u32 == CL_QUEUE_PROPERTIES && args[2] >= 8 && hidden(devices, args[0]).is_some() {
        clear_profiling_bit(args[3]);
    }
}

/// For `clGetEventProfilingInfo`: the error that the event's queue would have given.
pub fn refuse_profiling(devices: &Devices, driver: &Driver, event: usize) -> Option<usize> {
    hidden(devices, driver.queue_of(event)?)?;
    Some(CL_PROFILING_INFO_NOT_AVAILABLE as usize)
}

/// For `clSetCommandQueueProperty`, before the driver: profiling is never really switched off.
pub fn keep_profiling(devices: &Devices, args: &mut [usize]) {
    if args[2] as u32 == 0 && devices.queues.get(args[0]).is_some() {
        args[1] &= !CL_QUEUE_PROFILING_ENABLE as usize;
    }
}

/// For `clSetCommandQueueProperty`, after the driver.
pub fn property_was_set(devices: &Devices, args: &[usize]) {
    let (flags, enable) = (args[1] as u64, args[2] as u32 != 0);
    let Some(queue) = devices.queues.get(args[0]) else { return };
    if queue.hidden.load(Relaxed) {
        clear_profiling_bit(args[3]);
    }
    match enable {
        true => queue.flags.fetch_or(flags, Relaxed),
        false => queue.flags.fetch_and(!flags | CL_QUEUE_PROFILING_ENABLE, Relaxed),
    };
    if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
        queue.hidden.store(!enable, Relaxed);
        devices.hides_profiling.fetch_or(!enable, Relaxed);
    }
}
