//! Lets one thread sleep until another notifies it, with no lock and no thread-local state.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// A count of notifications that threads can sleep on.
#[derive(Default)]
pub struct Notifier(AtomicU32);

impl Notifier {
    /// The notifications so far. Read it before looking for news, then pass it to [`Self::wait`].
    pub fn notifications(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }

    /// Wakes every sleeper.
    pub fn notify(&self) {
        self.notify_some(i32::MAX);
    }

    /// Wakes at most this number of sleepers.
    pub fn notify_some(&self, sleepers: i32) {
        self.0.fetch_add(1, Ordering::SeqCst);
        let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the futex is this live atomic.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, sleepers) };
    }

    /// Sleeps until the count differs from `notifications`, at most for `limit`. It may return early.
    pub fn wait(&self, notifications: u32, limit: Duration) {
        let limit =
            libc::timespec { tv_sec: limit.as_secs() as i64, tv_nsec: limit.subsec_nanos().into() };
        let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the futex is this live atomic, and `limit` outlives the call.
        unsafe {
            libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, notifications, &limit)
        };
    }
}
