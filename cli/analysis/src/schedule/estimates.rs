//! Assigns start and end times to the commands that were not timed.
//!
//! Each starts after its device's usual delay, and runs as long as similar timed commands. Timing makes a
//! command a little longer, so the estimates may not fit before the next known moment: the return of a wait,
//! or the start of a timed command. Then every command is shortened by the same amount, until they fit.

use super::devices::DeviceObserver;
use super::pending_call::{Enqueued, PendingCall};
use super::sources::Activity;
use super::task::TaskRef;
use std::rc::Rc;

/// The most rounds of fitting. The first is exact unless it changes which command another one waits for.
const ROUNDS: usize = 4;

pub struct EstimateFitter<'a> {
    pub devices: &'a [DeviceObserver],
    /// The nanoseconds by which each command is shortened.
    pub excess: u64,
}

/// The latest end among the tasks, and the number of consecutive estimates that lead up to it.
fn latest<'a>(task_refs: impl IntoIterator<Item = &'a Rc<TaskRef>>) -> (u64, u32) {
    task_refs.into_iter().map(|it| (it.end.get(), it.estimates.get())).max().unwrap_or_default()
}

impl EstimateFitter<'_> {
    fn delays(&self, command: &Enqueued) -> [u64; 2] {
        let outcome = command.outcome.filter(|it| it.ran.is_some() || it.estimate.is_some());
        outcome.map_or([0; 2], |it| self.devices[it.device as usize].behaviour.delays())
    }

    /// An untimed command's estimated span, and the number of consecutive estimates up to its end.
    pub fn place(&self, call: &PendingCall, command: &Enqueued) -> ([u64; 2], u32) {
        let ([latency, gap], (ready, before)) =
            (self.delays(command), latest(&command.dependencies));
        let enqueued = if call.activity == Activity::Wait { call.start } else { call.end };
        let (start, before) = (enqueued.0.saturating_add(latency), 0)
            .max((ready.saturating_add(gap.saturating_sub(self.excess)), before));
        let estimate = command.outcome.and_then(|it| it.estimate).unwrap_or(0);
        let took = estimate.saturating_sub(self.excess.saturating_sub(gap));
        let span = [start, start.saturating_add(took)].map(|time| time.min(i64::MAX as u64));
        (span, before + u32::from(took > 0))
    }

    /// Sets provisional ends for a call's command and for its join.
    fn try_out(&self, call: &PendingCall) {
        let set = |task_ref: &TaskRef, (end, estimates)| {
            task_ref.end.set(end);
            task_ref.estimates.set(estimates);
        };
        call.join.iter().for_each(|join| set(&join.task_ref, latest(&join.members)));
        let Some(command) = call.enqueued.as_deref() else { return };
        let guess = || {
            let ([_, end], estimates) = self.place(call, command);
            (end, estimates)
        };
        let ran = command.outcome.and_then(|it| it.ran);
        set(&command.task_ref, ran.map_or_else(guess, |[_, end]| (end, 0)));
    }

    /// By how much the estimates overrun the moment that a call pins down, and how many estimates there are.
    fn overrun(&self, call: &PendingCall, wake: u64) -> (u64, u32) {
        let command = call.enqueued.as_deref();
        let (limit, (end, estimates)) = match command.zip(call.outcome().and_then(|it| it.ran)) {
            Some((command, [start, _])) => {
                (start.saturating_sub(self.delays(command)[1]), latest(&command.dependencies))
            }
            None if call.activity == Activity::Wait => {
                let awaited = call.awaited.iter().chain(command.map(|it| &it.task_ref));
                (call.end.0.saturating_sub(wake), latest(awaited))
            }
            None => return (0, 0),
        };
        (end.saturating_sub(limit), estimates)
    }

    /// Finds `excess` for the commands of these calls. It stays unchanged if the last call does not
    /// constrain them. `wake` is how long a wait usually takes to return.
    pub fn fit<'b>(&mut self, calls: impl Iterator<Item = &'b PendingCall> + Clone, wake: u64) {
        let earlier = std::mem::take(&mut self.excess);
        for round in 0..ROUNDS {
            let last = calls.clone().inspect(|call| self.try_out(call)).last();
            match last.map_or((0, 0), |call| self.overrun(call, wake)) {
                (_, 0) if round == 0 => return self.excess = earlier,
                (0, _) | (_, 0) => return,
                (overrun, estimates) => self.excess += overrun.div_ceil(estimates.into()),
            }
        }
    }
}
