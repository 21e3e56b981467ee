//! The hot path: one thread writes records into its own chunk, with no lock and no system call.

use super::channel::Job;
use super::{Quiet, Recorder, Stopped};
use crate::cpu;
use crate::format::aside::Aside;
use crate::format::frame::{self, Piece};
use crate::format::record::Tag;
use crate::format::{Ticks, wire};
use crate::spool::Chunk;
use std::ops::Range;
use std::sync::atomic::Ordering;

/// A record starts in a fresh chunk unless this much is left, so only a large one is ever split.
const ROOM_FOR_A_RECORD: usize = 512;

/// One stream of records. Its thread has joined the recorder.
///
/// Writing may need a fresh chunk. If the writer has given up by then, it unwinds with
/// [`Stopped`], which spares the hot path a check after every field.
pub struct Lane {
    recorder: &'static Recorder,
    chunk: Chunk,
    room: Range<*mut u8>,
    piece: Piece,
    calls: u32,
    last: Ticks,
}

/// A record that is being written. It counts once it is committed.
pub struct Record<'a> {
    lane: &'a mut Lane,
    room: Range<*mut u8>,
}

impl Lane {
    /// Starts a stream for the calling thread.
    pub fn open(recorder: &'static Recorder) -> Result<Self, Stopped> {
        let _quiet = Quiet::begin();
        let chunk = take_chunk(recorder)?;
        let piece = Piece {
            stream: recorder.next_stream.fetch_add(1, Ordering::Relaxed),
            // SAFETY: the call has no arguments.
            tid: unsafe { libc::syscall(libc::SYS_gettid) } as u32,
            base: recorder.clock.now(),
            ..Piece::default()
        };
        chunk.claim(&piece);
        let mut lane =
            Self { recorder, chunk, room: chunk.room(), piece, calls: 0, last: piece.base };
        let mut name = [0u8; 16];
        // SAFETY: the kernel writes at most 16 bytes.
        unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
        let name = name.into_iter().take_while(|&byte| byte != 0).collect();
        lane.tell(&Aside::ThreadName(name), piece.base);
        Ok(lane)
    }

    /// The time now, on the clock of this lane's records.
    #[inline(always)]
    pub fn now(&self) -> Ticks {
        self.recorder.clock.now()
    }

    /// Starts a record.
    #[inline(always)]
    pub fn begin(&mut self, tag: Tag) -> Record<'_> {
        if length(&self.room) < ROOM_FOR_A_RECORD {
            self.rotate(0);
        }
        if let Tag::Entry(_) = tag {
            self.calls += 1;
        }
        let mut record = Record { room: self.room.clone(), lane: self };
        record.uint(tag.number());
        record
    }

    /// The lane's stream, and the time of its last record.
    pub fn position(&self) -> (u32, Ticks) {
        (self.piece.stream, self.last)
    }

    /// Writes an aside.
    pub fn tell(&mut self, aside: &Aside, time: Ticks) {
        let (kind, body) = aside.encode();
        let mut record = self.begin(Tag::Aside);
        record.uint(kind);
        record.uint(body.len() as u64);
        record.bytes(&body);
        record.commit(time);
    }

    /// Ends the stream.
    pub fn close(self) {
        let _quiet = Quiet::begin();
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
        let _quiet = Quiet::begin();
        let fresh = take_chunk(self.recorder).unwrap_or_else(|stopped| unwind(stopped));
        self.piece =
            Piece { sequence: self.piece.sequence + 1, base: self.last, flags, ..self.piece };
        fresh.claim(&self.piece);
        self.recorder.channel.submit(Job::Chunk(self.chunk));
        (self.chunk, self.room, self.calls) = (fresh, fresh.room(), 0);
        if flags == frame::CONTINUES {
            // Leaving no room puts the next record in a chunk of its own, where a reader can start.
            self.room.end = self.room.start;
        }
    }

    /// Continues a record that is too large for its chunk. Returns the new room.
    #[cold]
    #[inline(never)]
    fn spill(&mut self, cursor: *mut u8) -> Range<*mut u8> {
        self.chunk.commit(cursor, self.calls);
        self.rotate(frame::CONTINUES);
        self.chunk.room()
    }

    /// After the recorder has closed there is no spool, so each record is written at once.
    #[cold]
    #[inline(never)]
    fn write_through(&mut self) {
        let _quiet = Quiet::begin();
        self.rotate(0);
        self.recorder.drain().unwrap_or_else(|stopped| unwind(stopped));
    }
}

impl Record<'_> {
    /// Adds a number.
    #[inline(always)]
    pub fn uint(&mut self, value: u64) {
        if length(&self.room) < wire::MAX_UINT {
            self.room = self.lane.spill(self.room.start);
        }
        // SAFETY: the room has that many bytes, and nobody reads past the last commit.
        let written = wire::put_uint(unsafe { &mut *self.room.start.cast() }, value);
        self.room.start = self.room.start.wrapping_add(written);
    }

    /// Adds bytes.
    pub fn bytes(&mut self, bytes: &[u8]) {
        // SAFETY: a slice is readable.
        unsafe { self.memory(bytes.as_ptr(), bytes.len()) }
    }

    /// Adds bytes that belong to the application.
    ///
    /// # Safety
    /// `from` is readable for `count` bytes.
    #[inline(always)]
    pub unsafe fn memory(&mut self, mut from: *const u8, mut count: usize) {
        loop {
            let step = count.min(length(&self.room));
            // SAFETY: `step` exceeds neither the source nor the room.
            unsafe { cpu::copy(from, self.room.start, step) };
            self.room.start = self.room.start.wrapping_add(step);
            if step == count {
                return;
            }
            (from, count) = (from.wrapping_add(step), count - step);
            self.room = self.lane.spill(self.room.start);
        }
    }

    /// The time now. An entry takes it last, so that copying arguments is not part of the call.
    #[inline(always)]
    pub fn now(&self) -> Ticks {
        self.lane.now()
    }

    /// Ends the record with its time, and makes it part of the trace.
    #[inline(always)]
    pub fn commit(mut self, time: Ticks) {
        self.uint(time.0.wrapping_sub(self.lane.last.0));
        let lane = self.lane;
        (lane.last, lane.room.start) = (time, self.room.start);
        lane.chunk.commit(self.room.start, lane.calls);
        // `Recorder::close` relies on the commit coming before this check.
        std::sync::atomic::compiler_fence(Ordering::SeqCst);
        if lane.recorder.is_closed() {
            lane.write_through();
        }
    }
}

#[inline(always)]
fn length(room: &Range<*mut u8>) -> usize {
    room.end.addr().saturating_sub(room.start.addr())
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
