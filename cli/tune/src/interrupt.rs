//! Has the first Ctrl-C end only the search, so that the best variant so far is still confirmed and written.

use anyhow::Result;
use replay::scratch::Scratch;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// `timeout` signals both the process and its group, so signals this close together count as one.
const SAME_PRESS_MS: u64 = 500;

/// When the first came, in milliseconds of the monotonic clock. Zero until then.
static FIRST: AtomicU64 = AtomicU64::new(0);

/// The handler that removes temporary files and ends the process.
static FORMER: OnceLock<libc::sighandler_t> = OnceLock::new();

extern "C" fn on_signal(signal: libc::c_int) {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call is async-signal-safe, and writes only a local.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    let now = 1 + now.tv_sec as u64 * 1000 + now.tv_nsec as u64 / 1_000_000;
    if let Err(first) = FIRST.compare_exchange(0, now, Relaxed, Relaxed)
        && now.saturating_sub(first) > SAME_PRESS_MS
    {
        // SAFETY: both calls are async-signal-safe, and the handler was installed before.
        unsafe {
            libc::signal(signal, FORMER.get().copied().unwrap_or(libc::SIG_DFL));
            libc::raise(signal);
        }
    }
}

/// The interpreters that this thread and its children start from now on do not get the signal.
pub fn catch() -> Result<()> {
    // The first scratch directory installs the former handler.
    drop(Scratch::new()?);
    // SAFETY: the handler is async-signal-safe.
    let former = unsafe {
        libc::signal(libc::SIGINT, on_signal as extern "C" fn(libc::c_int) as libc::sighandler_t)
    };
    if FORMER.set(former).is_ok() && former == libc::SIG_IGN {
        // SAFETY: this restores what the process was started with.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    }
    // Processes inherit the mask, so this thread blocks the signal and another is there to take it.
    std::thread::spawn(|| {
        loop {
            std::thread::park()
        }
    });
    // SAFETY: an all-zero signal set is an empty one, and the calls change only it and this thread's mask.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigaddset(&mut set, libc::SIGINT);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
    }
    Ok(())
}

pub fn has_come() -> bool {
    FIRST.load(Relaxed) != 0
}
