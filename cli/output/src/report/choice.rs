//! Chooses the calls and ranges that the timeline shows in detail. A call goes with its command.

use super::details::RetainedSlices;
use model::{Call, Command, Range, Time, Untimed};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// A trace with no more calls than this is shown whole.
const LONGEST_CALLS: usize = 30_000;
const LONGEST_COMMANDS: usize = 10_000;
const LONGEST_RANGES: usize = 10_000;
const FAILURES: usize = 5000;
/// A finding about a repeated pattern links to the first call from its line.
const FIRST_CALLS: usize = 5000;
/// The last calls show what led up to a crash.
pub const LAST_CALLS: usize = 500;
const UNFINISHED_COMMANDS: usize = 1000;

/// Keeps the `N` numbers with the greatest weights. A new one must be 25% heavier than the one that it
/// replaces, or a run of nearly equal calls would cause constant replacement.
#[derive(Default)]
struct Heaviest<const N: usize>(BinaryHeap<Reverse<(u64, u64)>>);

impl<const N: usize> Heaviest<N> {
    /// None if the number is too light. Otherwise the number that it pushed out, if any.
    #[inline]
    fn add(&mut self, weight: u64, number: u64) -> Option<Option<u64>> {
        if self.0.len() < N {
            self.0.push(Reverse((weight, number)));
            return Some(None);
        }
        let mut least =
            self.0.peek_mut().filter(|least| least.0.0.saturating_add(least.0.0 / 4) < weight)?;
        Some(Some(std::mem::replace(&mut least.0, (weight, number)).1))
    }

    #[inline]
    fn offer(&mut self, weight: u64, id: u64, held: &mut RetainedSlices) {
        if let Some(lighter) = self.add(weight, id) {
            held.hold(id);
            lighter.inspect(|&id| held.release(id));
        }
    }
}

/// The first `N` calls of some kind.
#[derive(Default)]
struct First<const N: usize>(usize);

impl<const N: usize> First<N> {
    fn offer(&mut self, id: u64, held: &mut RetainedSlices) {
        if self.0 < N {
            self.0 += 1;
            held.hold(id);
        }
    }
}

#[derive(Default)]
pub struct Chooser {
    calls: Heaviest<LONGEST_CALLS>,
    commands: Heaviest<LONGEST_COMMANDS>,
    longest_ranges: Heaviest<LONGEST_RANGES>,
    /// By their position among the ranges, each with its track.
    pub ranges: FxHashMap<u64, (usize, Range)>,
    failures: First<FAILURES>,
    first_calls: First<FIRST_CALLS>,
    unfinished: First<UNFINISHED_COMMANDS>,
    last: VecDeque<u64>,
    /// Only calls from this time on can be among the last.
    last_since: Time,
}

impl Chooser {
    pub fn new(last_since: Time) -> Self {
        Self { last_since, ..Self::default() }
    }

    /// `is_first` is true for the first call of its function from its site.
    #[inline]
    pub fn add_call(&mut self, call: &Call, is_first: bool, held: &mut RetainedSlices) {
        self.calls.offer(call.duration().unwrap_or(u64::MAX), call.id, held);
        if is_first {
            self.first_calls.offer(call.id, held);
        }
        if call.failed() {
            self.failures.offer(call.id, held);
        }
        if call.start >= self.last_since {
            if self.last.len() == LAST_CALLS {
                self.last.pop_front().inspect(|&id| held.release(id));
            }
            self.last.push_back(call.id);
            held.hold(call.id);
        }
    }

    pub fn add_command(&mut self, command: &Command, held: &mut RetainedSlices) {
        match &command.times {
            Ok(times) => self.commands.offer(times.end.since(times.start), command.call, held),
            Err(Untimed::Failed(_)) => self.failures.offer(command.call, held),
            Err(_) if command.is_leftover => self.unfinished.offer(command.call, held),
            Err(_) => {}
        }
    }

    pub fn add_range(&mut self, position: u64, track: usize, range: &Range) {
        let length = range.end.map_or(u64::MAX, |end| end.since(range.start));
        if let Some(shorter) = self.longest_ranges.add(length, position) {
            self.ranges.insert(position, (track, range.clone()));
            shorter.map(|position| self.ranges.remove(&position));
        }
    }
}
