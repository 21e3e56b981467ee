//! Runs a function when a thread ends, through a key of thread-specific data.

use once_cell::race::OnceNonZeroUsize;
use std::ffi::c_void;
use std::num::NonZeroUsize;

/// Has `on_exit`, which is always the same function, run when this thread ends. Called from another
/// key's destructor, it has the function run once more. None if the application has taken every key.
pub fn watch(on_exit: unsafe extern "C" fn(*mut c_void)) -> Option<()> {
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
