//! The tracer's part in the application's calls on events.

use super::Devices;
use super::poll::Poll;
use super::queue::Queue;
use crate::arguments::Args;
use crate::driver::Driver;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{Query, Type};

/// What the tracer keeps about the queue of an event that the driver has just accepted.
pub fn queue_of<'a>(devices: &'a Devices, driver: &Driver, event: cl_event) -> Option<&'a Queue> {
    devices.queues.get(driver.event_queue(event)?.raw())
}

/// The application has learnt that this event has ended, and with `has_failure` that it or one
/// beside it has failed. That is noted where the tracer's own queries would not find it out.
pub fn mark_ended(
    queue: &Queue,
    driver: &Driver,
    event: cl_event,
    has_failure: bool,
) -> Option<()> {
    (queue.has_blocking_queries() || (has_failure && !queue.asks_status_first())).then_some(())?;
    Poll::of(queue, driver.call)?.with(queue.backlog.lock()?, |_, commands| {
        let command = commands.iter_mut().find(|command| command.event == event)?;
        command.has_ended = true;
        queue.is_in_order().then(|| queue.backlog.mark_ended(command.sequence))
    })
}

/// Corrects the reference count that the driver has just given: the tracer's reference does
/// not count. Another thread may have released that one since, so the driver is asked again, with
/// the lock held.
pub fn hide_reference(devices: &Devices, driver: &Driver, args: Args) -> Option<()> {
    let event = args.non_null(Type::Info).and(args.handle())?;
    let queue = queue_of(devices, driver, event)?;
    let ask = |it: &Driver| it.info::<u32>(Query::Event(event), CL_EVENT_REFERENCE_COUNT).ok();
    let count = match Poll::of(queue, driver.call) {
        None => ask(driver)?,
        Some(mut poll) => poll.with(queue.backlog.lock()?, |poll, commands| {
            let is_held = commands.iter_mut().any(|command| command.event == event);
            ask(poll.driver()).map(|count| count - u32::from(is_held && count > 1))
        })?,
    };
    args.write_output(Type::Info, &count.to_ne_bytes())
}
