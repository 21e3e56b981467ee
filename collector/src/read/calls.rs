//! Reads the calls of one stream, pairing each entry with its exit.

use super::call::{Call, Ending};
use super::skim::Starts;
use super::stream::Stretch;
use super::stream::{Run, Stream};
use crate::format::annotation::Annotation;
use crate::format::record::Tag;
use crate::format::signature::Signature;
use crate::format::{Ticks, wire};
use std::collections::VecDeque;

/// What comes next in a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// A call, which is in the value that was passed.
    Call,
    /// Calls that were skimmed, which are in [`Calls::skimmed`]. The first and the last began at
    /// these times.
    Skimmed([Ticks; 2]),
    /// An annotation of this time, which is in [`Calls::annotation`].
    Annotation(Ticks),
}

/// Where to go on in a stream that has grown.
#[derive(Clone, Debug, Default)]
pub struct Bookmark {
    pub(super) sequence: u32,
    offset: usize,
    last: Ticks,
    stack: Vec<u64>,
    thread_name: Vec<u8>,
}

/// A position in a stream. Within one, calls never overlap: an entry that another entry follows
/// never returned.
pub struct Calls<'a> {
    runs: Box<dyn Iterator<Item = Run> + Send + 'a>,
    table: &'a [Signature],
    run: Run,
    offset: usize,
    last: Ticks,
    /// The position of the run's next stretch of skimmed calls, and where that begins.
    next_stretch: usize,
    stretch_offset: Option<usize>,
    /// The run's sequence, the offset and the time before the latest item.
    mark: (u32, usize, Ticks),
    /// The annotations that were read on the way to an entry or an exit, and are still to be returned.
    annotations: VecDeque<([Ticks; 2], Annotation)>,
    /// The stack of the next entry.
    stack: Vec<u64>,
    /// Records are missing since the last entry.
    broken: bool,
    /// The last run ended in the middle of a record.
    cut_short: bool,
    /// The annotation that was read last.
    pub annotation: Annotation,
    /// The time of the record before that one.
    pub before_annotation: Ticks,
    /// The bytes of records that were unpacked so far.
    pub unpacked: u64,
    /// The thread's name, once a call has been read.
    pub thread_name: Vec<u8>,
    /// What was wrong with records in frames that were intact.
    pub fault: Option<&'static str>,
}

impl<'a> Calls<'a> {
    /// Starts at the beginning.
    pub fn new(stream: &'a Stream, table: &'a [Signature]) -> Self {
        Self::of_runs(stream.runs(stream.frames()), table)
    }

    /// The same, for all the runs of a stream, wherever they were unpacked.
    pub fn of_runs(runs: impl Iterator<Item = Run> + Send + 'a, table: &'a [Signature]) -> Self {
        Self {
            runs: Box::new(runs),
            table,
            run: Run::default(),
            offset: 0,
            last: Ticks(0),
            next_stretch: 0,
            stretch_offset: None,
            mark: (0, 0, Ticks(0)),
            annotations: VecDeque::new(),
            stack: Vec::new(),
            broken: false,
            cut_short: false,
            annotation: Annotation::Digest(0),
            before_annotation: Ticks(0),
            unpacked: 0,
            thread_name: Vec::new(),
            fault: None,
        }
    }

    /// Moves to a bookmark. The stream has been cut to begin with its run.
    pub fn resume(&mut self, bookmark: &Bookmark) {
        self.load();
        if self.run.sequence == bookmark.sequence && bookmark.offset <= self.run.records.len() {
            (self.offset, self.last) = (bookmark.offset, bookmark.last);
            self.stack.clone_from(&bookmark.stack);
        }
        self.mark = (self.run.sequence, self.offset, self.last);
        self.thread_name.clone_from(&bookmark.thread_name);
    }

    /// The place before the call that was read last; without one, that at which reading ended.
    pub fn bookmark(&self, call: Option<&Call>) -> Bookmark {
        let (sequence, offset, last) = self.mark;
        let stack = call.map_or(&self.stack, |call| &call.stack).clone();
        Bookmark { sequence, offset, last, stack, thread_name: self.thread_name.clone() }
    }

    /// Whether the latest record was only partly there, as one is while it is being written.
    pub fn was_cut_short(&self) -> bool {
        self.cut_short
    }

    /// Whether records are missing since the last entry, or since the start if there was none.
    pub fn has_missed_records(&self) -> bool {
        self.broken
    }

    /// Decodes the next item, into `call` if it is one. An annotation within a call comes after it.
    #[inline(always)]
    pub fn read(&mut self, call: &mut Call) -> Option<Item> {
        self.read_plain_call(call).or_else(|| self.read_anything(call))
    }

    /// The calls that [`Item::Skimmed`] stood for.
    #[inline]
    pub fn skimmed(&self) -> Starts {
        let calls = self.run.stretches[self.next_stretch - 1].calls.clone();
        Starts { all: self.run.skimmed.clone(), calls }
    }

    fn find_stretch(&mut self, position: usize) {
        self.next_stretch = position;
        self.stretch_offset = self.run.stretches.get(position).map(|it| it.bytes.start);
    }

    #[inline]
    fn pass_stretch(&mut self) -> Item {
        let Stretch { bytes, calls, end } = &self.run.stretches[self.next_stretch];
        let starts = [calls.start, calls.end - 1].map(|call| self.run.skimmed[call]);
        (self.offset, self.last) = (bytes.end, *end);
        self.find_stretch(self.next_stretch + 1);
        Item::Skimmed(starts)
    }

    /// The rest of the run, unless something from before it is waiting, or it is to be passed over.
    #[inline(always)]
    fn plain_input(&self) -> Option<&[u8]> {
        let is_plain = self.annotations.is_empty() && self.stack.is_empty() && !self.cut_short;
        let is_plain = is_plain && !self.broken && self.stretch_offset != Some(self.offset);
        self.run.records.get(self.offset..).filter(|_| is_plain)
    }

    /// The usual case: an entry, its exit and the start of something other than a digest, side by
    /// side. Otherwise it consumes nothing.
    #[inline(always)]
    fn read_plain_call(&mut self, call: &mut Call) -> Option<Item> {
        let input = &mut self.plain_input()?;
        let Tag::Entry(function) = Tag::of(wire::take_uint(input)?) else { return None };
        let signature = self.table.get(function)?;
        call.take_entry(signature, input)?;
        let start = self.last.0.wrapping_add(wire::take_uint(input)?);
        if wire::take_uint(input)? != Tag::Exit(function).number() {
            return None;
        }
        call.take_exit(signature, input)?;
        let end = Ticks(start.wrapping_add(wire::take_uint(input)?));
        let rest = Annotation::rules_out_digest(input).then_some(input.len())?;

        (call.function, call.start, call.ending) = (function, Ticks(start), Ending::Returned(end));
        (call.is_last, call.digest) = (false, None);
        call.stack.clear();
        self.mark = (self.run.sequence, self.offset, self.last);
        (self.offset, self.last) = (self.run.records.len() - rest, end);
        Some(Item::Call)
    }

    #[inline(never)]
    fn read_anything(&mut self, call: &mut Call) -> Option<Item> {
        loop {
            if let Some(([before, time], annotation)) = self.annotations.pop_front() {
                (self.annotation, self.before_annotation) = (annotation, before);
                return Some(Item::Annotation(time));
            }
            if self.stretch_offset == Some(self.offset) {
                return Some(self.pass_stretch());
            }
            if !self.cut_short {
                self.mark = (self.run.sequence, self.offset, self.last);
            }
            match self.peek()? {
                Tag::Entry(function) => {
                    if let Some(start) = self.take(function, |s, input| call.take_entry(s, input)) {
                        (call.function, call.start, self.broken) = (function, start, false);
                        std::mem::swap(&mut call.stack, &mut self.stack);
                        self.stack.clear();
                        call.digest = None;
                        break;
                    }
                }
                Tag::Exit(function) => {
                    _ = self.take(function, |s, input| call.take_lone_exit(s, input))
                }
                Tag::Annotation => _ = self.take_annotation(),
            }
        }
        let mut next = self.peek();
        while next == Some(Tag::Annotation) {
            self.take_annotation();
            next = self.peek();
        }
        call.is_last = next.is_none();
        if next == Some(Tag::Exit(call.function)) && !self.broken {
            match self.take(call.function, |signature, input| call.take_exit(signature, input)) {
                Some(end) => call.ending = Ending::Returned(end),
                None => (call.status, call.result) = (None, None),
            }
        }
        if self.broken {
            call.ending = Ending::Lost;
        } else if self.peek() == Some(Tag::Annotation) {
            call.digest = self.take_annotation().filter(|_| !self.broken);
        }
        Some(Item::Call)
    }

    /// Moves to the next run.
    fn load(&mut self) -> Option<()> {
        let run = self.runs.next()?;
        // A crash may cut the last record short, and a gap may cut any. Nothing else does.
        if std::mem::take(&mut self.cut_short) && !run.follows_gap {
            self.fault = self.fault.or(Some("some records are malformed"));
        }
        self.fault = self.fault.or(run.fault);
        if run.follows_gap || run.fault.is_some() {
            self.broken = true;
            self.stack.clear();
        }
        (self.offset, self.last, self.run) = (0, run.base, run);
        self.find_stretch(0);
        self.unpacked += self.run.records.len() as u64;
        Some(())
    }

    /// The tag of the next record.
    fn peek(&mut self) -> Option<Tag> {
        loop {
            while self.offset == self.run.records.len() {
                self.load()?;
            }
            match wire::take_uint(&mut &self.run.records[self.offset..]).map(Tag::of) {
                Some(tag) => return Some(tag),
                None => self.abandon_run(),
            }
        }
    }

    /// Returns its hash if it is a digest.
    fn take_annotation(&mut self) -> Option<u64> {
        let (mut annotation, before) = (None, self.last);
        let time = self.take_record(|input| {
            let kind = wire::take_uint(input)?;
            let length = wire::take_uint(input)?;
            annotation = Annotation::decode(kind, wire::take_bytes(input, length)?);
            Some(())
        });
        match time.map(|time| [before, time]).zip(annotation) {
            Some((_, Annotation::ThreadName(name))) => self.thread_name = name,
            Some((_, Annotation::Stack(frames))) => self.stack = frames,
            Some((_, Annotation::Digest(hash))) => return Some(hash),
            other => self.annotations.extend(other),
        }
        None
    }

    fn take(
        &mut self,
        function: usize,
        body: impl FnOnce(&Signature, &mut &[u8]) -> Option<()>,
    ) -> Option<Ticks> {
        let signature = self.table.get(function);
        self.take_record(|input| body(signature?, input))
    }

    /// Consumes a record's tag, its body and its time.
    fn take_record(&mut self, body: impl FnOnce(&mut &[u8]) -> Option<()>) -> Option<Ticks> {
        let mut input = &self.run.records[self.offset..];
        let delta = wire::take_uint(&mut input)
            .and_then(|_| body(&mut input))
            .and_then(|()| wire::take_uint(&mut input));
        let Some(delta) = delta else {
            self.abandon_run();
            return None;
        };
        self.offset = self.run.records.len() - input.len();
        self.last = Ticks(self.last.0.wrapping_add(delta));
        Some(self.last)
    }

    fn abandon_run(&mut self) {
        (self.offset, self.broken, self.cut_short) = (self.run.records.len(), true, true);
    }
}
