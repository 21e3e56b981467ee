//! Chooses the launches that `--device-timing sampled` times.

use crate::sync::HandleMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// Counts launches by the kernel's name, because some programs make a new object for each launch.
#[derive(Default)]
pub struct Samplers {
    names: HandleMap<AtomicUsize>,
    counts: HandleMap<Counts>,
}

#[derive(Default)]
struct Counts {
    launches: AtomicU64,
    next_sample: AtomicU64,
}

impl Samplers {
    pub fn introduce(&self, kernel: usize, name: &[u8]) {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
        self.names.entry(kernel).store(hash as usize, Relaxed);
    }

    /// Takes the first 16 launches, and then leaves gaps of about a sixteenth of those so far:
    /// about 200 of a million. The gaps vary, so that no period of the application's is missed.
    pub fn takes(&self, kernel: usize) -> bool {
        let counts =
            self.counts.entry(self.names.get(kernel).map_or(kernel, |name| name.load(Relaxed)));
        let launch = counts.launches.fetch_add(1, Relaxed);
        let is_due = launch >= counts.next_sample.load(Relaxed);
        if is_due {
            let scattered = launch.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 24;
            let gap = if launch < 16 { 0 } else { scattered % (launch / 8) };
            counts.next_sample.store(launch + 1 + gap, Relaxed);
        }
        is_due
    }
}
