//! The CPython that a process began with, in its executable or in a library.

use crate::memory;
use crate::modules::Symbols;
use once_cell::race::OnceBox;
use std::ffi::c_int;
use std::ops::Range;

pub struct Interpreter {
    /// The 11 of 3.11, if it is 3.9 or later.
    pub minor: Option<u8>,
    pub span: Range<usize>,
    pub code_type: usize,
    pub string_type: usize,
    pub bytes_type: usize,
    is_initialized: extern "C" fn() -> c_int,
    this_thread_state: extern "C" fn() -> usize,
}

static FOUND: OnceBox<Interpreter> = OnceBox::new();

pub fn found() -> Option<&'static Interpreter> {
    FOUND.get()
}

/// `modules` are in the order of loading, and stay loaded.
pub fn find_among(modules: &[Symbols]) -> Option<()> {
    // An executable may have its own copy of a library's variable, and then that counts.
    let find = |name: &[u8]| modules.iter().find_map(|it| Some((it, it.find(name)?.address)));
    let address = |name| find(name).map(|(_, address)| address);
    let (owner, this_thread_state) = find(b"PyGILState_GetThisThreadState")?;
    let minor = match address(b"Py_Version") {
        Some(version) => {
            memory::number(version, 8).filter(|it| it >> 24 == 3).map(|it| (it >> 16) as u8)
        }
        None => address(b"Py_Is").map(|_| 10).or(address(b"PyFrame_GetBack").map(|_| 9)),
    };
    // SAFETY: these are the two functions' types. Both only read, with or without the GIL.
    let (is_initialized, this_thread_state) = unsafe {
        (
            std::mem::transmute::<usize, extern "C" fn() -> c_int>(address(b"Py_IsInitialized")?),
            std::mem::transmute::<usize, extern "C" fn() -> usize>(this_thread_state),
        )
    };
    let interpreter = Interpreter {
        minor,
        span: owner.module.span(),
        code_type: address(b"PyCode_Type")?,
        string_type: address(b"PyUnicode_Type")?,
        bytes_type: address(b"PyBytes_Type")?,
        is_initialized,
        this_thread_state,
    };
    FOUND.set(Box::new(interpreter)).ok()
}

impl Interpreter {
    /// None for a thread that Python does not know, and once Python has begun to free thread states.
    pub fn thread_state(&self) -> Option<usize> {
        ((self.is_initialized)() != 0).then(|| (self.this_thread_state)()).filter(|&it| it != 0)
    }
}
