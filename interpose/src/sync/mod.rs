//! What the application's threads share. Only [`Locked`] waits for another thread. A signal handler
//! may use any of these while the code that it interrupted is using them too.
//!
//! `tests/concurrency` compiles the inbox and the lock against `loom`'s atomics.

mod handle_map;
mod inbox;
mod locked;
mod request_lock;

pub use handle_map::HandleMap;
pub use inbox::Inbox;
pub use locked::Locked;
pub use request_lock::{Guard, RequestLock};

use std::sync::atomic;
use std::time::Duration;

/// A number for this thread that is not zero.
pub fn thread_id() -> usize {
    // SAFETY: the call has no arguments. glibc returns the address of the thread's control block.
    unsafe { libc::pthread_self() as usize }
}

/// One step of a polling loop. It yields at first, and then sleeps for a part of the time `waited`
/// so far.
pub fn pause(waited: Duration) {
    match waited < Duration::from_micros(200) {
        true => std::thread::yield_now(),
        false => std::thread::sleep((waited / 16).min(Duration::from_millis(10))),
    }
}
