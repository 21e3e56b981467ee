//! Puts the frames of one stream in order, and unpacks them in runs of whole records.

use super::input::Input;
use crate::format::frame::{self, FrameInfo, Header, Unpacker};
use crate::format::{Ticks, wire};
use crate::spool::Spooled;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

thread_local! {
    /// One for all streams: a trace may have thousands, and a decompressor is large.
    static UNPACKER: RefCell<(Unpacker, Vec<u8>)> = RefCell::default();
}

/// Where one frame is. There is one for every few thousand calls, so it holds only what ordering
/// needs, and the frame's header is read again with its payload.
#[derive(Clone, Copy)]
struct Part {
    /// The offset of its frame's payload, or its position among the spooled frames.
    place: u64,
    is_spooled: bool,
    continues: bool,
    sequence: u32,
    length: u32,
}

/// The records of one thread at one depth of nesting, or the metadata records of one process.
#[derive(Clone)]
pub struct Stream {
    input: Arc<Input>,
    /// The frames before this one have been read already, and do not count as missing.
    first: u32,
    parts: Vec<Part>,
    spooled: Vec<Spooled>,
}

/// A frame with those that continue it, unpacked.
#[derive(Default)]
pub struct Run {
    pub(super) records: Vec<u8>,
    /// The sequence number of its first frame.
    pub(super) sequence: u32,
    /// The time that its first record counts from.
    pub(super) base: Ticks,
    /// Whether frames are missing before it.
    pub(super) follows_gap: bool,
    /// Why some or all of it is not in `records`.
    pub(super) fault: Option<&'static str>,
    /// The calls that its reader is to pass over.
    pub(super) stretches: Vec<Stretch>,
    /// When each of those calls began.
    pub(super) skimmed: Arc<[Ticks]>,
}

/// Skimmed calls that follow one another in a run.
pub(super) struct Stretch {
    /// Where their records lie.
    pub bytes: Range<usize>,
    /// Their positions among the run's skimmed calls.
    pub calls: Range<usize>,
    /// When the last one returned.
    pub end: Ticks,
}

impl Stream {
    pub(super) fn new(input: Arc<Input>) -> Self {
        Self { input, first: 0, parts: Vec::new(), spooled: Vec::new() }
    }

    pub(super) fn add_frame(&mut self, header: &Header, offset: u64) {
        self.add(&header.frame_info, offset, false, header.length);
    }

    pub(super) fn add_spooled(&mut self, chunk: Spooled) {
        self.add(&chunk.frame_info, self.spooled.len() as u64, true, chunk.records.len() as u32);
        self.spooled.push(chunk);
    }

    fn add(&mut self, frame_info: &FrameInfo, place: u64, is_spooled: bool, length: u32) {
        let (sequence, continues) = (frame_info.sequence, frame_info.flags & frame::CONTINUES != 0);
        if sequence >= self.first {
            self.parts.push(Part { place, is_spooled, continues, sequence, length });
        }
    }

    pub(super) fn forget_before(&mut self, sequence: u32) {
        self.first = sequence;
        self.parts.retain(|part| part.sequence >= sequence);
    }

    /// A frame may be there twice, once cut short. The longer copy counts.
    pub(super) fn sort(&mut self) {
        self.parts.sort_unstable_by_key(|part| {
            (part.sequence, Reverse(part.length), part.is_spooled, part.place)
        });
        self.parts.dedup_by_key(|part| part.sequence);
    }

    /// Whether it holds all that a frame with this header would.
    pub(super) fn has(&self, header: &Header) -> bool {
        let found =
            self.parts.binary_search_by_key(&header.frame_info.sequence, |part| part.sequence);
        found.is_ok_and(|index| self.parts[index].length >= header.length)
    }

    /// Which of its parts a frame is.
    pub(super) fn position_of(&self, sequence: u32) -> Option<usize> {
        self.parts.binary_search_by_key(&sequence, |part| part.sequence).ok()
    }

    /// The position of a frame that would follow the last.
    pub(super) fn next_sequence(&self) -> u32 {
        self.parts.last().map_or(self.first, |part| part.sequence.saturating_add(1))
    }

    /// The number of frames that are missing before the last.
    pub(super) fn missing(&self) -> u64 {
        u64::from(self.next_sequence())
            .saturating_sub(u64::from(self.first) + self.parts.len() as u64)
    }

    /// The frames that only a spool holds.
    pub(super) fn spooled(&self) -> impl Iterator<Item = &Spooled> {
        let parts = self.parts.iter().filter(|part| part.is_spooled);
        parts.map(|part| &self.spooled[part.place as usize])
    }

    /// Its first frame, which tells its number, its thread, and a time before its first record.
    pub fn head(&self) -> FrameInfo {
        self.parts.first().and_then(|part| self.frame_info(part)).unwrap_or_default()
    }

    fn frame_info(&self, part: &Part) -> Option<FrameInfo> {
        match part.is_spooled {
            true => Some(self.spooled[part.place as usize].frame_info),
            false => Some(header(&*self.input.file().ok()?, part)?.frame_info),
        }
    }

    /// The bytes of records in it.
    pub fn length(&self) -> u64 {
        self.parts.iter().map(|part| u64::from(part.length)).sum()
    }

    /// The positions of all its frames.
    pub fn frames(&self) -> Range<usize> {
        0..self.parts.len()
    }

    /// Whether the frame at this position directly follows the one before.
    fn joins(&self, position: usize) -> bool {
        let expected = position
            .checked_sub(1)
            .map_or(Some(self.first), |before| self.parts[before].sequence.checked_add(1));
        expected == Some(self.parts[position].sequence)
    }

    /// The frames from `first` on that make whole runs, until they have `bytes` of records. Also
    /// returns how many they have.
    pub fn whole_runs(&self, first: usize, bytes: usize) -> (Range<usize>, usize) {
        let (mut end, mut length) = (first, 0);
        while let Some(part) = self.parts.get(end)
            && (end == first || length < bytes || (part.continues && self.joins(end)))
        {
            (end, length) = (end + 1, length + part.length as usize);
        }
        (first..end, length)
    }

    /// Unpacks the runs that begin in these frames.
    pub fn runs(&self, mut frames: Range<usize>) -> impl Iterator<Item = Run> + Send {
        std::iter::from_fn(move || {
            let (run, length) = self.whole_runs(frames.next()?, 0);
            frames.start = run.end;
            Some(self.read_run(run, length))
        })
    }

    fn read_run(&self, frames: Range<usize>, length: usize) -> Run {
        let (head, follows_gap) = (&self.parts[frames.start], !self.joins(frames.start));
        let mut run = Run { sequence: head.sequence, follows_gap, ..Run::default() };
        if head.continues {
            // The start of its record is gone, and the gap has been counted.
            run.base = self.frame_info(head).unwrap_or_default().base;
        } else if length > wire::MAX_RECORD {
            // The records before the large one are in the first frame.
            self.unpack(head, &mut run);
            run.fault = Some("a record is larger than the reader's limit of 1 GiB");
        } else if self.parts[frames].iter().try_for_each(|it| self.unpack(it, &mut run)).is_none() {
            run.fault = Some("a frame cannot be unpacked");
        }
        run
    }

    fn unpack(&self, part: &Part, run: &mut Run) -> Option<()> {
        let mut begin = |frame_info: &FrameInfo| {
            if frame_info.sequence == run.sequence {
                run.base = frame_info.base;
            }
        };
        if part.is_spooled {
            let chunk = &self.spooled[part.place as usize];
            begin(&chunk.frame_info);
            run.records.extend_from_slice(&chunk.records);
            return Some(());
        }
        let file = self.input.file().ok()?;
        let header = header(&file, part)?;
        begin(&header.frame_info);
        UNPACKER.with_borrow_mut(|(unpacker, payload)| {
            payload.resize(header.stored_length as usize, 0);
            file.read_exact_at(payload, part.place).ok()?;
            header.matches(payload).then(|| unpacker.unpack(&header, payload, &mut run.records))?
        })
    }
}

/// None if the file has been rewritten since it was indexed.
fn header(file: &File, part: &Part) -> Option<Header> {
    let mut bytes = [0; frame::HEADER_LENGTH];
    file.read_exact_at(&mut bytes, part.place - frame::HEADER_LENGTH as u64).ok()?;
    let header = Header::parse(&bytes)?;
    (header.frame_info.sequence == part.sequence && header.length == part.length).then_some(header)
}
