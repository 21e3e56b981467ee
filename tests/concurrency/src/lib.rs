//! The recorder's own source files, compiled against `loom`'s atomics. `loom` runs each test through
//! every interleaving, and with every stale value that the memory model allows.
#![cfg(test)]

#[path = "../../../collector/src/record/exit_flag.rs"]
mod exit_flag;
#[path = "../../../interpose/src/sync/handle_map.rs"]
mod handle_map;
#[path = "../../../interpose/src/sync/inbox.rs"]
mod inbox;
#[path = "../../../interpose/src/sync/request_lock.rs"]
mod request_lock;

mod exit;
mod handles;
mod polling;

use loom::sync::atomic;

/// `membarrier` promises that the pair acts as two full barriers.
mod barrier {
    pub use loom::sync::atomic::{AtomicBool, Ordering};

    pub fn light() {
        loom::sync::atomic::fence(Ordering::SeqCst);
    }

    pub fn heavy() {
        loom::sync::atomic::fence(Ordering::SeqCst);
    }
}
