//! Says on stderr, in one line, when something goes wrong.

use collector::record::SignalGuard;
use std::mem::MaybeUninit;

/// A file's device and inode.
pub type Identity = (u64, u64);

/// Which file descriptor 2 is, if it is open.
pub fn identity() -> Option<Identity> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` fills `status` when it succeeds.
    let status =
        unsafe { (libc::fstat(2, status.as_mut_ptr()) == 0).then(|| status.assume_init()) };
    status.map(|status| (status.st_dev, status.st_ino))
}

/// Writes a line, unless the application has put a file of its own where stderr was.
pub fn complain(message: &str) {
    let _signals = SignalGuard::begin();
    super::log::write(format_args!("{message}"));
    if identity().is_none_or(|now| Some(now) != super::startup::get().stderr) {
        return;
    }
    let line = format!("cltrace: {message}\n");
    // SAFETY: the buffers are valid, and an all-zero signal set is an empty one.
    unsafe {
        let mut pending = std::mem::zeroed();
        libc::sigpending(&mut pending);
        if libc::write(2, line.as_ptr().cast(), line.len()) >= 0 {
            return;
        }
        // The failure raised a signal, which would end the application once it is unblocked.
        let mut raised = std::mem::zeroed();
        for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
            if libc::sigismember(&pending, signal) == 0 {
                libc::sigaddset(&mut raised, signal);
            }
        }
        libc::sigtimedwait(&raised, std::ptr::null_mut(), &std::mem::zeroed());
    }
}
