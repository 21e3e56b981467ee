//! The hot path: one thread writes records into its own chunk, with no lock and no system call.

mod open_record;

pub use open_record::Record;

use super::channel::Job;
use super::{Clock, Recorder, SignalGuard, Stopped};
use crate::cpu;
use crate::format::Ticks;
use crate::format::annotation::{Annotation, CommandEnd, PIECE};
use crate::format::contents::Hash;
use crate::format::frame::{self, FrameInfo};
use crate::format::record::Tag;
use crate::spool::{CallCount, Chunk};
use std::ops::Range;
use std::sync::atomic::Ordering;

/// A record starts in a fresh chunk unless this much is left, so only a large one is ever split.
const ROOM_FOR_A_RECORD: usize = 512;

/// The writer's core read a chunk last, so each of its cache lines is fetched this many bytes early.
/// Otherwise the driver's next atomic instruction would wait for the record's stores.
const PREFETCH_DISTANCE: usize = 384;

/// One stream of records. Its thread has joined the recorder.
///
/// Writing may need a fresh chunk. If the writer has given up by then, it unwinds with
/// [`Stopped`], which spares the hot path a check after every field.
pub struct StreamWriter {
    recorder: &'static Recorder,
    clock: Clock,
    chunk: Chunk,
    room: Range<*mut u8>,
    frame_info: FrameInfo,
    call_count: CallCount,
    last: Ticks,
}

impl StreamWriter {
    /// Starts a stream for the calling thread.
    pub fn open(recorder: &'static Recorder) -> Result<Self, Stopped> {
        let _signals = SignalGuard::begin();
        let chunk = take_chunk(recorder)?;
        let frame_info = FrameInfo {
            stream: recorder.next_stream.fetch_add(1, Ordering::Relaxed),
            // SAFETY: the call has no arguments.
            tid: unsafe { libc::syscall(libc::SYS_gettid) } as u32,
            base: recorder.clock.now(),
            ..FrameInfo::default()
        };
        chunk.claim(&frame_info);
        let (clock, room, call_count) = (recorder.clock, chunk.room(), chunk.call_count());
        let mut stream =
            Self { recorder, clock, chunk, room, frame_info, call_count, last: frame_info.base };
        let mut name = [0u8; 16];
        // SAFETY: the kernel writes at most 16 bytes.
        unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
        let name = name.into_iter().take_while(|&byte| byte != 0).collect();
        stream.annotate(&Annotation::ThreadName(name), frame_info.base);
        Ok(stream)
    }

    /// The time now, on the clock of this stream's records. A stream and a time identify a call, so
    /// it is later than the last record even if a slow clock has not moved since.
    #[inline(always)]
    pub fn now(&self) -> Ticks {
        self.clock.now_after(self.last)
    }

    #[inline(always)]
    fn make_room(&mut self) {
        if self.room.start.wrapping_add(ROOM_FOR_A_RECORD) > self.room.end {
            self.rotate(0);
        }
    }

    /// Starts a record.
    #[inline(always)]
    pub fn begin(&mut self, tag: Tag) -> Record<'_> {
        self.make_room();
        if let Tag::Entry(_) = tag {
            self.call_count.count_call();
            cpu::prefetch_for_writing(self.room.start.wrapping_add(PREFETCH_DISTANCE));
        }
        let start = self.room.start;
        // SAFETY: the chunk has that much room, and only this stream writes there.
        let mut record = unsafe { Record::new(self, start) };
        record.uint(tag.number());
        record
    }

    /// Makes the record that ends at `cursor` part of the trace.
    #[inline(always)]
    fn commit(&mut self, cursor: *mut u8, time: Ticks) {
        (self.last, self.room.start) = (time, cursor);
        self.chunk.commit(cursor, self.call_count);
        if self.recorder.is_closed() {
            self.write_through();
        }
    }

    /// The stream's number, and the time of its last record.
    #[inline(always)]
    pub fn position(&self) -> (u32, Ticks) {
        (self.frame_info.stream, self.last)
    }

    /// Writes an annotation.
    pub fn annotate(&mut self, annotation: &Annotation, time: Ticks) {
        let (kind, body) = annotation.encode();
        let mut record = self.begin(Tag::Annotation);
        record.uint(kind);
        record.uint(body.len() as u64);
        record.bytes(&body);
        record.commit(time);
    }

    /// Writes what became of a command.
    #[inline]
    pub fn annotate_end(&mut self, end: &CommandEnd, time: Ticks) {
        let mut record = self.begin(Tag::Annotation);
        record.short_annotation(|room| end.encode(room));
        record.commit(time);
    }

    /// Writes a stack of one frame. It belongs to the next entry, so it needs no time of its own.
    #[inline]
    pub fn annotate_frame(&mut self, frame: u64) {
        let time = self.last;
        let mut record = self.begin(Tag::Annotation);
        record.short_annotation(|room| Annotation::encode_frame(frame, room));
        record.commit(time);
    }

    /// Writes a piece of a captured content, and returns the frame in which it begins.
    pub fn annotate_piece(&mut self, hash: Hash, bytes: &[u8]) -> u32 {
        self.make_room();
        let (frame, now) = (self.frame_info.sequence, self.now());
        let mut record = self.begin(Tag::Annotation);
        record.uint(PIECE);
        record.uint((hash.0.len() + bytes.len()) as u64);
        record.bytes(&hash.0);
        record.bytes(bytes);
        record.commit(now);
        frame
    }

    /// Ends the stream.
    pub fn close(self) {
        let _signals = SignalGuard::begin();
        self.recorder.channel.submit(Job::Chunk(self.chunk));
    }

    /// Puts scratch memory where the chunk was, in a forked child that has lost it.
    pub fn orphan(&self) {
        self.chunk.replace_with_scratch();
    }

    /// Hands the chunk to the writer and takes another, waiting for one if need be.
    #[cold]
    #[inline(never)]
    fn rotate(&mut self, flags: u16) {
        let _signals = SignalGuard::begin();
        let fresh = take_chunk(self.recorder).unwrap_or_else(|stopped| unwind(stopped));
        self.frame_info = FrameInfo {
            sequence: self.frame_info.sequence + 1,
            base: self.last,
            flags,
            ..self.frame_info
        };
        fresh.claim(&self.frame_info);
        self.recorder.hand_over(self.chunk);
        (self.chunk, self.room, self.call_count) = (fresh, fresh.room(), fresh.call_count());
        if flags == frame::CONTINUES {
            // Leaving no room puts the next record in a chunk of its own, where a reader can start.
            self.room.end = self.room.start;
        }
    }

    /// The room after `cursor` for a record that has begun, in a further chunk if this one does not
    /// have `bytes` left.
    #[cold]
    #[inline(never)]
    fn room_after(&mut self, cursor: *mut u8, bytes: usize) -> Range<*mut u8> {
        if cursor.wrapping_add(bytes) <= self.chunk.room().end {
            return cursor..self.chunk.room().end;
        }
        self.chunk.commit(cursor, self.call_count);
        self.rotate(frame::CONTINUES);
        self.chunk.room()
    }

    /// After the recorder has closed there is no spool, so each record is written at once.
    #[cold]
    #[inline(never)]
    fn write_through(&mut self) {
        let _signals = SignalGuard::begin();
        self.rotate(0);
        self.recorder.drain().unwrap_or_else(|stopped| unwind(stopped));
    }
}

fn take_chunk(recorder: &Recorder) -> Result<Chunk, Stopped> {
    if !recorder.began_here() {
        return Err(Stopped);
    }
    let chunk = recorder.channel.take_chunk();
    recorder.pass_on_complaints();
    chunk.ok_or(Stopped)
}

fn unwind(stopped: Stopped) -> ! {
    std::panic::resume_unwind(Box::new(stopped))
}
