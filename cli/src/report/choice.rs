//! Which calls the timeline shows one by one. A call and its command go together.

use crate::model::{Time, TraceItem, Untimed};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// A trace with no more calls than this is shown whole.
const LONGEST_CALLS: usize = 30_000;
const LONGEST_COMMANDS: usize = 10_000;
const LONGEST_RANGES: usize = 10_000;
const FAILURES: usize = 5000;
/// For what led up to a crash.
const LAST_CALLS: usize = 500;

/// The `N` numbers that came with the greatest weights.
#[derive(Default)]
struct Heaviest<const N: usize>(BinaryHeap<Reverse<(u64, u64)>>);

impl<const N: usize> Heaviest<N> {
    #[inline]
    fn add(&mut self, weight: u64, number: u64) {
        if self.0.len() < N {
            self.0.push(Reverse((weight, number)));
        } else if let Some(mut least) = self.0.peek_mut().filter(|least| least.0.0 < weight) {
            *least = Reverse((weight, number));
        }
    }

    fn numbers(self) -> impl Iterator<Item = u64> {
        self.0.into_iter().map(|Reverse((_, number))| number)
    }
}

pub struct Chosen {
    /// By id.
    pub calls: FxHashSet<u64>,
    /// By their position among the ranges, from 1.
    pub ranges: FxHashSet<u64>,
    /// The first and the last moment of all.
    pub extent: [Time; 2],
    pub last_command: Time,
}

#[derive(Default)]
pub struct Chooser {
    calls: Heaviest<LONGEST_CALLS>,
    commands: Heaviest<LONGEST_COMMANDS>,
    ranges: Heaviest<LONGEST_RANGES>,
    range_count: u64,
    failures: Vec<u64>,
    last: VecDeque<u64>,
    extent: Option<[Time; 2]>,
    last_command: Time,
}

impl Chooser {
    fn reach(&mut self, start: Time, end: Option<Time>) {
        let [first, last] = self.extent.get_or_insert([start; 2]);
        (*first, *last) = (start.min(*first), end.unwrap_or(start).max(*last));
    }

    fn fail(&mut self, id: u64) {
        self.failures.extend((self.failures.len() < FAILURES).then_some(id));
    }

    #[inline]
    pub fn add(&mut self, event: TraceItem) {
        match event {
            TraceItem::Call(call, _) => {
                self.reach(call.start, call.outcome.end());
                self.calls.add(call.duration().unwrap_or(u64::MAX), call.id);
                if call.failed() {
                    self.fail(call.id);
                }
                if self.last.len() == LAST_CALLS {
                    self.last.pop_front();
                }
                self.last.push_back(call.id);
            }
            TraceItem::Command(command) => match &command.times {
                Ok(times) => {
                    self.reach(times.start, Some(times.end));
                    self.last_command = self.last_command.max(times.end);
                    self.commands.add(times.end.since(times.start), command.call);
                }
                Err(Untimed::Failed(_)) => self.fail(command.call),
                Err(_) => {}
            },
            TraceItem::Range(_, range) => {
                self.reach(range.start, range.end);
                self.range_count += 1;
                let length = range.end.map_or(u64::MAX, |end| end.since(range.start));
                self.ranges.add(length, self.range_count);
            }
            TraceItem::Allocation(_)
            | TraceItem::Program(..)
            | TraceItem::Capture(_)
            | TraceItem::ProcessEnd(_) => {}
        }
    }

    /// `linked` are the calls that rows of the tables lead to.
    pub fn finish(self, linked: impl Iterator<Item = u64>) -> Chosen {
        let longest = self.calls.numbers().chain(self.commands.numbers());
        Chosen {
            calls: longest.chain(self.failures).chain(self.last).chain(linked).collect(),
            ranges: self.ranges.numbers().collect(),
            extent: self.extent.unwrap_or_default(),
            last_command: self.last_command,
        }
    }
}
