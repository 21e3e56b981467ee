//! Hides the tracer's slow paths from the application.

use std::mem::MaybeUninit;

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}

const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;

/// While it lives the thread cannot be cancelled. Dropping it restores that, and `errno`.
pub struct CancelGuard {
    errno: libc::c_int,
    cancellation: libc::c_int,
}

/// [`CancelGuard`], and no signal handler runs on this thread either. That takes two system calls.
pub struct SignalGuard {
    mask: libc::sigset_t,
    _cancellation: CancelGuard,
}

impl CancelGuard {
    /// Begins work of the tracer's own.
    pub fn begin() -> Self {
        let mut cancellation = 0;
        // SAFETY: both only touch this thread's state.
        unsafe {
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancellation);
            Self { errno: *libc::__errno_location(), cancellation }
        }
    }
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        // SAFETY: these are the values that `begin` read.
        unsafe {
            pthread_setcancelstate(self.cancellation, &mut 0);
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
