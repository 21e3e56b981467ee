//! Joins the commands of one device into the spans in which it was busy, and finds the gaps.

use model::Time;
use std::collections::BTreeMap;

/// The most spans that are kept open. A command that never ends would otherwise keep all later ones open.
const MAX_OPEN: usize = 1 << 19;

/// A time in which a device ran commands without a pause, with the first and the last of them.
struct Span<T> {
    end: Time,
    first: T,
    last: T,
}

/// The busy spans of a device. `T` describes a command, for reporting the commands around a gap.
pub struct Spans<T> {
    /// By start. Commands arrive out of order, so a span stays here while a later one could still extend it.
    open: BTreeMap<Time, Span<T>>,
    closed: Option<Span<T>>,
    /// The nanoseconds in the spans that are closed.
    pub busy: u64,
}

impl<T> Default for Spans<T> {
    fn default() -> Self {
        Self { open: BTreeMap::new(), closed: None, busy: 0 }
    }
}

impl<T: Clone> Spans<T> {
    pub fn insert(&mut self, start: Time, end: Time, command: T) {
        self.insert_all([start, end], command.clone(), command);
    }

    /// Inserts several commands that ran back to back, from `first` to `last`.
    pub fn insert_all(&mut self, [mut start, end]: [Time; 2], first: T, last: T) {
        let mut span = Span { end, first, last };
        while let Some((&other_start, _)) =
            self.open.range(..=span.end).next_back().filter(|(_, other)| other.end >= start)
        {
            let Some(other) = self.open.remove(&other_start) else { break };
            if other_start <= start {
                (start, span.first) = (other_start, other.first);
            }
            if other.end > span.end {
                (span.end, span.last) = (other.end, other.last);
            }
        }
        self.open.insert(start, span);
    }

    /// Closes the spans that end before `horizon`. Calls `gap` for each pause between them, with its
    /// start and the command before it, and its end and the command after it.
    pub fn close_before(&mut self, horizon: Time, mut gap: impl FnMut((Time, &T), (Time, &T))) {
        loop {
            let is_crowded = self.open.len() > MAX_OPEN;
            let Some(first) =
                self.open.first_entry().filter(|first| first.get().end < horizon || is_crowded)
            else {
                return;
            };
            let (start, span) = first.remove_entry();
            let idle_from = self.closed.as_ref().map_or(start, |closed| closed.end);
            self.busy = self.busy.saturating_add(span.end.since(start.max(idle_from)));
            if let Some(closed) = self.closed.as_ref().filter(|_| start > idle_from) {
                gap((idle_from, &closed.last), (start, &span.first));
            }
            if span.end >= idle_from {
                self.closed = Some(span);
            }
        }
    }
}
