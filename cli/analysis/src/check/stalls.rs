//! Adds up the cost of stalls: waits after which the host only enqueued more work on the same queue.

use super::finding::{Diagnostic, Sink};
use super::rule::{FinalState, Step};
use collector::api::{Action, Role, Subject};
use collector::format::signature::Signature;
use model::{Object, Site, Time};
use rustc_hash::FxHashMap;

/// Whether a function's calls reveal nothing about why the host waited before them.
pub fn is_neutral(function: &Signature) -> bool {
    use Action::*;
    function.creates()
        || function.has(Role::Retains)
        || function.param(Role::Releases).is_some_and(|param| param.ty.is_object())
        || matches!(
            function.action,
            SetArgument | SetExecutionInfo | Flush | Query(Subject::Kernel | Subject::Device)
        )
}

/// A wait that may turn out to be a stall.
pub struct Stall {
    pub site: Site,
    pub call: u64,
    pub tid: u32,
    pub queue: Object,
    device: Option<Object>,
    span: [Time; 2],
    /// The host's time from the end of the wait to its next enqueue.
    pause: Option<u64>,
}

impl Stall {
    /// None unless the call is a successful wait for an in-order queue, within the window.
    pub fn new(step: &Step, queue: Object) -> Option<Self> {
        let call = step.call;
        let end = call.outcome.end().filter(|_| step.is_inside && !call.failed())?;
        step.state.graph.queue(queue).filter(|queue| queue.is_in_order())?;
        Some(Self {
            site: call.site(),
            call: call.id,
            tid: call.tid,
            queue,
            device: None,
            span: [call.start, end],
            pause: None,
        })
    }

    /// Whether `step` enqueues on the same queue from the same thread. The first such call ends the pause.
    pub fn is_followed_by(&mut self, step: &Step) -> bool {
        let follows =
            step.enqueued.is_some_and(|it| it.queue == self.queue) && step.call.tid == self.tid;
        if follows && self.pause.is_none() {
            self.pause = Some(step.call.start.since(self.span[1]));
            self.device = step.state.place(step.call).device.map(|(device, _)| device);
        }
        follows
    }

    pub fn was_followed(&self) -> bool {
        self.pause.is_some()
    }
}

struct StallTotals {
    first: Stall,
    count: u64,
    waited: u64,
    /// The host's time after the waits, which could have overlapped with the device's work.
    overlap: u64,
}

#[derive(Default)]
pub struct Stalls(FxHashMap<Site, StallTotals>);

impl Stalls {
    pub fn add(&mut self, stall: Stall) {
        let waited = stall.span[1].since(stall.span[0]);
        let overlap = stall.pause.unwrap_or(0).min(waited);
        let tally = self.0.entry(stall.site.clone()).or_insert(StallTotals {
            first: stall,
            count: 0,
            waited: 0,
            overlap: 0,
        });
        tally.count += 1;
        tally.waited = tally.waited.saturating_add(waited);
        tally.overlap = tally.overlap.saturating_add(overlap);
    }

    /// Reports each line. The saving is a round trip per wait plus the overlap, but at most the time waited.
    pub fn report(self, ending: &FinalState, out: &mut Sink, say: impl Fn(Object) -> Diagnostic) {
        let mut tallies: Vec<_> = self.0.into_values().collect();
        tallies.sort_by_key(|tally| tally.first.call);
        for StallTotals { first, count, waited, overlap } in tallies {
            let trip = ending.costs.round_trip(first.device);
            let saving =
                trip.map(|trip| trip.saturating_mul(count).saturating_add(overlap).min(waited));
            out.add(&first.site, first.call, "stall", || say(first.queue))
                .times(count)
                .saves(saving);
        }
    }
}
