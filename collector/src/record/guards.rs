//! Hides the tracer's slow paths from the application.

use std::mem::MaybeUninit;

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
    fn pthread_setcanceltype(kind: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}

const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;
const PTHREAD_CANCEL_DEFERRED: libc::c_int = 0;

/// While it lives the thread cannot be cancelled. Dropping it restores that, and `errno`.
///
/// It makes cancellation deferred as well as disabled. The signal of an asynchronous one may already be
/// on its way, and glibc's handler for that looks only at the type.
pub struct CancelGuard {
    errno: libc::c_int,
    /// Each is 0 or 1. Many frames hold a guard, so its size counts towards the stack of a call.
    cancel_state: u8,
    cancel_type: u8,
}

/// [`CancelGuard`], and no signal handler runs on this thread either. That takes two system calls.
pub struct SignalGuard {
    mask: libc::sigset_t,
    _cancellation: CancelGuard,
}

impl CancelGuard {
    /// Begins work of the tracer's own.
    pub fn begin() -> Self {
        let (mut cancel_state, mut cancel_type) = (0, 0);
        // SAFETY: all three only touch this thread's state.
        unsafe {
            pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &mut cancel_type);
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
            let errno = *libc::__errno_location();
            Self { errno, cancel_state: cancel_state as u8, cancel_type: cancel_type as u8 }
        }
    }
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        // SAFETY: these are the values that `begin` read.
        unsafe {
            pthread_setcancelstate(self.cancel_state.into(), &mut 0);
            if libc::c_int::from(self.cancel_type) != PTHREAD_CANCEL_DEFERRED {
                pthread_setcanceltype(self.cancel_type.into(), &mut 0);
            }
            *libc::__errno_location() = self.errno;
        }
    }
}

impl SignalGuard {
    /// Begins a slow path.
    pub fn begin() -> Self {
        let cancel_guard = CancelGuard::begin();
        let (mut all, mut mask) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
        // SAFETY: each call fills the set that it is given, before that set is read.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), mask.as_mut_ptr());
            Self { mask: mask.assume_init(), _cancellation: cancel_guard }
        }
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        // SAFETY: this is the mask that `begin` read.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, std::ptr::null_mut()) };
    }
}
