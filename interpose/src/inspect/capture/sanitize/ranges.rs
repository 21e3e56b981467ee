//! A set of bytes, as ranges.

use std::collections::BTreeMap;
use std::ops::Range;

/// Each range's end, by its start. No two ranges overlap or touch.
#[derive(Default)]
pub struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    pub fn contains(&self, range: &Range<u64>) -> bool {
        let holder = self.0.range(..=range.start).next_back();
        range.is_empty() || holder.is_some_and(|(_, &end)| end >= range.end)
    }

    pub fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        if start >= end {
            return;
        }
        while let Some((&other, &other_end)) = self.0.range(..=end).next_back()
            && other_end >= start
        {
            self.0.remove(&other);
            (start, end) = (start.min(other), end.max(other_end));
        }
        self.0.insert(start, end);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The parts that lie in `range`, in order.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self.0.range(..=range.start).next_back().map_or(0, |(&start, _)| start);
        let parts = self.0.range(first..range.end.max(first));
        let parts = parts.map(move |(&start, &end)| start.max(range.start)..end.min(range.end));
        parts.filter(|part| !part.is_empty())
    }
}
