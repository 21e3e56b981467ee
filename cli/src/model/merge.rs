//! Merges the streams of all threads into one sequence, in the order in which calls began.

use super::{Loss, Process, Time, Trace};
use collector::read::{self, Calls, Item, Stream};
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// The next call or aside of one stream.
pub struct Cursor<'a> {
    pub process: &'a Process,
    pub tid: u32,
    pub stream: u32,
    pub start: Time,
    pub item: Item,
    /// Where `item` is a call.
    pub call: read::Call,
    pub calls: Calls<'a>,
    /// Breaks ties, so that the order is the same every time.
    rank: usize,
}

/// A position in all streams. A stream is opened only when its time comes, so thousands of short
/// threads cost no more memory than a few.
pub struct Merge<'a> {
    /// The latest first.
    waiting: Vec<(Time, &'a Process, &'a Stream)>,
    open: BinaryHeap<Box<Cursor<'a>>>,
    has_yielded: bool,
    /// The bytes of records that were read, and that there are.
    pub progress: (u64, u64),
    /// What turned out to be unreadable.
    pub losses: Vec<Loss>,
}

impl<'a> Merge<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let streams_of = |process: &'a Process| {
            let streams = process.recording.streams.iter();
            streams.map(move |stream| (process.clock.time(stream.start()), process, stream))
        };
        let mut waiting: Vec<_> = trace.processes.iter().flat_map(streams_of).collect();
        waiting.sort_by_key(|(start, ..)| *start);
        waiting.reverse();
        let total = waiting.iter().map(|(.., stream)| stream.length()).sum();
        Self {
            waiting,
            open: BinaryHeap::new(),
            has_yielded: false,
            progress: (0, total),
            losses: Vec::new(),
        }
    }

    /// The cursor that holds the next call.
    pub fn advance(&mut self) -> Option<&Cursor<'a>> {
        if std::mem::replace(&mut self.has_yielded, true)
            && let Some(mut first) = self.open.peek_mut()
            && !first.step(&mut self.progress.0, &mut self.losses)
        {
            PeekMut::pop(first);
        }
        while let Some((start, process, stream)) = (self.waiting)
            .pop_if(|(start, ..)| self.open.peek().is_none_or(|first| *start <= first.start))
        {
            let mut cursor = Box::new(Cursor {
                process,
                tid: stream.tid(),
                stream: stream.id(),
                item: Item::Call,
                start,
                call: read::Call::default(),
                calls: Calls::new(stream, &process.recording.table),
                rank: usize::MAX - self.waiting.len(),
            });
            if cursor.step(&mut self.progress.0, &mut self.losses) {
                self.open.push(cursor);
            }
        }
        self.open.peek().map(AsRef::as_ref)
    }
}

impl Cursor<'_> {
    /// False at the end of the stream.
    fn step(&mut self, bytes_read: &mut u64, losses: &mut Vec<Loss>) -> bool {
        let found = self.calls.read(&mut self.call);
        *bytes_read += std::mem::take(&mut self.calls.unpacked);
        if let Some(fault) = self.calls.fault.take() {
            let loss = Loss::of(self.process.pid, fault);
            if !losses.contains(&loss) {
                losses.push(loss);
            }
        }
        let Some(item) = found else { return false };
        // A thread that moves between cores may read the counter a few ticks backwards.
        let ticks = if let Item::Aside(ticks, _) = item { ticks } else { self.call.start };
        (self.start, self.item) = (self.start.max(self.process.clock.time(ticks)), item);
        true
    }
}

/// The heap's greatest is the earliest.
impl Ord for Cursor<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (other.start, other.rank).cmp(&(self.start, self.rank))
    }
}

impl PartialOrd for Cursor<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for Cursor<'_> {}
