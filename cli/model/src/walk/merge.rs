//! Merges the streams of all threads into one sequence, in the order in which calls began.

use super::read_ahead::{ReadAhead, Unpacking};
use super::skim::Skimming;
use crate::{Loss, Process, Time};
use collector::format::ProcessId;
use collector::format::capture::CallKey;
use collector::format::frame::FrameInfo;
use collector::read::{self, Bookmark, Calls, Item, ProcessStatus};
use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

/// The next call or annotation of one stream.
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

/// Where the streams of a growing trace begin, and how far they could be read.
pub struct Tail<'a> {
    pub bookmarks: &'a Bookmarks,
    /// A call to stop at even though it has returned, with its pid.
    pub hold: Option<(u32, CallKey)>,
    /// Each cursor that has come to an end, and whether it holds a call that is left for later.
    pub ends: Vec<(Box<Cursor<'a>>, bool)>,
}

pub type Bookmarks = HashMap<(ProcessId, u32), Bookmark>;

/// A stream that has not been opened.
struct Waiting<'a> {
    start: Time,
    process: &'a Arc<Process>,
    /// Its position among the process's streams.
    position: usize,
    head: FrameInfo,
}

/// A read position in all streams. A stream is opened only when the merge reaches its start, so thousands
/// of short threads cost no more memory than a few.
pub struct Merge<'a> {
    /// The latest first.
    waiting: Vec<Waiting<'a>>,
    open: BinaryHeap<Box<Cursor<'a>>>,
    has_yielded: bool,
    unpacking: Arc<Unpacking>,
    /// For a trace that still grows.
    pub tail: Option<Tail<'a>>,
    /// The bytes of records that have been read, and their total.
    pub progress: (u64, u64),
    /// What turned out to be unreadable.
    pub losses: Vec<Loss>,
}

impl<'a> Merge<'a> {
    pub fn new(processes: &'a [Arc<Process>], skimming: Option<Skimming>) -> Self {
        let streams_of = |process: &'a Arc<Process>| {
            let streams = process.recording.streams.iter().enumerate();
            streams.filter(|(_, stream)| stream.length() > 0).filter_map(|(position, stream)| {
                let head =
                    Some(stream.head()).filter(|it| !process.recording.holds_pieces(it.stream))?;
                Some(Waiting { start: process.clock.time(head.base), process, position, head })
            })
        };
        let mut waiting: Vec<_> = processes.iter().flat_map(streams_of).collect();
        waiting.sort_by_key(|stream| stream.start);
        waiting.reverse();
        let total =
            waiting.iter().map(|it| it.process.recording.streams[it.position].length()).sum();
        Self {
            waiting,
            open: BinaryHeap::new(),
            has_yielded: false,
            unpacking: Arc::new(Unpacking::new(skimming)),
            tail: None,
            progress: (0, total),
            losses: Vec::new(),
        }
    }

    /// The cursor that holds the next call.
    #[inline(always)]
    pub fn advance(&mut self) -> Option<&Cursor<'a>> {
        if std::mem::replace(&mut self.has_yielded, true)
            && let Some(mut first) = self.open.peek_mut()
            && let Some(holds) =
                first.step(&mut self.progress.0, &mut self.losses, self.tail.as_ref())
        {
            let ended = PeekMut::pop(first);
            if let Some(tail) = &mut self.tail {
                tail.ends.push((ended, holds));
            }
        }
        if !self.waiting.is_empty() {
            self.open_what_is_due();
        }
        self.open.peek().map(AsRef::as_ref)
    }

    #[inline(never)]
    fn open_what_is_due(&mut self) {
        while let Some(Waiting { start, process, position, head }) =
            (self.waiting).pop_if(|it| self.open.peek().is_none_or(|first| it.start <= first.start))
        {
            let runs = ReadAhead::new(&self.unpacking, process, position);
            let mut cursor = Box::new(Cursor {
                process,
                tid: head.tid,
                stream: head.stream,
                item: Item::Call,
                start,
                call: read::Call::default(),
                calls: Calls::of_runs(runs, &process.recording.table),
                rank: usize::MAX - self.waiting.len(),
            });

            let place = (process.recording.id, cursor.stream);
            let bookmark = self.tail.as_ref().and_then(|tail| tail.bookmarks.get(&place));
            bookmark.inspect(|it| cursor.calls.resume(it));
            let ended = cursor.step(&mut self.progress.0, &mut self.losses, self.tail.as_ref());
            match (ended, &mut self.tail) {
                (None, _) => self.open.push(cursor),
                (Some(holds), Some(tail)) => tail.ends.push((cursor, holds)),
                (Some(_), None) => {}
            }
        }
    }
}

impl Cursor<'_> {
    /// Its place in the order of all items.
    #[inline(always)]
    pub fn order(&self) -> (Time, usize) {
        (self.start, self.rank)
    }

    /// Reads the next item. At the end of the stream, returns whether a call is held for later.
    #[inline(always)]
    fn step(
        &mut self,
        bytes_read: &mut u64,
        losses: &mut Vec<Loss>,
        tail: Option<&Tail>,
    ) -> Option<bool> {
        if let Item::Skimmed([_, last]) = self.item {
            self.start = self.start.max(self.process.clock.time(last));
        }
        let found = self.calls.read(&mut self.call);
        *bytes_read += std::mem::take(&mut self.calls.unpacked);
        if self.calls.fault.is_some() {
            self.report_fault(losses);
        }
        let Some(item) = found else { return Some(false) };
        self.item = item;
        // A thread that moves between cores may read the counter a few ticks backwards.
        let ticks = match item {
            Item::Call => self.call.start,
            Item::Skimmed([ticks, _]) | Item::Annotation(ticks) => ticks,
        };
        self.start = self.start.max(self.process.clock.time(ticks));
        let hold = tail.filter(|_| self.item == Item::Call)?.hold;
        let is_open = self.process.recording.status == ProcessStatus::Running
            && (self.call.is_last || self.calls.was_cut_short());
        let key = CallKey { entry: self.call.start, stream: self.stream };
        (is_open || hold == Some((self.process.pid, key))).then_some(true)
    }

    #[cold]
    fn report_fault(&mut self, losses: &mut Vec<Loss>) {
        let loss = self.calls.fault.take().map(|fault| Loss::of(self.process.pid, fault));
        losses.extend(loss.filter(|loss| !losses.contains(loss)));
    }
}

/// The order is reversed, so that the heap's maximum is the earliest cursor.
impl Ord for Cursor<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.order().cmp(&self.order())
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
