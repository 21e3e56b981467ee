//! The bytes of a trace file, as `docs/format.md` specifies them.

pub mod annotation;
pub mod capture;
pub mod contents;
pub mod frame;
pub mod header;
pub mod length;
pub mod metadata;
pub mod record;
pub mod signature;
pub mod verdict;
pub mod wire;

use serde::{Deserialize, Serialize};

/// A reading of the recording process's clock. Only anchors give it a length in nanoseconds.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Ticks(pub u64);

/// Names one recording process. Unlike its pid, it differs after `exec` and between hosts.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct ProcessId(pub u64);

impl ProcessId {
    /// A new identity for the calling process: 32 random bits, then the pid.
    pub fn generate() -> Self {
        let mut random = crate::cpu::Counter::find().read() as u32;
        // glibc has a function for this only since 2.25.
        // SAFETY: the buffer is the four bytes of `random`. Should the call fail, the cycle
        // counter's low bits serve.
        unsafe { libc::syscall(libc::SYS_getrandom, &raw mut random, 4usize, libc::GRND_NONBLOCK) };
        Self(u64::from(random) << 32 | u64::from(std::process::id()))
    }

    /// The process's pid.
    pub fn pid(self) -> u32 {
        self.0 as u32
    }
}
