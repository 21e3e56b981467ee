//! Knows the main heap, which reaches up to the program break. `malloc` unmaps memory there only by
//! lowering the break.

use super::pages::{self, PAGE};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static START: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The break when it was last noted.
static LIKELY_END: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
fn program_break() -> usize {
    // SAFETY: with no increment, the call only reads the break that glibc has noted.
    unsafe { libc::sbrk(0) }.addr()
}

/// Takes the current break for the heap's start. Until then, pointers into the heap are checked with a
/// system call.
pub fn note_start() {
    START.store(program_break(), Relaxed);
}

/// Moves the start down to that of the heap's mapping. Other libraries' constructors run before this
/// library's, and `malloc` goes on reusing the blocks that they have freed.
pub fn extend_over(mapping: Range<usize>) {
    if mapping.contains(&START.load(Relaxed).wrapping_sub(1)) {
        START.fetch_min(mapping.start, Relaxed);
    }
}

pub(super) fn note_end() {
    LIKELY_END.store(program_break(), Relaxed);
}

/// A guess that needs no call of libc, for choices that affect only speed.
#[inline(always)]
pub fn probably_holds(address: usize) -> bool {
    (START.load(Relaxed)..LIKELY_END.load(Relaxed)).contains(&address)
}

/// Whether the bytes lie in the heap, in one or two pages that have been readable. A page that the
/// application has since protected is not noticed.
#[inline(never)]
pub(super) fn holds(address: usize, length: usize) -> bool {
    address >= START.load(Relaxed)
        && length <= PAGE
        && length <= program_break().saturating_sub(address)
        && pages::was_readable(address / PAGE)
        && pages::was_readable((address + length.saturating_sub(1)) / PAGE)
}
