//! Makes `fork` safe: a child starts with no recording, and with no lock that the tracer held.

use super::session::Session;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

/// What a child must not inherit. It fills a page of its own, which the kernel clears in a child
/// even when `fork` is bypassed by `_Fork` or a raw `clone`.
#[repr(C, align(4096))]
pub struct Uninherited {
    /// The session that calls go to; null before the first call and once recording has stopped.
    pub active: AtomicPtr<Session>,
    /// This process's session, stopped or not.
    pub own: AtomicPtr<Session>,
    /// Recording has stopped for good.
    pub stopped: AtomicBool,
    /// The thread that holds off forks, or zero.
    gate: AtomicUsize,
}

pub static STATE: Uninherited = Uninherited {
    active: AtomicPtr::new(std::ptr::null_mut()),
    own: AtomicPtr::new(std::ptr::null_mut()),
    stopped: AtomicBool::new(false),
    gate: AtomicUsize::new(0),
};

/// Sets the protection up, once. Children inherit it.
pub fn prepare() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if !DONE.swap(true, Ordering::AcqRel) {
        // SAFETY: `STATE` is one whole page, all zeroes are its initial value, and the handlers
        // stay loaded.
        unsafe {
            let page = std::ptr::from_ref(&STATE).cast_mut().cast();
            libc::madvise(page, size_of_val(&STATE), libc::MADV_WIPEONFORK);
            libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
        }
    }
}

/// Runs `work` while no other thread forks or does the same. It is for work that takes one of the
/// dynamic linker's locks, which a child would inherit locked. The caller has blocked signals.
pub fn hold_off<T>(work: impl FnOnce() -> T) -> T {
    struct Reopen(bool);
    impl Drop for Reopen {
        fn drop(&mut self) {
            if self.0 {
                in_parent();
            }
        }
    }
    let _reopen = Reopen(close_gate());
    work()
}

/// False if this thread holds it already: the application's own fork handlers may call OpenCL.
fn close_gate() -> bool {
    // SAFETY: the call has no arguments.
    let me = unsafe { libc::pthread_self() } as usize;
    loop {
        match STATE.gate.compare_exchange(0, me, Ordering::Acquire, Ordering::Relaxed) {
            Ok(_) => return true,
            Err(holder) if holder == me => return false,
            // SAFETY: the call has no arguments. Unlike a sleep, it is no cancellation point.
            Err(_) => unsafe { libc::sched_yield() },
        };
    }
}

extern "C" fn before_fork() {
    close_gate();
}

extern "C" fn in_parent() {
    STATE.gate.store(0, Ordering::Release);
}

/// For kernels before 4.14, and emulators, which do not clear the page.
extern "C" fn in_child() {
    if super::session::own().is_none_or(|session| !session.began_here()) {
        STATE.active.store(std::ptr::null_mut(), Ordering::Relaxed);
        STATE.own.store(std::ptr::null_mut(), Ordering::Relaxed);
        STATE.stopped.store(false, Ordering::Relaxed);
    }
    in_parent();
}
