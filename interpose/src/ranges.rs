//! Records the ranges that an application marks through `cltrace.h`.

use crate::session::{contain, thread};
use crate::{lifecycle, memory};
use collector::format::annotation::{Annotation, Mark};
use collector::record::CancelGuard;
use std::cell::Cell;
use std::ffi::c_char;

thread_local! {
    /// The ranges that this thread has begun and not ended, recorded or not.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// A bit for each of the outer ones that began while recording was paused.
    static SKIPPED: Cell<u64> = const { Cell::new(0) };
}

/// Begins a range, or for a null name ends the innermost.
#[unsafe(no_mangle)]
pub extern "C" fn cltrace_mark_range(name: *const c_char) {
    let _cancellation = CancelGuard::begin();
    contain(|| {
        let depth = if name.is_null() { DEPTH.get().checked_sub(1)? } else { DEPTH.get() };
        DEPTH.set(depth.saturating_add(u32::from(!name.is_null())));
        thread::with_own_call_in(lifecycle::session, |call| {
            let bit = 1u64.checked_shl(depth).unwrap_or(0);
            let skips = if name.is_null() {
                SKIPPED.get() & bit != 0
            } else {
                call.session().recorder.is_paused()
            };
            SKIPPED.set(if skips { SKIPPED.get() | bit } else { SKIPPED.get() & !bit });
            if !skips {
                let name = (!name.is_null())
                    .then(|| memory::text(name.expose_provenance()).unwrap_or_default().into());
                call.with_stream(|stream| {
                    stream.annotate(&Annotation::Mark(Mark { depth, name }), stream.now())
                });
            }
        })
    });
}
