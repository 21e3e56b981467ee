//! Hears of the end of threads, through a key of thread-specific data.

use super::fork::STATE;
use super::{session, thread};
use collector::record::SignalGuard;
use collector::record::stack::is_main_thread;
use once_cell::race::OnceNonZeroUsize;
use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;

/// Arranges to hear of this thread's end. Doing so again from another key's destructor runs ours
/// again. None if the application has taken every key.
pub fn watch() -> Option<()> {
    static KEY_PLUS_ONE: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let create = || {
        let mut key = 0;
        // SAFETY: `key` is writable, and the destructor stays loaded.
        let created = unsafe { libc::pthread_key_create(&mut key, Some(on_exit)) } == 0;
        NonZeroUsize::new(key as usize + 1).filter(|_| created).ok_or(())
    };
    let key = KEY_PLUS_ONE.get_or_try_init(create).ok()?.get() - 1;
    // SAFETY: the key is valid, and the value is never read.
    (unsafe { libc::pthread_setspecific(key as u32, std::ptr::dangling()) } == 0).then_some(())
}

/// While the main thread lives the writer can stay, and so keep its files open through `setuid`,
/// `chroot` or a rename.
pub fn watch_main_thread() {
    if is_main_thread() && watch().is_some() {
        STATE.main_thread_lives.store(true, Ordering::SeqCst);
    }
}

extern "C" fn on_exit(_: *mut c_void) {
    let _signals = SignalGuard::begin();
    crate::contain(|| {
        if is_main_thread() {
            STATE.main_thread_lives.store(false, Ordering::SeqCst);
        }
        let session = session::own()?;
        thread::leave(session);
        if !STATE.main_thread_lives.load(Ordering::SeqCst) {
            session.recorder.stop_writer_if_idle();
        }
        Some(())
    });
}
