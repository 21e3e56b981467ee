//! A pair of memory barriers, of which one side is free. `tests/concurrency` has `loom`'s instead.

pub use std::sync::atomic::{AtomicBool, Ordering};

/// Together with [`heavy`] on another thread, this is a full barrier.
#[inline(always)]
pub fn light() {
    std::sync::atomic::compiler_fence(Ordering::SeqCst);
}

/// Runs a full barrier on every thread of the process. Before Linux 4.14 it does nothing, and
/// exit relies on its round trips to the writer, which take far longer than a store does.
pub fn heavy() {
    for command in
        [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED]
    {
        // SAFETY: the call takes no pointer.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    }
}
