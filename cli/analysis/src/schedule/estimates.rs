//! Places the commands that were not timed.
//!
//! Each starts as soon as its device usually would, and runs for as long as those like it that were
//! timed. Timing makes a command a little longer, so the estimates may not fit before the next
//! moment that is known: the return of a wait, or the start of a timed command. Then each gives up
//! the same time, until they do.

use super::devices::Observer;
use super::pending_call::{Enqueued, PendingCall};
use super::sources::Activity;
use super::task::Point;
use std::rc::Rc;

/// Each round comes closer, and the first is exact unless it changes what a command waits for.
const ROUNDS: usize = 4;

pub struct Estimates<'a> {
    pub devices: &'a [Observer],
    /// The nanoseconds that each command gives up.
    pub excess: u64,
}

/// The end of the latest, and how many estimates lead up to it.
fn latest<'a>(points: impl IntoIterator<Item = &'a Rc<Point>>) -> (u64, u32) {
    points.into_iter().map(|it| (it.end.get(), it.estimates.get())).max().unwrap_or_default()
}

impl Estimates<'_> {
    fn delays(&self, command: &Enqueued) -> [u64; 2] {
        let outcome = command.outcome.filter(|it| it.ran.is_some() || it.estimate.is_some());
        outcome.map_or([0; 2], |it| self.devices[it.device as usize].habits.delays())
    }

    /// When a command without times ran, and how many estimates lead up to its end.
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

    /// Gives the points of a call's command and of its join their ends.
    fn try_out(&self, call: &PendingCall) {
        let set = |point: &Point, (end, estimates)| {
            point.end.set(end);
            point.estimates.set(estimates);
        };
        call.join.iter().for_each(|join| set(&join.point, latest(&join.members)));
        let Some(command) = call.enqueued.as_deref() else { return };
        let guess = || {
            let ([_, end], estimates) = self.place(call, command);
            (end, estimates)
        };
        let ran = command.outcome.and_then(|it| it.ran);
        set(&command.point, ran.map_or_else(guess, |[_, end]| (end, 0)));
    }

    /// By how much the estimates before a call run over what it tells of them, and how many they are.
    fn overrun(&self, call: &PendingCall, wake: u64) -> (u64, u32) {
        let command = call.enqueued.as_deref();
        let (limit, (end, estimates)) = match command.zip(call.outcome().and_then(|it| it.ran)) {
            Some((command, [start, _])) => {
                (start.saturating_sub(self.delays(command)[1]), latest(&command.dependencies))
            }
            None if call.activity == Activity::Wait => {
                let awaited = call.awaited.iter().chain(command.map(|it| &it.point));
                (call.end.0.saturating_sub(wake), latest(awaited))
            }
            None => return (0, 0),
        };
        (end.saturating_sub(limit), estimates)
    }

    /// Finds the excess of these calls' commands. It stays as it is if the last call tells nothing
    /// of them. `wake` is how long a wait usually takes to return.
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
