//! What the application's threads share. Nothing here blocks or spins on another thread, so a
//! signal handler may use it while the code that it interrupted is using it too.
//!
//! `tests/concurrency` compiles the inbox and the lock against `loom`'s atomics.

mod handle_map;
mod inbox;
mod request_lock;

pub use handle_map::HandleMap;
pub use inbox::Inbox;
pub use request_lock::{Guard, RequestLock};

use std::sync::atomic;

/// A number for this thread that is even and not zero.
pub fn thread_id() -> usize {
    // SAFETY: the call has no arguments. glibc returns the address of the thread's control block.
    unsafe { libc::pthread_self() as usize }
}
