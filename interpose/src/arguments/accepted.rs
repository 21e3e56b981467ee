//! Remembers which calls that set a kernel's argument the driver has accepted. It will read the
//! value when the same call comes again, so the tracer may too, without a system call to check the
//! pointer. These are the only frequent calls whose pointers often lead to another thread's heap or to
//! static data. Pointers into the main heap are left out: their check is cheaper than this table's cache miss.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SLOT_BITS: u32 = 14;

static ACCEPTED: [AtomicUsize; 1 << SLOT_BITS] = [const { AtomicUsize::new(0) }; _];

/// Counts the releases of the kernels with each hash, because a handle may then be another kernel's.
static RELEASES: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; _];

#[inline(always)]
fn mix(hash: usize, word: usize) -> usize {
    (hash.rotate_left(26) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[inline(always)]
fn releases(kernel: usize) -> &'static AtomicUsize {
    &RELEASES[mix(0, kernel) >> (usize::BITS - 8)]
}

/// A call, by all that decides whether the driver reads its value.
pub struct Key(usize);

impl Key {
    #[inline(always)]
    pub fn of(kernel: usize, index: usize, size: usize) -> Self {
        Self([kernel, index, size, releases(kernel).load(Relaxed)].into_iter().fold(1, mix) | 1)
    }

    #[inline(always)]
    fn slot(&self) -> &'static AtomicUsize {
        &ACCEPTED[self.0 >> (usize::BITS - SLOT_BITS)]
    }

    #[inline(always)]
    pub fn was_accepted(&self) -> bool {
        self.slot().load(Relaxed) == self.0
    }

    /// Writes only if the slot changes, so that threads can share the cache line.
    #[inline(always)]
    pub fn accept(&self) {
        if !self.was_accepted() {
            self.slot().store(self.0, Relaxed);
        }
    }
}

pub fn forget(kernel: usize) {
    releases(kernel).fetch_add(1, Relaxed);
}
