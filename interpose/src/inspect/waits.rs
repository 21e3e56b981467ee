//! Keeps the meaning of the application's waits while it is being captured.

use super::{InspectedCall, Inspector, new_event};
use crate::arguments::{Args, Selector as _};
use crate::binding::Binding;
use crate::callbacks::Callbacks;
use crate::driver::Driver;
use crate::session::OpenCall;
use collector::api::{Action, Encoding, Role, Subject, Type};
use std::sync::atomic::Ordering::Relaxed;

/// Comes before the call.
pub fn sets_off_callback(call: OpenCall, args: Args) -> bool {
    let is_due =
        |event| call.session().get::<Callbacks>().is_some_and(|it| it.may_be_due_for(event));
    matches!(args.function().action, Action::SetUserEventStatus)
        && args.get(Type::Event).is_some_and(is_due)
}

/// Makes a call that the driver has accepted fail with `error`, and returns its result.
fn fail(args: Args, error: i32) -> usize {
    let mut params = args.function().params.iter();
    let Some(at) = params.position(|it| matches!(it.kind.encoding, Encoding::ErrorCode)) else {
        return error as usize;
    };
    // SAFETY: the driver has just written its own status there.
    unsafe {
        std::ptr::with_exposed_provenance_mut::<i32>(args.words()[at]).write_unaligned(error)
    };
    0
}

impl Inspector {
    /// Comes between the real function and the record of its exit. It blocks in the driver's place,
    /// without the turn, if the call was passed on as one that does not block. Returns the result.
    ///
    /// # Safety
    /// `inspected` is what [`Self::before`] gave for this call.
    #[cold]
    #[inline(never)]
    pub unsafe fn block(
        call: OpenCall,
        binding: &Binding,
        inspected: *mut InspectedCall,
        passed: &mut [usize],
        result: usize,
    ) -> usize {
        // SAFETY: as the caller promises, and the driver has done with the arguments.
        let inspected = unsafe { &mut *inspected };
        let Some(blocking) = inspected.blocking.take() else { return result };
        let outcome = crate::session::contain(|| {
            passed[Role::Blocking.position(inspected.function)?] = blocking;
            // SAFETY: the handler passes the arguments of the call in progress.
            let args = unsafe { Args::new(inspected.function, passed) };
            let event = args.succeeded(result).then(|| new_event(args))??;
            let (inspector, driver) = (
                call.session().get::<crate::inspect::Inspector>()?,
                Driver::new(call, binding.loader()?),
            );
            let whole = inspector.whole.as_ref()?;
            // The wait must take place even if the tracer fails.
            crate::session::contain(|| {
                let command = inspected.command.take().filter(|_| call.is_current())?;
                let outcome = Some((result, Some(event)));
                whole.after(inspector, &driver, (inspected.key, args), Some(command), outcome);
                Some(())
            });
            whole.end_turn(call);
            // SAFETY: the driver has just made the event.
            match driver.wait_for(unsafe { collector::api::handles::cl_event::from_raw(event) }) {
                Ok(()) => None,
                Err(error) => {
                    (inspected.event != 0).then(|| driver.release_event(event));
                    Some(fail(args, error.code()))
                }
            }
        });
        outcome.unwrap_or(result)
    }

    /// Comes last in a call. If the call tells the application that commands have ended, their
    /// outputs must have been read. The callbacks that a driver would have run by now get time to run.
    pub(super) fn catch_up(&self, call: OpenCall, args: Args, inspected: &InspectedCall) {
        if !self.captures() || call.is_nested() {
            return;
        }
        let action = args.function().action;
        let has_waited = matches!(action, Action::Finish | Action::WaitForEvents)
            || args.non_null(Role::Blocking).is_some();
        if has_waited || args.function().command().is_some() {
            self.is_busy.store(!has_waited, Relaxed);
        }
        // Drivers run the callback of an event that has ended within the call that sets it.
        let is_late = matches!(action, Action::SetEventCallback) && !self.is_busy.load(Relaxed);
        let has_polled = matches!(action, Action::Query(Subject::Event | Subject::Profiling));
        if let Some(whole) = &self.whole {
            whole.end_turn(call);
            (has_waited || has_polled).then(|| whole.await_outputs());
        }
        if has_waited || is_late || inspected.sets_off_callback {
            call.session().get().map(Callbacks::await_deferred);
        }
    }
}
