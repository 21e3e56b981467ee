//! A sum that is cheap to add to.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A sum that every enqueue adds to. Threads that add at once lose a term, which only blurs an
/// estimate. An atomic addition would stall the processor on every call.
#[derive(Default)]
pub struct Sum(AtomicU64);

impl Sum {
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Returns the sum before the addition.
    #[inline]
    pub fn add(&self, term: u64) -> u64 {
        let before = self.get();
        self.0.store(before.wrapping_add(term), Relaxed);
        before
    }

    pub fn take(&self) -> f64 {
        self.0.swap(0, Relaxed) as f64
    }
}
