//! `libcltrace.so`: records each OpenCL call of the process that it is in, and forwards it.
//!
//! [`reach`] makes calls arrive at a thunk, [`entry`] takes them from there to the real function,
//! [`arguments`] copies their arguments, [`device`] times commands, [`inspect`] serves the debugger,
//! [`python`] finds a script's lines, and [`process`] holds the recording's state.

mod allocator;
mod arguments;
mod callbacks;
mod device;
mod driver;
mod entry;
mod inspect;
mod process;
mod python;
mod ranges;
mod reach;
mod sanitizers;
mod sync;

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The name of the symbol by which copies of this library know each other.
const MARKER: &CStr = c"cltrace_build";

/// Names this build. `cltrace` looks for the text to tell whether an installed library is its own.
#[unsafe(no_mangle)]
pub extern "C" fn cltrace_build() -> *const c_char {
    concat!("cltrace-build:", env!("BUILD"), "\0").as_ptr().cast()
}

/// Runs the tracer's own code. If that fails, recording ends and the application carries on.
#[inline(always)]
fn contain<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        process::session::stop();
        None
    })
}
