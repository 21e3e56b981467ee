//! Lets one call at a time touch the devices' memory.
//!
//! The call that has the turn waits only for commands that nothing holds back, and never for the
//! application: callbacks run on another thread, and a blocking call waits without the turn.

use crate::session::{self, OpenCall};
use crate::sync::pause;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Turn {
    /// The id of the call that has it, or zero.
    owner: AtomicUsize,
    /// Counts the turns, and the commands that user events have released.
    progress: AtomicU64,
    /// While a released command runs, the value of `progress` when it began. Otherwise zero.
    released: AtomicU64,
}

impl Turn {
    /// Returns without the turn after `timeout` without progress, if `is_wanted` becomes false, or if the
    /// call interrupts the one that has it. If an exception unwinds a call that has the turn, its
    /// thread's next call inherits it.
    pub fn take(&self, call: OpenCall, timeout: Duration, is_wanted: impl Fn() -> bool) {
        let (mut seen, mut since) = (self.progress.load(Relaxed), Instant::now());
        while let Err(owner) = self.owner.compare_exchange(0, call.id(), Acquire, Relaxed) {
            if self.progress.load(Relaxed) != seen {
                (seen, since) = (self.progress.load(Relaxed), Instant::now());
            }
            if call.shares_thread_with(owner) || !is_wanted() || since.elapsed() > timeout {
                return;
            }
            pause(since.elapsed() + Duration::from_micros(200));
        }
        self.progress.fetch_add(1, Relaxed);
    }

    pub fn is_with(&self, call: OpenCall) -> bool {
        self.owner.load(Relaxed) == call.id()
    }

    pub fn end(&self, call: OpenCall) {
        let _ = self.owner.compare_exchange(call.id(), 0, Release, Relaxed);
    }

    /// `work` runs a command that a user event has released, and reads its outputs.
    pub fn while_running<T>(&self, work: impl FnOnce() -> T) -> T {
        self.released.store(self.progress.fetch_add(1, Relaxed) + 1, SeqCst);
        let outcome = work();
        self.released.store(0, SeqCst);
        outcome
    }

    /// Waits until the outputs of the released command that is running have been read. The
    /// application may change or free them as soon as it learns that the command has ended.
    pub fn await_outputs(&self) {
        let (running, began) = (self.released.load(SeqCst), Instant::now());
        while running != 0 && self.released.load(SeqCst) == running && !session::is_stopped() {
            pause(began.elapsed());
        }
    }
}
