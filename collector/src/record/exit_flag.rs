//! Orders the last records of other threads against the process's exit.
//!
//! A thread commits a record and then reads the flag. The exiting thread sets the flag and then
//! reads what is committed. One of them must see the other's store, or the record would be lost.
//! That takes a barrier on both sides, and the exiting thread pays for both.

use super::barrier::{self, AtomicBool, Ordering};

/// Says that the process is exiting.
#[derive(Default)]
pub struct ExitFlag(AtomicBool);

impl ExitFlag {
    /// Whether a record that this thread has just committed may have come too late for the writer.
    #[inline(always)]
    pub fn is_set(&self) -> bool {
        barrier::light();
        self.0.load(Ordering::Relaxed)
    }

    /// Sets the flag.
    pub fn set(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// After this, every record whose thread found the flag clear can be seen.
    pub fn flush_other_threads(&self) {
        barrier::heavy();
    }
}
