//! Makes queues profile, and keeps that from an application which did not ask for it.

use super::queue::Queue;
use super::vendor::Vendor;
use super::{Devices, ask, times};
use crate::arguments::{Args, Selector};
use crate::driver::Driver;
use crate::memory;
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{Arg, Type, properties};
use collector::record::lock;
use std::sync::atomic::Ordering::Relaxed;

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

/// Adds a new queue. `hidden` says that the driver got other properties than those in `given`.
pub fn created(
    devices: &Devices,
    driver: &Driver,
    handle: cl_command_queue,
    given: Args,
    hidden: bool,
) -> Option<()> {
    let (context, device) = (given.get(Type::Context)?, given.handle::<cl_device_id>()?);
    let list = given.get(Type::Property).map(|list| read_list(list).unwrap_or_default());
    let asked = match &list {
        Some(list) => flags_position(list).map_or(0, |at| list[at]),
        None => given.get(Type::QueueFlags)? as u64,
    };
    let queue = devices.queues.entry(handle.raw());
    queue.flags.store(if hidden { profiled(asked) } else { asked }, Relaxed);
    queue.hidden.store(hidden, Relaxed);
    queue.context.store(context, Relaxed);
    queue.device.store(device.raw(), Relaxed);
    queue.references.store(1, Relaxed);
    *lock(&queue.given_list) = list.filter(|_| hidden).map(|list| as_bytes(&list));
    let is_harmless = times::queries_are_harmless(driver, device);
    let must_not_fail =
        devices.reports_errors.load(Relaxed) && !times::refuses_silently(driver, device);
    queue.has_harmless_queries.store(is_harmless, Relaxed);
    queue.asks_status_first.store(is_harmless || must_not_fail, Relaxed);
    queue.has_blocking_queries.store(times::queries_block(driver, device), Relaxed);
    // A CPU's driver has an event and a clock for each command anyway.
    let is_sampled =
        devices.sampler.as_ref().is_some_and(|it| it.is_forced || !ask::is_cpu(driver, device));
    queue.is_sampled.store(is_sampled, Relaxed);
    queue.switch.reset(is_sampled && hidden && Vendor::of(driver, device) == Vendor::Nvidia);
    queue.backlog.set_driver(driver.loader, handle);
    devices.hides_profiling.fetch_or(hidden, Relaxed);
    Some(())
}

fn hidden(devices: &Devices, handle: usize) -> Option<&Queue> {
    devices.queues.get(handle).filter(|queue| queue.hidden.load(Relaxed))
}

/// Clears the bit in the flags that the driver has just written to this output.
fn clear_profiling_bit(args: Args, output: impl Selector) -> Option<()> {
    let flags = memory::written(args.get(output)?, 8)?;
    args.write_output(output, &(flags & !CL_QUEUE_PROFILING_ENABLE).to_ne_bytes())
}

/// For `clGetCommandQueueInfo`, before the driver: the list that the application gave.
pub fn answer_properties(devices: &Devices, driver: &Driver, args: Args) -> Option<usize> {
    let queue: cl_command_queue = args.handle()?;
    let given = lock(&devices.queues.get(queue.raw())?.given_list).clone()?;
    // A driver older than the query must still refuse it.
    driver.info_bytes(Query::Queue(queue), CL_QUEUE_PROPERTIES_ARRAY).ok()?;
    args.answer(&given)
}

/// For `clGetCommandQueueInfo`, after the driver.
pub fn hide_in_answer(devices: &Devices, args: Args) -> Option<()> {
    hidden(devices, args.get(Type::Queue)?)?;
    let has_flags = args.question()? == CL_QUEUE_PROPERTIES;
    has_flags.then(|| clear_profiling_bit(args, Type::Info))?
}

/// For `clGetEventProfilingInfo`: the error that the event's queue would have given.
pub fn refuse_profiling(devices: &Devices, driver: &Driver, event: cl_event) -> Option<usize> {
    hidden(devices, driver.event_queue(event)?.raw())?;
    Some(CL_PROFILING_INFO_NOT_AVAILABLE.code() as usize)
}

/// For `clSetCommandQueueProperty`, before the driver: only the tracer switches profiling off.
pub fn keep_profiling(devices: &Devices, args: &mut [usize]) {
    let [queue, flags, enable, _] = args else { return };
    if *enable as u32 == 0 && devices.queues.get(*queue).is_some() {
        *flags &= !CL_QUEUE_PROFILING_ENABLE as usize;
    }
}

/// For `clSetCommandQueueProperty`, after the driver.
pub fn property_was_set(devices: &Devices, args: Args) {
    const OLD_PROPERTIES: Arg = Arg(3);
    let &[queue, flags, enable, _] = args.words() else { return };
    let (flags, enable) = (flags as u64, enable as u32 != 0);
    let Some(queue) = devices.queues.get(queue) else { return };
    if queue.hidden.load(Relaxed) {
        clear_profiling_bit(args, OLD_PROPERTIES);
    }
    match enable {
        true => queue.flags.fetch_or(flags, Relaxed),
        false => queue.flags.fetch_and(!flags | CL_QUEUE_PROFILING_ENABLE, Relaxed),
    };
    if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
        queue.hidden.store(!enable, Relaxed);
        if enable {
            queue.switch.reset(false);
        }
        devices.hides_profiling.fetch_or(!enable, Relaxed);
    }
}
