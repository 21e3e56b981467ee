//! Makes `fork` safe: a child starts with no recording, and with no lock that the tracer held.
//! Nothing is locked around the fork itself, which could deadlock with the application's handlers.

use super::recording::{self, STATE};
use super::thread;
use std::sync::atomic::{AtomicBool, Ordering};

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
    if recording::own().is_none_or(|session| !session.recorder.began_here()) {
        // Kernels before 4.14, and emulators, do not clear the page.
        for session in [&STATE.active, &STATE.own] {
            session.store(std::ptr::null_mut(), Ordering::Relaxed);
        }
        for flag in [&STATE.stopped, &STATE.main_thread_lives, &STATE.beginning] {
            flag.store(false, Ordering::Relaxed);
        }
        thread::orphan_open_records();
    }
    thread::watch_main_thread();
}
