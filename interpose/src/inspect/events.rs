//! Waits for events by polling. A blocking call has no timeout, and the command may depend on
//! something that the waiting thread has yet to do.

use crate::driver::Driver;
use crate::sync::pause;
use collector::api::constants::*;
use collector::api::handles::cl_event;
use collector::api::{Query, Status};
use std::time::{Duration, Instant};

/// An event to which the tracer has a reference, until [`Self::release`].
pub struct OwnEvent(cl_event);

impl OwnEvent {
    /// `enqueue` makes a call that writes a new event to its argument.
    pub fn of(enqueue: impl FnOnce(&mut cl_event) -> Result<(), Status>) -> Result<Self, Status> {
        let mut event = cl_event::default();
        enqueue(&mut event).map(|()| Self(event))
    }

    pub fn retain(driver: &Driver, event: cl_event) -> Option<Self> {
        // SAFETY: the function takes only the event.
        unsafe { driver.clRetainEvent(event) }.ok().map(|()| Self(event))
    }

    pub fn handle(&self) -> cl_event {
        self.0
    }

    pub fn release(self, driver: &Driver) {
        // SAFETY: this gives up the tracer's own reference.
        _ = unsafe { driver.clReleaseEvent(self.0) };
    }
}

/// The count and the pointer of a wait list. OpenCL wants a null pointer for an empty one.
pub fn wait_list(events: &[cl_event]) -> (u32, *const cl_event) {
    (events.len() as u32, if events.is_empty() { std::ptr::null() } else { events.as_ptr() })
}

/// An event's execution status, or the error of the query.
fn status(driver: &Driver, event: cl_event) -> i32 {
    driver.info(Query::Event(event), CL_EVENT_COMMAND_EXECUTION_STATUS).unwrap_or_else(Status::code)
}

/// Flushes the queues of the events that have not ended. A driver need not start a command before that.
pub fn flush(driver: &Driver, events: &[cl_event]) {
    let pending = events.iter().filter(|&&event| status(driver, event) > CL_COMPLETE);
    for queue in pending.filter_map(|&event| driver.event_queue(event)) {
        // SAFETY: the function takes only the queue, which its pending command keeps alive.
        _ = unsafe { driver.clFlush(queue) };
    }
}

/// Waits until an event's status is `wanted` or a later one, and returns it. None after `timeout`.
pub fn wait(driver: &Driver, event: cl_event, wanted: i32, timeout: Duration) -> Option<i32> {
    flush(driver, &[event]);
    let began = Instant::now();
    loop {
        match (status(driver, event), began.elapsed()) {
            (status, _) if status <= wanted => return Some(status),
            (_, waited) if waited >= timeout => return None,
            (_, waited) => pause(waited),
        }
    }
}
