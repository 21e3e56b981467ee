//! The short way for the usual call, which needs nothing but its two records.

use super::Frame;
use crate::arguments::{self, ScratchOutputs, stack};
use crate::process::thread::{self, OpenCall};
use crate::python;
use collector::api::FUNCTIONS;

/// Records an entry, if nothing is special about the call. Otherwise it has no effect.
///
/// # Safety
/// The frame is the trampoline's, for this function.
#[inline(never)]
pub unsafe fn enter<const F: usize, const N: usize>(
    frame: *mut Frame,
    real: usize,
) -> Option<OpenCall> {
    crate::contain(|| {
        // SAFETY: as the caller promises.
        let caller = unsafe { (*frame).caller };
        let call = thread::open_plain_call(frame, F, real, caller)?;
        if const { python::is_located(&FUNCTIONS[F]) } && call.session().python.is_some() {
            stack::record_python_line(call);
        }
        call.with_stream(|stream| {
            // SAFETY: as above.
            arguments::entry::<F, N>(stream, caller, &unsafe { Frame::args(frame) })
        });
        Some(call)
    })
}

/// Returns `result`.
///
/// # Safety
/// As for [`enter`], which opened the call.
#[inline(never)]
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
