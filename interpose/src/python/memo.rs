//! Remembers a thread's last line, with all the memory that it was worked out from.
//!
//! A native library may make a million calls from one line of Python. Addresses alone cannot show that
//! the line is the same, because Python reuses those of frames, code objects and strings. But if every
//! input has the same value, so has the result. Checking that decodes nothing, and its loads do not
//! depend on each other, so their cache misses overlap.

use std::cell::RefCell;
use std::sync::atomic::{Ordering, compiler_fence};
use twox_hash::XxHash3_64;

/// The memory that a walk over the frames has read.
#[derive(Default)]
pub struct Inputs {
    /// Addresses and values. Each address follows from the thread state and the values before it.
    words: RefCell<Vec<(usize, usize)>>,
    /// Addresses, lengths and hashes. The addresses and lengths follow from the words.
    spans: RefCell<Vec<(usize, usize, u64)>>,
}

impl Inputs {
    pub fn add_word(&self, address: usize, value: usize) {
        self.words.borrow_mut().push((address, value));
    }

    pub fn add_bytes(&self, bytes: &[u8]) {
        let address = bytes.as_ptr().expose_provenance();
        self.spans.borrow_mut().push((address, bytes.len(), XxHash3_64::oneshot(bytes)));
    }

    /// # Safety
    /// They were read from the thread state that the calling thread has now.
    #[inline(always)]
    unsafe fn are_unchanged(&mut self) -> bool {
        let is_same_word = |&(address, value): &(usize, usize)| {
            // SAFETY: the words before it are unchanged, so they lead from the live thread state to
            // this field of a live object. Volatile keeps the load after those comparisons.
            unsafe { std::ptr::with_exposed_provenance::<usize>(address).read_volatile() == value }
        };
        let is_same_span = |&(address, length, hash): &(usize, usize, u64)| {
            let start = std::ptr::with_exposed_provenance(address);
            // SAFETY: all words are unchanged, so a live object has its contents just here.
            XxHash3_64::oneshot(unsafe { std::slice::from_raw_parts(start, length) }) == hash
        };
        self.words.get_mut().iter().all(is_same_word)
            && self.spans.get_mut().iter().all(is_same_span)
    }
}

/// It belongs to one depth of calls of one thread.
#[derive(Default)]
pub struct Memo {
    /// Zero while there is no result.
    thread_state: usize,
    is_being_filled: bool,
    frame: Option<u64>,
    inputs: Inputs,
}

impl Memo {
    /// What `find` gives for the calling thread, whose state this is. It runs only if its inputs
    /// have changed.
    ///
    /// # Safety
    /// `find` adds every word that leads from `thread_state` to another input, before that input.
    #[inline(always)]
    pub unsafe fn get_or_find(
        &mut self,
        thread_state: usize,
        find: impl FnOnce(&Inputs) -> Option<u64>,
    ) -> Option<u64> {
        // SAFETY: the comparison shows that the inputs were read from this thread state.
        if self.thread_state != thread_state || !unsafe { self.inputs.are_unchanged() } {
            self.fill(thread_state, find);
        }
        self.frame
    }

    #[inline(never)]
    fn fill(&mut self, thread_state: usize, find: impl FnOnce(&Inputs) -> Option<u64>) {
        self.thread_state = 0;
        // A signal handler that jumped out of the last walk may have left the lists half changed.
        if std::mem::replace(&mut self.is_being_filled, true) {
            std::mem::forget(std::mem::take(&mut self.inputs));
        }
        compiler_fence(Ordering::SeqCst);
        self.inputs.words.get_mut().clear();
        self.inputs.spans.get_mut().clear();
        self.frame = find(&self.inputs);
        compiler_fence(Ordering::SeqCst);
        self.is_being_filled = false;
        self.thread_state = thread_state;
    }
}
