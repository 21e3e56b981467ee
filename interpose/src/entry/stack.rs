//! Records the stack of a call, by the unwind tables that C++ exceptions use. Unlike frame
//! pointers, optimised code has them.

use crate::python::Python;
use crate::session::OpenCall;
use collector::format::annotation::Annotation;
use collector::record::CancelGuard;
use std::ffi::{c_int, c_void};

/// The innermost frames are kept.
const MAX_FRAMES: usize = 256;

const GO_ON: c_int = 0;
const STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        state: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
}

struct Walk {
    /// Until the walk has passed this, it is in the tracer's own frames.
    caller: Option<usize>,
    frames: Vec<u64>,
    /// The walk ends at its code, whose frames Python's own replace.
    python: Option<&'static Python>,
}

unsafe extern "C" fn visit(context: *mut c_void, walk: *mut c_void) -> c_int {
    // SAFETY: the unwinder passes its own context, and the pointer that `record` gave it.
    let (address, walk) = unsafe { (_Unwind_GetIP(context), &mut *walk.cast::<Walk>()) };
    match walk.caller {
        Some(caller) if caller == address => walk.caller = None,
        None if walk.python.is_some_and(|it| it.has_code_at(address)) => return STOP,
        None if address != 0 => walk.frames.push(address as u64),
        _ => {}
    }
    if walk.frames.len() < MAX_FRAMES { GO_ON } else { STOP }
}

/// Comes before the call's entry, so that the walk is not part of the call's time.
#[cold]
#[inline(never)]
pub fn record(call: OpenCall, caller: usize) {
    let _cancellation = CancelGuard::begin();
    let python = call.session().get::<Python>().filter(|it| it.runs_on_this_thread());
    let mut walk = Walk { caller: Some(caller), frames: Vec::with_capacity(MAX_FRAMES), python };
    // SAFETY: `visit` expects this pointer, and the walk outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.frames.iter().for_each(|&address| call.session().ensure_module(address as usize));
    let script = walk.python.into_iter().flat_map(|it| it.stack(call.session()));
    walk.frames.extend(script);
    call.with_stream(|stream| stream.annotate(&Annotation::Stack(walk.frames), stream.now()));
}

/// Records only the calling line of Python, without the native stack.
#[inline(never)]
pub fn record_python_line(call: OpenCall) {
    if let Some(frame) = call.session().get::<Python>().and_then(|it| it.own_frame(call)) {
        call.with_stream(|stream| stream.annotate_frame(frame));
    }
}
