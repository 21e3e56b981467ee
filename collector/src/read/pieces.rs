//! Puts the pieces of one stream in order, and unpacks them in runs of whole records.

use crate::format::frame::{self, Header, Piece, Unpacker};
use crate::format::{Ticks, wire};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

thread_local! {
    /// One for all streams: a trace may have thousands, and a decompressor is large.
    static UNPACKER: RefCell<(Unpacker, Vec<u8>)> = RefCell::default();
}

/// Where one piece is.
#[derive(Clone)]
pub(super) enum Part {
    Frame { header: Header, offset: u64 },
    Spooled { piece: Piece, records: Vec<u8> },
}

impl Part {
    pub fn piece(&self) -> &Piece {
        match self {
            Self::Frame { header, .. } => &header.piece,
            Self::Spooled { piece, .. } => piece,
        }
    }

    fn length(&self) -> usize {
        match self {
            Self::Frame { header, .. } => header.length as usize,
            Self::Spooled { records, .. } => records.len(),
        }
    }

    fn continues(&self) -> bool {
        self.piece().flags & frame::CONTINUES != 0
    }
}

/// The records of one thread at one depth of nesting, or the notes of one process.
#[derive(Clone)]
pub struct Stream {
    file: Rc<File>,
    /// The pieces before this one have been read, and are not missed.
    first: u32,
    parts: Vec<Part>,
}

/// A piece with those that continue it.
pub(super) struct Run {
    /// That of its first piece.
    pub sequence: u32,
    /// The time that its first record counts from.
    pub base: Ticks,
    /// Whether pieces are missing before it.
    pub follows_gap: bool,
    /// Why some or all of it is not in the buffer.
    pub fault: Option<&'static str>,
}

impl Stream {
    pub(super) fn new(file: Rc<File>) -> Self {
        Self { file, first: 0, parts: Vec::new() }
    }

    pub(super) fn add(&mut self, part: Part) {
        if part.piece().sequence >= self.first {
            self.parts.push(part);
        }
    }

    pub(super) fn forget_before(&mut self, sequence: u32) {
        self.first = sequence;
        self.parts.retain(|part| part.piece().sequence >= sequence);
    }

    /// A piece may be there twice, once cut short. The longer copy counts.
    pub(super) fn sort(&mut self) {
        self.parts.sort_by_key(|part| (part.piece().sequence, Reverse(part.length())));
        self.parts.dedup_by_key(|part| part.piece().sequence);
    }

    /// Whether it holds all that a frame with this header would.
    pub(super) fn has(&self, header: &Header) -> bool {
        let sequence = |part: &Part| part.piece().sequence;
        let found = self.parts.binary_search_by_key(&header.piece.sequence, sequence);
        found.is_ok_and(|index| self.parts[index].length() >= header.length as usize)
    }

    /// The position of a piece that would follow the last.
    pub(super) fn next_sequence(&self) -> u32 {
        self.parts.last().map_or(0, |part| part.piece().sequence.saturating_add(1))
    }

    /// The number of pieces that are missing before the last.
    pub(super) fn missing(&self) -> u64 {
        u64::from(self.next_sequence())
            .saturating_sub(u64::from(self.first) + self.parts.len() as u64)
    }

    /// The pieces that only a spool holds.
    pub(super) fn spooled(&self) -> impl Iterator<Item = (&Piece, &[u8])> {
        self.parts.iter().filter_map(|part| match part {
            Part::Spooled { piece, records } => Some((piece, &records[..])),
            Part::Frame { .. } => None,
        })
    }

    /// Its number within its process.
    pub fn id(&self) -> u32 {
        self.parts.first().map_or(0, |part| part.piece().stream)
    }

    /// The thread that recorded it.
    pub fn tid(&self) -> u32 {
        self.parts.first().map_or(0, |part| part.piece().tid)
    }

    /// A time before its first record.
    pub fn start(&self) -> Ticks {
        self.parts.first().map_or(Ticks(0), |part| part.piece().base)
    }

    /// The bytes of records in it.
    pub fn length(&self) -> u64 {
        self.parts.iter().map(|part| part.length() as u64).sum()
    }

    /// Replaces `buffer` with the run that starts at the part `next`, and advances that.
    pub(super) fn read_run(&self, next: &mut usize, buffer: &mut Vec<u8>) -> Option<Run> {
        let joins = |index: usize| {
            let expected = index.checked_sub(1).map_or(Some(self.first), |before| {
                self.parts[before].piece().sequence.checked_add(1)
            });
            expected == Some(self.parts[index].piece().sequence)
        };
        let (first, head) = (*next, self.parts.get(*next)?);
        *next += 1;
        while self.parts.get(*next).is_some_and(Part::continues) && joins(*next) {
            *next += 1;
        }
        let parts = &self.parts[first..*next];
        buffer.clear();
        buffer.shrink_to(1 << 20);
        let fault = if head.continues() {
            // The start of its record is gone, and the gap has been counted.
            None
        } else if parts.iter().map(Part::length).sum::<usize>() > wire::MAX_RECORD {
            // The records before the large one are in the first piece.
            self.unpack(head, buffer);
            Some("a record is larger than the reader's limit of 1 GiB")
        } else {
            let unpacked = parts.iter().try_for_each(|part| self.unpack(part, buffer));
            unpacked.is_none().then_some("a frame cannot be unpacked")
        };
        Some(Run {
            sequence: head.piece().sequence,
            base: head.piece().base,
            follows_gap: !joins(first),
            fault,
        })
    }

    fn unpack(&self, part: &Part, buffer: &mut Vec<u8>) -> Option<()> {
        match part {
            Part::Spooled { records, .. } => {
                buffer.extend_from_slice(records);
                Some(())
            }
            Part::Frame { header, offset } => UNPACKER.with_borrow_mut(|(unpacker, payload)| {
                payload.resize(header.stored_length as usize, 0);
                self.file.read_exact_at(payload, *offset).ok()?;
                // The file may have been rewritten since it was indexed.
                header.matches(payload).then(|| unpacker.unpack(header, payload, buffer))?
            }),
        }
    }
}
