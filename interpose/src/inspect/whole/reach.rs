//! Follows the pointers that travel inside data. A device that shares the host's memory lets a kernel
//! use them whether or not `clSetKernelExecInfo` lists them.

use super::super::{pointers, reading, region};
use super::memory::Capturer;
use super::plan::{Plan, Use};
use crate::driver::cl;
use collector::api::constants::*;
use collector::format::contents::Fact;
use std::collections::BTreeSet;

const CL_DEVICE_SVM_FINE_GRAIN_SYSTEM: usize = 1 << 2;

impl Capturer<'_> {
    /// Looks through bytes that are now in the devices' memory. `written` has the root that the host
    /// has put them into, if it was the host.
    pub fn find_pointers(&self, bytes: &[u8], written: Option<u64>) {
        let allocations = self.driver.call.session().get::<crate::transfers::Allocations>();
        let found = allocations.map(|all| all.holding_any(pointers::words(bytes)));
        let written = written.filter(|_| pointers::lead_to_host(self.driver, bytes));
        self.whole.state(|state| {
            state.pointed_to.extend(found.into_iter().flatten());
            state.pointing_to_host.extend(written);
        });
    }

    /// Adds the allocations that pointers in data lead to. True if any of them is new to the plan.
    pub fn add_pointed_to(&self, queue: usize, plan: &mut Plan) -> bool {
        let (before, all) = (plan.uses.len(), self.whole.state(|state| state.pointed_to.clone()));
        let context = all.first().and_then(|_| reading::context_of(self.driver, queue));
        for address in all {
            match region::allocation(self.driver, address).filter(|it| it.start == address) {
                Some(it) if Some(it.context) == context => {
                    plan.add(region::of_allocation(it), Use::MayCompute)
                }
                Some(_) => {}
                None => _ = self.whole.state(|state| state.pointed_to.remove(&address)),
            }
        }
        plan.uses.len() > before
    }

    /// Whether any memory of a command seems to hold a pointer to the host's ordinary memory.
    pub fn points_to_host(&self, plan: &Plan) -> bool {
        let has = |all: &BTreeSet<u64>| plan.uses.values().any(|it| all.contains(&it.region.root));
        self.whole.state(|state| has(&state.pointing_to_host))
    }

    /// Says what a launch may reach that is not captured.
    pub fn note_unreachable(&self, queue: usize, plan: &Plan) {
        let driver = self.driver;
        let has_system_svm = || {
            let device = driver.word(cl!(clGetCommandQueueInfo), queue, CL_QUEUE_DEVICE)?;
            let all = driver.word(cl!(clGetDeviceInfo), device, CL_DEVICE_SVM_CAPABILITIES)?;
            Some(all & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0)
        };
        let through_data = (self.points_to_host(plan) && has_system_svm() == Some(true))
            .then(|| "the host's memory that its data may point to".into());
        if let Some(what) = plan.may_reach.clone().or(through_data) {
            self.note(Fact::MayReach(what));
        }
    }
}
