//! Follows the pointers that travel inside data. A device that shares the host's memory lets a kernel
//! use them whether or not `clSetKernelExecInfo` lists them.

use super::history::WholeRun;
use crate::inspect::capture::plan::{Plan, Use};
use crate::inspect::capture::pointers;
use crate::inspect::device_memory::{self, DeviceMemory};
use crate::transfers::Allocations;
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_context};
use collector::format::contents::Fact;
use std::collections::BTreeSet;

impl WholeRun<'_> {
    /// Looks for pointers in bytes that are now in device memory. If they came from the host, `written`
    /// is the root of the memory that got them.
    pub fn find_pointers(&self, bytes: &[u8], written: Option<u64>) {
        let allocations = self.driver.call.session().get::<Allocations>();
        let found = allocations.map(|all| all.holding_any(pointers::words(bytes)));
        let written = written.filter(|_| pointers::lead_to_host(self.driver, bytes));
        self.history.with(|history| {
            history.pointed_to.extend(found.into_iter().flatten());
            history.pointing_to_host.extend(written);
        });
    }

    /// Adds the allocations that pointers in data lead to. True if any of them is new to the plan.
    pub fn add_pointed_to(&self, queue: cl_command_queue, plan: &mut Plan) -> bool {
        let (before, all) =
            (plan.uses.len(), self.history.with(|history| history.pointed_to.clone()));
        let context =
            all.first().and_then(|_| self.driver.queue_context(queue)).map(cl_context::raw);
        for address in all {
            match device_memory::allocation(self.driver, address).filter(|it| it.start == address) {
                Some(it) if Some(it.context) == context => {
                    plan.add(DeviceMemory::of_allocation(it), Use::MayCompute)
                }
                Some(_) => {}
                None => _ = self.history.with(|history| history.pointed_to.remove(&address)),
            }
        }
        plan.uses.len() > before
    }

    /// Whether any memory of a command seems to hold a pointer to the host's ordinary memory.
    pub fn points_to_host(&self, plan: &Plan) -> bool {
        let has = |all: &BTreeSet<u64>| plan.uses.values().any(|it| all.contains(&it.memory.root));
        self.history.with(|history| has(&history.pointing_to_host))
    }

    /// Notes the uncaptured memory that a launch may reach.
    pub fn note_unreachable(&self, queue: cl_command_queue, plan: &Plan) {
        let driver = self.driver;
        let has_system_svm = || {
            let device = Query::Device(driver.queue_device(queue)?);
            let all: u64 = driver.info(device, CL_DEVICE_SVM_CAPABILITIES).ok()?;
            Some(all & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0)
        };
        let through_data = (self.points_to_host(plan) && has_system_svm() == Some(true))
            .then(|| "the host's memory that its data may point to".into());
        if let Some(what) = plan.may_reach.clone().or(through_data) {
            self.note(Fact::MayReach(what));
        }
    }
}
