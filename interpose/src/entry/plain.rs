//! The short way for the usual call, which needs nothing but its two records.

use super::Frame;
use crate::arguments::{self, Args, ScratchOutputs, stack};
use crate::device::{Hook, shortcut};
use crate::process::thread::{self, OpenCall};
use crate::python;
use collector::api::FUNCTIONS;

/// Records an entry, if nothing is special about the call. Otherwise it has no effect.
///
/// # Safety
/// The frame is the trampoline's, for this function.
#[inline(always)]
pub unsafe fn enter<const F: usize, const N: usize>(
    frame: *mut Frame,
    real: usize,
) -> Option<OpenCall> {
    crate::contain(|| {
        // SAFETY: as the caller promises.
        let caller = unsafe { (*frame).caller };
        let call = thread::open_plain_call(frame, F, real, caller)?;
        // SAFETY: the frame has this function's arguments.
        let words = unsafe { Frame::args::<N>(frame) };
        if let Some(hook) = const { Hook::of(F) }
            && let Some(devices) = &call.session().devices
            && !shortcut::take(hook, devices, Args { id: F, words: &words })
        {
            call.close();
            return None;
        }
        if const { python::is_located(&FUNCTIONS[F]) } && call.session().python.is_some() {
            stack::record_python_line(call);
        }
        call.with_stream(|stream| arguments::entry::<F, N>(stream, caller, &words));
        Some(call)
    })
}

/// Returns `result`.
///
/// # Safety
/// As for [`enter`], which opened the call.
#[inline(always)]
pub unsafe fn leave<const F: usize, const N: usize>(
    call: OpenCall,
    frame: *mut Frame,
    scratch: &mut ScratchOutputs,
    result: usize,
) -> usize {
    crate::contain(|| {
        // SAFETY: as the caller promises.
        let given = unsafe { Frame::args(frame) };
        let passed = scratch.lend::<F, N>(given);
        call.is_open_in(frame).then(|| {
            call.with_stream(|stream| arguments::exit::<F, N>(stream, &given, &passed, result));
            call.close();
        })
    });
    result
}
