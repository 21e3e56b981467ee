//! Keeps the meaning of the application's waits while commands take turns.

use super::{InspectedCall, Inspector, new_event};
use crate::arguments::{Args, Selector as _};
use crate::binding::Binding;
use crate::callbacks::Callbacks;
use crate::driver::Driver;
use crate::session::{OpenCall, contain};
use collector::api::{Action, Arg, Encoding, Role, Status, Subject};
use std::sync::atomic::Ordering::Relaxed;

/// Makes a call that the driver has accepted fail with `error`, and returns its result.
fn fail(args: Args, error: Status) -> usize {
    let mut params = args.function().params.iter();
    let Some(at) = params.position(|it| matches!(it.kind.encoding, Encoding::ErrorCode)) else {
        return error.code() as usize;
    };
    args.write_output(Arg(at), &error.code().to_ne_bytes());
    0
}

impl Inspector {
    /// Comes between the real function and the record of its exit. If a blocking call was passed on as
    /// a non-blocking one, this waits in the driver's place, without the turn. Returns the call's result.
    ///
    /// # Safety
    /// `inspected` and `passed` are as [`Self::before`] left them for this call.
    #[cold]
    #[inline(never)]
    pub unsafe fn block(
        call: OpenCall,
        binding: &Binding,
        inspected: *mut InspectedCall,
        passed: &mut [usize],
        result: usize,
    ) -> usize {
        // SAFETY: `before` has leaked the box, and the driver has done with the arguments.
        let inspected = unsafe { &mut *inspected };
        let Some(blocking) = inspected.blocking.take() else { return result };
        let outcome = contain(|| {
            passed[Role::Blocking.position(inspected.function)?] = blocking;
            // SAFETY: the caller vouches for the arguments.
            let args = unsafe { Args::new(inspected.function, passed) };
            let event = args.succeeded(result).then(|| new_event(args))??;
            let (Self { capture, objects, .. }, driver) =
                (call.session().get()?, Driver::new(call, binding.loader()?));
            // The wait must take place even if the tracer fails.
            contain(|| {
                let command = inspected.command.take().filter(|_| call.is_current())?;
                let capturer = capture.capturer(&driver, objects, inspected.key);
                capture.after(&capturer, args, Some(command), Some((result, Some(event))));
                Some(())
            });
            capture.turn.end(call);
            let error = driver.wait_for(event).err()?;
            inspected.release_own_event(&driver);
            Some(fail(args, error))
        });
        outcome.unwrap_or(result)
    }

    /// Before the application learns that captured commands have ended, their outputs must have been
    /// read, and their deferred callbacks get time to run.
    pub(super) fn catch_up(&self, call: OpenCall, args: Args, inspected: &InspectedCall) {
        if !self.capture.is_on() || call.is_nested() {
            return;
        }
        let action = args.function().action;
        let has_waited = matches!(action, Action::Finish | Action::WaitForEvents)
            || args.non_null(Role::Blocking).is_some();
        if has_waited || args.function().command().is_some() {
            self.is_busy.store(!has_waited, Relaxed);
        }
        self.capture.turn.end(call);
        if has_waited || matches!(action, Action::Query(Subject::Event | Subject::Profiling)) {
            self.capture.turn.await_outputs();
        }
        // If an event has already ended, drivers run its callback within `clSetEventCallback`.
        let is_late = matches!(action, Action::SetEventCallback) && !self.is_busy.load(Relaxed);
        if has_waited || is_late || inspected.sets_off_callback {
            call.session().get().map(Callbacks::await_deferred);
        }
    }
}
