//! The fast path for the usual call, which needs nothing but its two records.

use super::stack;
use crate::arguments::{self, ScratchOutputs};
use crate::binding::Frame;
use crate::device::{Devices, Hook, shortcut};
use crate::python::{self, Python};
use crate::session::{OpenCall, contain, thread};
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
    contain(|| {
        // SAFETY: the frame is the trampoline's.
        let caller = unsafe { (*frame).caller };
        // SAFETY: the trampoline keeps the frame until `leave` has closed the call.
        let call = unsafe { thread::open_plain_call(frame, F, real, caller) }?;
        // SAFETY: the frame has this function's arguments.
        let words = unsafe { Frame::args::<N>(frame) };
        if const { Hook::of(F).is_some() }
            && let Some(devices) = call.session().get::<Devices>()
            && !shortcut::take::<F>(devices, &words)
        {
            call.close();
            return None;
        }
        if const { python::is_located(&FUNCTIONS[F]) } && call.session().get::<Python>().is_some() {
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
    contain(|| {
        // SAFETY: the frame still has this function's arguments.
        let given = unsafe { Frame::args(frame) };
        let passed = scratch.lend::<F, N>(given);
        call.is_open_in(frame).then(|| {
            call.with_stream(|stream| arguments::exit::<F, N>(stream, &given, &passed, result));
            call.close();
        })
    });
    result
}
