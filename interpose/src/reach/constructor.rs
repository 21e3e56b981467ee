//! The library's constructor.

use super::load_hook;
use crate::memory;
use crate::process::{startup, stderr};
use crate::session::{contain, fork, thread};
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char) = on_load;

/// glibc passes constructors the arguments of `main`.
unsafe extern "C" fn on_load(argc: c_int, argv: *const *const c_char) {
    let _signals = collector::record::SignalGuard::begin();
    contain(|| {
        stderr::report_panics();
        let arguments = (0..argc as usize).map_while(|index| {
            // SAFETY: `argv` has `argc` entries, each a string unless the program cleared it.
            let argument = unsafe { (*argv.add(index)).as_ref().map(|text| CStr::from_ptr(text)) };
            Some(OsStr::from_bytes(argument?.to_bytes()).to_owned())
        });
        startup::remember(arguments.collect());
        memory::heap::note_start();
        fork::prepare();
        thread::watch_main_thread();
        // SAFETY: this is a constructor.
        unsafe { load_hook::scan_new_modules() };
        Some(())
    });
}
