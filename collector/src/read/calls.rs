//! Reads the calls of one stream, pairing each entry with its exit.

use super::call::{Call, Ending};
use super::pieces::Stream;
use crate::format::aside::Aside;
use crate::format::record::Tag;
use crate::format::signature::Signature;
use crate::format::{Ticks, wire};
use std::collections::VecDeque;

/// What comes next in a stream.
#[derive(Debug, PartialEq, Eq)]
pub enum Item {
    /// A call, which is in the value that was passed.
    Call,
    /// An aside, and its time.
    Aside(Ticks, Aside),
}

/// A position in a stream. Within one, calls never overlap: an entry that another entry follows
/// never returned.
pub struct Calls<'a> {
    stream: &'a Stream,
    table: &'a [Signature],
    next_part: usize,
    buffer: Vec<u8>,
    offset: usize,
    last: Ticks,
    /// Those that were passed on the way to an entry or an exit.
    asides: VecDeque<(Ticks, Aside)>,
    /// That of the entry which comes next.
    stack: Vec<u64>,
    /// Records are missing since the last entry.
    broken: bool,
    /// The last run ended in the middle of a record.
    cut_short: bool,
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
        Self {
            stream,
            table,
            next_part: 0,
            buffer: Vec::new(),
            offset: 0,
            last: Ticks(0),
            asides: VecDeque::new(),
            stack: Vec::new(),
            broken: false,
            cut_short: false,
            unpacked: 0,
            thread_name: Vec::new(),
            fault: None,
        }
    }

    /// Decodes the next item, into `call` if it is one. An aside within a call comes after it.
    pub fn read(&mut self, call: &mut Call) -> Option<Item> {
        loop {
            if let Some((time, aside)) = self.asides.pop_front() {
                return Some(Item::Aside(time, aside));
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
                // Its entry was lost.
                Tag::Exit(function) => _ = self.take(function, |s, input| call.take_exit(s, input)),
                Tag::Aside => _ = self.take_aside(),
            }
        }
        let mut next = self.peek();
        while next == Some(Tag::Aside) {
            self.take_aside();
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
        } else if self.peek() == Some(Tag::Aside) {
            call.digest = self.take_aside().filter(|_| !self.broken);
        }
        Some(Item::Call)
    }

    /// The tag of the next record.
    fn peek(&mut self) -> Option<Tag> {
        loop {
            while self.offset == self.buffer.len() {
                let run = self.stream.read_run(&mut self.next_part, &mut self.buffer)?;
                // A crash may cut the last record short, and a gap may cut any. Nothing else does.
                if std::mem::take(&mut self.cut_short) && !run.follows_gap {
                    self.fault = self.fault.or(Some("some records are malformed"));
                }
                self.fault = self.fault.or(run.fault);
                if run.follows_gap || run.fault.is_some() {
                    self.broken = true;
                    self.stack.clear();
                }
                (self.offset, self.last) = (0, run.base);
                self.unpacked += self.buffer.len() as u64;
            }
            match wire::take_uint(&mut &self.buffer[self.offset..]).map(Tag::of) {
                Some(tag) => return Some(tag),
                None => self.abandon_run(),
            }
        }
    }

    /// Returns its hash if it is a digest.
    fn take_aside(&mut self) -> Option<u64> {
        let mut aside = None;
        let time = self.take_record(|input| {
            let kind = wire::take_uint(input)?;
            let length = wire::take_uint(input)?;
            aside = Aside::decode(kind, wire::take_bytes(input, length)?);
            Some(())
        });
        match time.zip(aside) {
            Some((_, Aside::ThreadName(name))) => self.thread_name = name,
            Some((_, Aside::Stack(frames))) => self.stack = frames,
            Some((_, Aside::Digest(hash))) => return Some(hash),
            other => self.asides.extend(other),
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
        let mut input = &self.buffer[self.offset..];
        let delta = wire::take_uint(&mut input)
            .and_then(|_| body(&mut input))
            .and_then(|()| wire::take_uint(&mut input));
        let Some(delta) = delta else {
            self.abandon_run();
            return None;
        };
        self.offset = self.buffer.len() - input.len();
        self.last = Ticks(self.last.0.wrapping_add(delta));
        Some(self.last)
    }

    fn abandon_run(&mut self) {
        (self.offset, self.broken, self.cut_short) = (self.buffer.len(), true, true);
    }
}
