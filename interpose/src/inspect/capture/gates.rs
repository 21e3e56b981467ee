//! A gate is a user event of the tracer's, for which a held command waits in addition. Opening the gates
//! one at a time lets the tracer read memory between those commands.

use crate::binding::call_untyped;
use crate::driver::Driver;
use crate::sync::Locked;
use collector::api::constants::CL_COMPLETE;
use collector::api::handles::{cl_command_queue, cl_event};
use std::collections::BTreeSet;

/// The gates that are still shut. The tracer has a reference to each.
#[derive(Default)]
pub struct Gates(Locked<BTreeSet<cl_event>>);

impl Gates {
    pub fn create(&self, driver: &Driver, queue: cl_command_queue) -> Option<cl_event> {
        // SAFETY: the function takes only the context.
        let gate = unsafe { driver.clCreateUserEvent(driver.queue_context(queue)?) }.ok()?;
        self.0.with(|all| all.insert(gate));
        Some(gate)
    }

    pub fn open(&self, driver: &Driver, gate: Option<cl_event>) {
        if let Some(gate) = gate.filter(|it| self.0.with(|all| all.remove(it))) {
            // SAFETY: the set had the tracer's reference, which this gives up.
            unsafe {
                _ = driver.clSetUserEventStatus(gate, CL_COMPLETE);
                _ = driver.clReleaseEvent(gate);
            }
        }
    }

    /// Opens every gate without a [`Driver`], for when recording has stopped.
    ///
    /// # Safety
    /// `set_user_event_status` is the address of the real `clSetUserEventStatus`.
    #[cold]
    pub unsafe fn open_all(&self, set_user_event_status: usize) {
        for gate in self.0.with(std::mem::take) {
            // SAFETY: the caller vouches for the function, and the tracer has a reference to the event.
            unsafe { call_untyped(set_user_event_status, [gate.raw(), CL_COMPLETE as usize]) };
        }
    }
}
