//! Hides the tracer's slow paths from the application.

use std::mem::MaybeUninit;

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}

const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;

/// While it lives, no signal handler runs on this thread and the thread cannot be cancelled.
/// Dropping it restores both, and `errno`.
pub struct Quiet {
    errno: libc::c_int,
    cancellation: libc::c_int,
    mask: libc::sigset_t,
}

impl Quiet {
    /// Begins a slow path.
    pub fn begin() -> Self {
        // SAFETY: each call fills the local that it is given, before that local is read.
        unsafe {
            let errno = *libc::__errno_location();
            let mut all = MaybeUninit::zeroed();
            let mut mask = MaybeUninit::zeroed();
            let mut cancellation = 0;
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), mask.as_mut_ptr());
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancellation);
            Self { errno, cancellation, mask: mask.assume_init() }
        }
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        // SAFETY: these are the values that `begin` read.
        unsafe {
            pthread_setcancelstate(self.cancellation, &mut 0);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, std::ptr::null_mut());
            *libc::__errno_location() = self.errno;
        }
    }
}
