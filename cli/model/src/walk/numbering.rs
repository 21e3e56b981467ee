//! Gives each call its position among all calls of the trace, the skimmed ones included.

use super::merge::Cursor;
use crate::{Process, Time};
use collector::format::Ticks;
use collector::read::Starts;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// Skimmed calls of one stream that have not been counted. Other streams' calls may come between them.
struct Uncounted<'a> {
    /// The place of the first in the order of the merge.
    next: (Time, usize),
    process: &'a Process,
    starts: Starts,
}

#[derive(Default)]
pub struct Numbering<'a> {
    /// The calls that have been counted.
    pub calls: u64,
    uncounted: BinaryHeap<Uncounted<'a>>,
}

impl<'a> Numbering<'a> {
    pub fn after(calls: u64) -> Self {
        Self { calls, ..Self::default() }
    }

    /// Notes the skimmed calls that the cursor is at.
    #[inline]
    pub fn pass(&mut self, cursor: &Cursor<'a>) {
        let (process, starts) = (cursor.process, cursor.calls.skimmed());
        self.uncounted.push(Uncounted { next: cursor.order(), process, starts });
    }

    /// The id of the cursor's call.
    #[inline(always)]
    pub fn next(&mut self, cursor: &Cursor) -> u64 {
        if !self.uncounted.is_empty() {
            self.count_up_to(cursor.order());
        }
        self.calls += 1;
        self.calls
    }

    fn count_up_to(&mut self, limit: (Time, usize)) {
        while let Some(mut first) = self.uncounted.peek_mut().filter(|first| first.next <= limit) {
            let (process, (_, rank), starts) = (first.process, first.next, first.starts.get());
            let order = |&start: &Ticks| (process.clock.time(start), rank);
            // A stream's own next call comes after all of them, which is the usual case.
            let count = match rank == limit.1 {
                true => starts.len(),
                false => starts.partition_point(|start| order(start) <= limit).max(1),
            };
            self.calls += count as u64;
            match starts.get(count).map(order) {
                Some(next) => {
                    first.next = next;
                    first.starts.skip(count);
                }
                None => drop(PeekMut::pop(first)),
            }
        }
    }
}

/// The order is reversed, so that the heap's maximum is the earliest.
impl Ord for Uncounted<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.next.cmp(&self.next)
    }
}

impl PartialOrd for Uncounted<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Uncounted<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.next == other.next
    }
}

impl Eq for Uncounted<'_> {}
