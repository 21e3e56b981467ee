//! Lets one call at a time touch the devices' memory, so that the order of the calls in the trace is
//! that of their commands.

use super::super::reading;
use crate::process::thread::OpenCall;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// How long the tracer waits for a command, or for a call that has the turn. Then capturing ends: the
/// command may be waiting for the application.
pub const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Turn {
    /// The id of the call that has it, or zero.
    owner: AtomicUsize,
    /// How often it has been taken.
    taken: AtomicU64,
}

impl Turn {
    /// Gives up once `is_wanted` says so. A nested call does not wait, since its own thread may have
    /// the turn. A call that an exception left passes the turn on to its thread's next.
    pub fn take(&self, call: OpenCall, is_wanted: impl Fn() -> bool) {
        let (mut seen, mut since) = (self.taken.load(Relaxed), Instant::now());
        while self.owner.compare_exchange(0, call.id(), Acquire, Relaxed).is_err() {
            if self.taken.load(Relaxed) != seen {
                (seen, since) = (self.taken.load(Relaxed), Instant::now());
            }
            if self.is_with(call) || call.is_nested() || !is_wanted() || since.elapsed() > TIMEOUT {
                return;
            }
            reading::pause(since.elapsed() + Duration::from_micros(200));
        }
        self.taken.fetch_add(1, Relaxed);
    }

    pub fn is_with(&self, call: OpenCall) -> bool {
        self.owner.load(Relaxed) == call.id()
    }

    pub fn end(&self, call: OpenCall) {
        let _ = self.owner.compare_exchange(call.id(), 0, Release, Relaxed);
    }
}
