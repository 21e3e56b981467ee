//! A chunk: the part of the spool that one thread fills at a time.

use crate::cpu;
use crate::format::frame::FrameInfo;
use crate::format::{ProcessId, Ticks};
use serde::Deserialize;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

/// The length of a chunk, with its header.
pub const LENGTH: usize = 64 << 10;

/// The bytes before a chunk's records.
pub const HEADER_LENGTH: usize = 64;

/// The most bytes of records in a chunk.
pub const ROOM: usize = LENGTH - HEADER_LENGTH;

/// The start of a chunk, in memory. [`Label`] is the same bytes, read from the file.
#[repr(C)]
struct Header {
    stream: AtomicU32,
    sequence: AtomicU32,
    tid: AtomicU32,
    flags: AtomicU32,
    base: AtomicU64,
    /// The bytes of records in the low half, and the calls among them in the high half.
    /// Zero marks a free chunk.
    progress: AtomicU64,
    /// Of the fields before `progress`.
    checksum: AtomicU32,
    /// The checksum of the records of a full chunk that stays in the spool; otherwise zero.
    seal: AtomicU32,
}

/// What a chunk holds at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Label {
    stream: u32,
    sequence: u32,
    tid: u32,
    flags: u32,
    base: Ticks,
    pub used: u32,
    pub calls: u32,
    checksum: u32,
    seal: u32,
}

impl Label {
    pub fn frame_info(&self, process: ProcessId, table: u32) -> FrameInfo {
        let Self { stream, sequence, tid, base, .. } = *self;
        FrameInfo { process, table, stream, sequence, tid, base, flags: self.flags as u16 }
    }

    /// Whether it is what its process wrote.
    pub fn is_intact(&self) -> bool {
        self.checksum == checksum([self.stream, self.sequence, self.tid, self.flags], self.base)
    }

    /// Whether the chunk was sealed with other records than these.
    pub fn contradicts(&self, records: &[u8]) -> bool {
        self.seal != 0 && self.seal != crc32fast::hash(records)
    }
}

fn checksum(fields: [u32; 4], base: Ticks) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(fields.map(u32::to_le_bytes).as_flattened());
    hasher.update(&base.0.to_le_bytes());
    hasher.finalize()
}

/// The calls in a chunk, in such a form that adding the cursor gives the header's `progress`.
#[derive(Clone, Copy)]
pub struct CallCount(u64);

impl CallCount {
    #[inline(always)]
    pub fn count_call(&mut self) {
        self.0 = self.0.wrapping_add(1 << 32);
    }
}

/// A chunk in memory. One thread at a time writes it; the writer may read what is committed.
#[derive(Clone, Copy)]
pub struct Chunk(*mut u8);

// SAFETY: the header is atomics, and records are published by a release store of `progress`.
unsafe impl Send for Chunk {}

impl Chunk {
    /// # Safety
    /// `start` is aligned to 8 and points to [`LENGTH`] zeroed bytes that stay mapped.
    pub unsafe fn new(start: *mut u8) -> Self {
        Self(start)
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: the memory is aligned and mapped, and any bytes are valid atomics.
        unsafe { &*self.0.cast() }
    }

    /// Where records go.
    #[inline(always)]
    pub fn room(&self) -> std::ops::Range<*mut u8> {
        self.0.wrapping_add(HEADER_LENGTH)..self.0.wrapping_add(LENGTH)
    }

    /// Says whose records follow. The first commit publishes it.
    pub fn claim(&self, frame_info: &FrameInfo) {
        let header = self.header();
        header.stream.store(frame_info.stream, Ordering::Relaxed);
        header.sequence.store(frame_info.sequence, Ordering::Relaxed);
        header.tid.store(frame_info.tid, Ordering::Relaxed);
        header.flags.store(frame_info.flags.into(), Ordering::Relaxed);
        header.base.store(frame_info.base.0, Ordering::Relaxed);
        let fields =
            [frame_info.stream, frame_info.sequence, frame_info.tid, frame_info.flags.into()];
        header.checksum.store(checksum(fields, frame_info.base), Ordering::Relaxed);
        header.seal.store(0, Ordering::Relaxed);
    }

    /// Adds the checksum of the records, to which its thread adds no more.
    pub fn seal(&self) {
        let seal = self.committed().map_or(0, |(_, records)| crc32fast::hash(records));
        self.header().seal.store(seal, Ordering::Relaxed);
    }

    /// Makes the records before `cursor` part of the trace, whatever happens next.
    #[inline(always)]
    pub fn commit(&self, cursor: *mut u8, call_count: CallCount) {
        self.header()
            .progress
            .store(call_count.0.wrapping_add(cursor.addr() as u64), Ordering::Release);
    }

    /// The count for a chunk without calls.
    pub fn call_count(&self) -> CallCount {
        CallCount((self.room().start.addr() as u64).wrapping_neg())
    }

    /// What has been committed, if anything. Only the writer frees a chunk, once it has been given
    /// it, so for the writer and for the owner the answer stays true while it is used.
    pub fn committed(&self) -> Option<(Label, &[u8])> {
        let header = self.header();
        let progress = header.progress.load(Ordering::Acquire);
        let label = Label {
            stream: header.stream.load(Ordering::Relaxed),
            sequence: header.sequence.load(Ordering::Relaxed),
            tid: header.tid.load(Ordering::Relaxed),
            flags: header.flags.load(Ordering::Relaxed),
            base: Ticks(header.base.load(Ordering::Relaxed)),
            used: (progress as u32).min(ROOM as u32),
            calls: (progress >> 32) as u32,
            checksum: header.checksum.load(Ordering::Relaxed),
            seal: header.seal.load(Ordering::Relaxed),
        };
        // SAFETY: the range lies in the chunk, and its owner only writes after it.
        let records = unsafe { std::slice::from_raw_parts(self.room().start, label.used as usize) };
        (label.used > 0).then_some((label, records))
    }

    /// Maps fresh memory at the chunk's address, unless something is there. It goes page by page,
    /// because a large page may be shared with a neighbour that has been replaced already.
    pub fn replace_with_scratch(&self) {
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let (rights, size) = (libc::PROT_READ | libc::PROT_WRITE, cpu::page_size());
        for page in (cpu::page_start(self.0.addr())..self.0.addr() + LENGTH).step_by(size) {
            // SAFETY: the flags forbid replacing a mapping.
            unsafe { libc::mmap(self.0.with_addr(page).cast(), size, rights, kind, -1, 0) };
        }
    }

    /// Marks the chunk as free.
    pub fn clear(&self) {
        self.header().progress.store(0, Ordering::Release);
    }

    /// The same, for one whose records the writer has read. Overwriting them takes their cache lines
    /// from the thread that filled them. On processors with several dies, that thread would
    /// otherwise wait for each line in turn, which doubles the cost of a call.
    ///
    /// # Safety
    /// No thread is writing to the chunk, and no slice from [`Self::committed`] is in use.
    pub unsafe fn wipe(&self) {
        let used = self.committed().map_or(0, |(_, records)| records.len());
        self.clear();
        // No reader of the spool may see the zeroes under the old label.
        std::sync::atomic::fence(Ordering::SeqCst);
        // SAFETY: the bytes lie in the chunk, which the caller says is not in use.
        unsafe { self.room().start.write_bytes(0, used) };
    }
}
