//! Collects the dependencies of each call and its command, which the page lists and links.

use collector::api::{Action, Type};
use model::graph::{Edge, EdgeKind, EventSource};
use model::{Call, ProcessState, Time};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

/// The most dependencies that are listed for one call, of those whose end is known and of the others.
const LISTED: usize = 16;

#[derive(Default, Serialize)]
pub struct Awaited {
    pub waits: Vec<Edge>,
    /// How many more there are that ended no later, and how many more whose end is unknown.
    pub unlisted: usize,
    pub unlisted_untimed: usize,
}

/// Finds when the dependencies of the chosen calls ended.
#[derive(Default)]
pub struct DependencyEnds {
    /// The end of each dependency, by the id of its call. It covers only the lists that must be truncated.
    ends: FxHashMap<u64, Option<Time>>,
    /// From the call that made a user event to the id and the start of the call that set it.
    set_by: FxHashMap<u64, (u64, Time)>,
}

impl DependencyEnds {
    /// Registers the dependencies of a chosen call. This must come before any [`Self::add_end`].
    pub fn expect(&mut self, waits: &[Edge]) {
        for other in waits.iter().filter(|_| waits.len() > LISTED).filter_map(|edge| edge.call) {
            self.ends.entry(other).or_default();
        }
    }

    #[inline]
    pub fn add_call(&mut self, call: &Call, state: &ProcessState) {
        if call.signature.action == Action::SetUserEventStatus && !call.failed() {
            let signal = call.object(Type::Event).and_then(|event| state.graph.signal(event));
            self.set_by.extend(signal.map(EventSource::origin).zip(Some((call.id, call.start))));
        }
    }

    /// `end` is none for a command without times.
    #[inline]
    pub fn add_end(&mut self, call: u64, end: Option<Time>) {
        if let Some(known) = self.ends.get_mut(&call) {
            *known = end;
        }
    }

    /// Truncates a list to what ended last and to the latest of what has no known end, since any of those
    /// may have ended last. Links each user event to the call that set it.
    pub fn conclude(&self, Awaited { waits, unlisted, unlisted_untimed }: &mut Awaited) {
        if waits.len() > LISTED {
            let end = |edge: &Edge| match (edge.kind, self.set_by.get(&edge.call?)) {
                (EdgeKind::UserEvent, set) => Some(set.map_or(Time(u64::MAX), |it| it.1)),
                _ => *self.ends.get(&edge.call?)?,
            };
            waits.sort_by_cached_key(|edge| Reverse((end(edge), edge.call)));
            let timed = waits.partition_point(|edge| end(edge).is_some());
            *unlisted_untimed = waits.drain(waits.len().min(timed + LISTED)..).len();
            *unlisted = waits.drain(timed.min(LISTED)..timed).len();
        }
        for call in waits.iter_mut().filter_map(|edge| edge.call.as_mut()) {
            *call = self.set_by.get(call).map_or(*call, |it| it.0);
        }
    }
}
