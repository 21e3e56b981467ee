//! Makes `fork` safe: a child starts with no recording, and with no lock that the tracer held.
//! Nothing is locked around the fork itself, which could deadlock with the application's handlers.

use super::session::{self, Session};
use collector::cpu::PageAligned;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

/// What a child must not inherit. It fills pages of its own, which the kernel clears in a child
/// even when `fork` is bypassed by `_Fork` or a raw `clone`.
#[repr(C)]
pub struct Uninherited {
    alignment: PageAligned,
    /// The session that calls go to; null before the first call and once recording has stopped.
    pub active: AtomicPtr<Session>,
    /// This process's session, stopped or not.
    pub own: AtomicPtr<Session>,
    /// Recording has stopped for good.
    pub stopped: AtomicBool,
    /// The main thread is alive, and the library will hear of its end.
    pub main_thread_lives: AtomicBool,
    /// A thread is beginning the session.
    pub beginning: AtomicBool,
}

pub static STATE: Uninherited = Uninherited {
    alignment: PageAligned,
    active: AtomicPtr::new(std::ptr::null_mut()),
    own: AtomicPtr::new(std::ptr::null_mut()),
    stopped: AtomicBool::new(false),
    main_thread_lives: AtomicBool::new(false),
    beginning: AtomicBool::new(false),
};

/// Sets the protection up, once. Children inherit it.
pub fn prepare() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if !DONE.swap(true, Ordering::AcqRel) {
        // SAFETY: `STATE` fills its first page, all zeroes are its initial value, and the handler
        // stays loaded.
        unsafe {
            let page = std::ptr::from_ref(&STATE).cast_mut().cast();
            libc::madvise(page, collector::cpu::page_size(), libc::MADV_WIPEONFORK);
            libc::pthread_atfork(None, None, Some(in_child));
        }
    }
}

extern "C" fn in_child() {
    // Another library's handler may have made a call already, and so begun the child's session.
    if session::own().is_none_or(|session| !session.recorder.began_here()) {
        // Kernels before 4.14, and emulators, do not clear the page.
        for session in [&STATE.active, &STATE.own] {
            session.store(std::ptr::null_mut(), Ordering::Relaxed);
        }
        for flag in [&STATE.stopped, &STATE.main_thread_lives, &STATE.beginning] {
            flag.store(false, Ordering::Relaxed);
        }
        super::thread::orphan_open_records();
    }
    super::thread_exit::watch_main_thread();
}
