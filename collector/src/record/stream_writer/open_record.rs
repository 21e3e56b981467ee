//! A record that is being written.
//!
//! It writes into a window of fixed length, at an offset. The compiler can bound that offset, and
//! so drops the checks for room from all but large records.

use super::{ROOM_FOR_A_RECORD as WINDOW, StreamWriter};
use crate::cpu;
use crate::format::{Ticks, wire};
use std::ops::Range;

/// Memory up to this length is copied in line.
const SHORT: usize = 32;

/// A record that is being written. It counts once it is committed.
pub struct Record<'a> {
    stream: &'a mut StreamWriter,
    /// From `used` to [`WINDOW`], the bytes after this are free room in the stream's chunk.
    window: *mut u8,
    used: usize,
}

impl<'a> Record<'a> {
    /// # Safety
    /// `start` is where the stream's next record goes, and has [`WINDOW`] bytes of room.
    #[inline(always)]
    pub(super) unsafe fn new(stream: &'a mut StreamWriter, start: *mut u8) -> Self {
        Self { stream, window: start, used: 0 }
    }

    #[inline(always)]
    fn cursor(&self) -> *mut u8 {
        self.window.wrapping_add(self.used)
    }

    /// Puts the window over the start of `room`, and no further than its end.
    #[inline(always)]
    fn move_to(&mut self, room: Range<*mut u8>) {
        self.used = WINDOW.saturating_sub(room.end.addr() - room.start.addr());
        self.window = room.start.wrapping_sub(self.used);
    }

    /// Adds a number.
    #[inline(always)]
    pub fn uint(&mut self, value: u64) {
        self.number(value, wire::put_uint);
    }

    /// Adds a number that is a handle or an address.
    #[inline(always)]
    pub fn address(&mut self, value: usize) {
        self.number(value as u64, wire::put_wide_uint);
    }

    #[inline(always)]
    fn number(&mut self, value: u64, put: impl FnOnce(&mut [u8; wire::MAX_UINT], u64) -> usize) {
        if self.used > WINDOW - wire::MAX_UINT {
            let room = self.stream.room_after(self.cursor(), wire::MAX_UINT);
            self.move_to(room);
        }
        // SAFETY: the window has that many bytes, and nobody reads past the last commit.
        self.used += put(unsafe { &mut *self.cursor().cast() }, value);
    }

    /// Adds an annotation's kind, length and body, straight after its tag. `encode` makes the body
    /// in place, because a copy of bytes that were just stored one by one stalls the processor.
    #[inline(always)]
    pub(super) fn short_annotation<const ROOM: usize>(
        &mut self,
        encode: impl for<'b> FnOnce(&'b mut [u8; ROOM]) -> (u64, &'b [u8]),
    ) {
        assert!(ROOM < 251 && self.used + 2 + ROOM <= WINDOW);
        // SAFETY: the window has that many bytes, as was just checked.
        let (head, room) =
            unsafe { (&mut *self.cursor().cast(), &mut *self.cursor().add(2).cast()) };
        let (kind, body) = encode(room);
        assert!(kind < 251 && body.len() <= ROOM);
        let head: &mut [u8; 2] = head;
        *head = [kind as u8, body.len() as u8];
        self.used += 2 + body.len();
    }

    /// Adds bytes.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        // SAFETY: a slice is readable.
        unsafe { self.memory(bytes.as_ptr(), bytes.len()) }
    }

    /// Adds bytes that belong to the application.
    ///
    /// # Safety
    /// `from` is readable for `count` bytes.
    #[inline(always)]
    pub unsafe fn memory(&mut self, from: *const u8, count: usize) {
        if count <= SHORT && self.used <= WINDOW - SHORT {
            // SAFETY: the source and the window both have that many bytes.
            unsafe { cpu::copy(from, self.cursor(), count) };
            self.used += count;
        } else {
            let cursor = self.cursor();
            // SAFETY: the caller vouches for the source, and the cursor is the end of this record.
            let room = unsafe { copy_across_chunks(self.stream, cursor, from, count) };
            self.move_to(room);
        }
    }

    /// The time now. An entry takes it last, so that copying arguments is not part of the call.
    #[inline(always)]
    pub fn now(&self) -> Ticks {
        self.stream.now()
    }

    /// Ends the record with its time, and makes it part of the trace.
    #[inline(always)]
    pub fn commit(mut self, time: Ticks) {
        let (_, last) = self.stream.position();
        self.number(time.0.wrapping_sub(last.0), wire::put_short_uint);
        self.stream.commit(self.cursor(), time);
    }
}

/// Returns the room after the copy.
///
/// # Safety
/// `from` is readable for `count` bytes, and `cursor` is the end of the stream's open record.
#[inline(never)]
unsafe fn copy_across_chunks(
    stream: &mut StreamWriter,
    mut cursor: *mut u8,
    mut from: *const u8,
    mut count: usize,
) -> Range<*mut u8> {
    loop {
        let room = stream.room_after(cursor, count.min(1));
        let step = count.min(room.end.addr() - room.start.addr());
        // SAFETY: `step` exceeds neither the source nor the room.
        unsafe { cpu::copy(from, room.start, step) };
        (cursor, from, count) =
            (room.start.wrapping_add(step), from.wrapping_add(step), count - step);
        if count == 0 {
            return cursor..room.end;
        }
    }
}
