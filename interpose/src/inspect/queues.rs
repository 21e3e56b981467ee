//! Queues of the tracer's own, which no command of the application's can hold up.

use crate::driver::Driver;
use crate::sync::Locked;
use collector::api::handles::{cl_command_queue, cl_context, cl_device_id};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct OwnQueues(Locked<BTreeMap<(cl_context, cl_device_id), cl_command_queue>>);

impl OwnQueues {
    /// Creates the queue on first use. Without a `device`, it is on the context's first.
    pub fn get(
        &self,
        driver: &Driver,
        context: cl_context,
        device: Option<cl_device_id>,
    ) -> Option<cl_command_queue> {
        let device = device.or_else(|| driver.context_devices(context).first().copied())?;
        self.0.with(|all| all.get(&(context, device)).copied()).or_else(|| {
            // SAFETY: the function takes only the two handles and flags.
            let queue = unsafe { driver.clCreateCommandQueue(context, device, 0) }.ok()?;
            self.0.with(|all| all.insert((context, device), queue));
            Some(queue)
        })
    }

    /// Releases those of one context, or all. A queue keeps its context alive, and counts among its
    /// references.
    ///
    /// # Safety
    /// No queue that [`Self::get`] has given is used afterwards.
    pub unsafe fn release(&self, driver: &Driver, context: Option<usize>) {
        let is_due =
            |(its, _): &(cl_context, _), _: &mut _| context.is_none_or(|it| it == its.raw());
        for (_, queue) in self.0.with(|all| all.extract_if(.., is_due).collect::<Vec<_>>()) {
            // SAFETY: `get` has created the queue, and the caller has done with it.
            _ = unsafe { driver.clReleaseCommandQueue(queue) };
        }
    }
}
