//! Tells sanitizers what they need to know of this library. They look these functions up by name.

use std::ffi::c_char;

/// AddressSanitizer refuses to start when another library is preloaded, lest that one replace
/// `malloc`. This one does not.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// ThreadSanitizer sees this library's calls of `memcpy` but not its atomics, and would report races.
#[unsafe(no_mangle)]
extern "C" fn __tsan_default_suppressions() -> *const c_char {
    c"called_from_lib:libcltrace.so\n".as_ptr()
}
