//! Reports a problem on stderr, in one line.

use collector::record::SignalGuard;
use std::sync::atomic::{AtomicBool, Ordering};

/// Has the tracer's own panics reported in one line.
pub fn report_panics() {
    static DONE: AtomicBool = AtomicBool::new(false);
    if !DONE.swap(true, Ordering::Relaxed) {
        std::panic::set_hook(Box::new(|panic| {
            let cause = panic.to_string().replace('\n', " ");
            complain(&format!("internal error: {cause}; the program runs on untraced"));
        }));
    }
}

/// Writes a line, unless the application has put a file of its own where stderr was.
pub fn complain(message: &str) {
    let _signals = SignalGuard::begin();
    super::log::write(format_args!("{message}"));
    if !super::startup::get().has_same_stderr() {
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
