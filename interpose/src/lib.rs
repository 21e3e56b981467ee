//! `libcltrace.so`: records each OpenCL call of the process that it is in, and forwards it.
//!
//! The modules are layers, and each uses only those above it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | [`sync`], [`memory`] | lock-free containers; reading the application's memory |
//! | [`process`], [`binding`] | facts about the process, and the log; the real function behind a thunk |
//! | [`session`] | the recording, and each thread's calls in progress |
//! | [`arguments`], [`driver`], [`modules`] | a call's arguments; the tracer's own calls; loaded ELF objects |
//! | [`transfers`], [`python`], [`callbacks`] | the host memory that calls move; Python's frames; the application's callbacks |
//! | [`device`], [`inspect`] | device timing; capturing and the debugger |
//! | [`lifecycle`] | beginning and closing the session |
//! | [`entry`] | the path of a call, from its thunk to the real function |
//! | [`reach`] | making the application's calls arrive at thunks |

mod allocator;
mod arguments;
mod binding;
mod callbacks;
mod device;
mod driver;
mod entry;
mod inspect;
mod lifecycle;
mod memory;
mod modules;
mod process;
mod python;
mod ranges;
mod reach;
mod sanitizers;
mod session;
mod sync;
mod transfers;

/// Names this build. `cltrace` looks for the text to tell whether an installed library is its own,
/// and copies of the library recognise each other by the symbol.
#[unsafe(no_mangle)]
pub extern "C" fn cltrace_build() -> *const std::ffi::c_char {
    concat!("cltrace-build:", env!("BUILD"), "\0").as_ptr().cast()
}
