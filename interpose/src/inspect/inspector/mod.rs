//! The hooks that the handler calls before and after the real function.

mod substitutes;
mod waits;

use super::capture::{Capture, Capturer, Command, Sanitizer};
use super::objects::{LaunchNumber, Objects};
use super::overrides::{Overrides, Replacement};
use super::padding::{self, Padding, Paddings};
use super::stop::{Debugger, Stop};
use super::{private, references};
use crate::arguments::{Args, Selector as _};
use crate::binding::Binding;
use crate::callbacks::Callbacks;
use crate::driver::Driver;
use crate::memory;
use crate::session::{OpenCall, Session, contain, per_session};
use collector::api::handles::cl_event;
use collector::api::{Action, CommandKind, Returns, Role, Type};
use collector::control::{Arrival, Board};
use collector::format::capture::CallKey;
use collector::format::metadata::Metadata;
use collector::options::Settings;
use collector::sanitizer::Check;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

pub struct Inspector {
    pub capture: Capture,
    debugger: Option<Debugger>,
    /// With these there is no capture and no debugger.
    overrides: Option<Overrides>,
    objects: Objects,
    /// The application has enqueued a command since it last waited.
    is_busy: AtomicBool,
}

per_session!(Inspector);

/// The event that a successful call has created for its command.
fn new_event(args: Args) -> Option<cl_event> {
    let position = args.function().find(Type::Event, Role::Creates)?;
    let raw = memory::written(args.words()[position], 8)? as usize;
    // SAFETY: the driver has just created the event, and the call has not returned to the application.
    Some(unsafe { cl_event::from_raw(raw) })
}

/// The state of one call, from before the real function to after it.
#[derive(Default)]
pub struct InspectedCall {
    function: usize,
    key: CallKey,
    launch: Option<LaunchNumber>,
    command: Option<Box<Command>>,
    /// The application's `blocking` argument, while the driver is given `CL_FALSE` instead.
    blocking: Option<usize>,
    /// The call sets a user event that has a callback.
    sets_off_callback: bool,
    /// The application's wait list, with the command's gate at its end.
    wait_list: Vec<cl_event>,
    /// Where the driver puts the event that the application did not ask for.
    own_event: cl_event,
    /// The position and the application's value of each argument that has a substitute.
    originals: Vec<(usize, usize)>,
    /// What an allocation gets beyond the size that the application asked for.
    padding: Option<Padding>,
    /// Why `sanitize` does not check this launch.
    unchecked: Option<String>,
    /// What an override gives this launch.
    replacement: Option<Replacement>,
}

impl Inspector {
    /// None if nothing is to be captured, checked or overridden, and there is no debugger. `channel` is the directory of
    /// a debugger or of a rewriter.
    pub fn new(settings: &Settings, channel: Option<PathBuf>) -> Option<Self> {
        let capture = Capture::new(settings, channel.as_deref().and_then(Sanitizer::at));
        let debugger = channel.and_then(Debugger::at);
        let is_inspected = capture.is_on() || debugger.is_some();
        let overrides = Overrides::new(settings, is_inspected);
        (is_inspected || overrides.is_some()).then(|| Self {
            capture,
            debugger,
            overrides,
            objects: Objects::default(),
            is_busy: AtomicBool::new(false),
        })
    }

    /// The record that says that the process is sanitized, or has overrides.
    pub fn metadata(&self) -> Option<Metadata> {
        let sanitized =
            self.capture.sanitizer.as_ref().map(|it| Metadata::Sanitized(it.selection.checks));
        sanitized.or_else(|| self.overrides.as_ref().map(Overrides::metadata))
    }

    /// Comes when the process exits.
    pub fn close(&self, session: &Session) {
        self.overrides.iter().for_each(|it| it.close(session));
    }

    /// Makes this the inspector of a new session.
    pub fn join(self, session: &'static Session) {
        let checks = self.capture.sanitizer.as_ref().map(|it| it.selection.checks);
        session.set(checks.filter(|it| it.has(Check::OutOfBounds)).map(|_| Paddings::default()));
        session.set(Some(self));
    }

    /// Begins the capture of a call, and gives a launch its checks.
    fn begin_capture(&self, capturer: &Capturer, args: Args, inspected: &mut InspectedCall) {
        let (capture, launch) = (&self.capture, inspected.launch.as_ref());
        let sanitizer = capture.sanitizer.as_ref().inspect(|it| it.before(capturer.driver, args));
        let admission = sanitizer.zip(launch).map(|(it, launch)| it.admit(capturer.driver, launch));
        inspected.command = capture.before(capturer, args, launch, admission == Some(Ok(())));
        inspected.unchecked =
            admission.zip(launch).and_then(|(admission, launch)| match admission {
                Ok(()) => {
                    capture.check(capturer, (args, launch), inspected.command.as_deref_mut()).err()
                }
                Err(reason) => Some(reason.into()),
            });
    }

    /// Stops for the debugger, if its board has the flag at `position`.
    #[inline(never)]
    fn stop(&self, driver: &Driver, args: Args, inspected: &InspectedCall, position: usize) {
        let Some(debugger) = self.debugger.as_ref().filter(|it| it.board.wants(position)) else {
            return;
        };
        let arrival = Arrival {
            pid: std::process::id(),
            // SAFETY: the call has no arguments.
            tid: unsafe { libc::syscall(libc::SYS_gettid) } as u32,
            call: inspected.key,
            function: inspected.function,
            has_failed: position == Board::FAILURES,
            launch: inspected.launch.clone(),
            may_be_in_callback: driver.call.may_be_in_callback() && self.objects.has_callbacks(),
        };
        debugger.stop(&Stop {
            driver,
            objects: &self.objects,
            capture: &self.capture,
            args,
            arrival,
        });
    }

    /// Comes before the real function. It may replace arguments by pointers into its result, which
    /// [`Self::after`] frees. An exception may unwind past that, so the result is no `Box`.
    ///
    /// # Safety
    /// `passed` are the application's arguments for `function`, in this call.
    #[cold]
    #[inline(never)]
    pub unsafe fn before(
        &self,
        call: OpenCall,
        binding: &Binding,
        function: usize,
        passed: &mut [usize],
    ) -> Option<*mut InspectedCall> {
        contain(|| {
            // SAFETY: the caller vouches for the arguments.
            let args = unsafe { Args::new(function, passed) };
            if self.overrides.as_ref().is_some_and(|it| !it.follows(args)) {
                return None;
            }
            let (driver, mut key) = (Driver::new(call, binding.loader()?), CallKey::default());
            call.with_stream(|stream| (key.stream, key.entry) = stream.position());
            // The driver is given an address within it, so it must not be moved again.
            let inspected =
                Box::leak(Box::new(InspectedCall { function, key, ..Default::default() }));
            if let Some(overrides) = &self.overrides {
                inspected.replacement = overrides.before(&driver, &self.objects, args);
                let replaced =
                    inspected.replacement.as_ref().map(|it| overrides.arguments(it, function));
                replaced
                    .into_iter()
                    .flatten()
                    .flatten()
                    .for_each(|(at, word)| inspected.substitute(passed, at, word));
                return Some(std::ptr::from_mut(inspected));
            }
            match (args.function().action, args.function().returns) {
                (Action::Enqueue(CommandKind::Launch, _), _) => {
                    inspected.launch = self.objects.count_launch(args)
                }
                (Action::SetUserEventStatus, _) => {
                    let callbacks = call.session().get::<Callbacks>().zip(args.get(Type::Event));
                    inspected.sets_off_callback =
                        callbacks.is_some_and(|(callbacks, event)| callbacks.may_be_due_for(event));
                }
                _ => {}
            }
            self.stop(&driver, args, inspected, function);
            if matches!(args.function().action, Action::Finish | Action::WaitForEvents)
                || args.function().returns == Returns::Value(Type::Queue)
            {
                call.mark_application_thread();
            }
            if references::defer_free(&driver, args) {
                // Freeing a null pointer does nothing.
                passed[Role::Releases.position(function)?] = 0;
            } else if self.capture.is_on() {
                let capturer = self.capture.capturer(&driver, &self.objects, key);
                self.begin_capture(&capturer, args, inspected);
                let (replacements, enlarged) =
                    (inspected.replacements(args), padding::enlarge(&driver, args));
                for (position, word) in replacements.unwrap_or_default() {
                    passed[position] = word;
                }
                inspected.substitute_kernel(passed);
                if let Some((padding, position, size)) = enlarged {
                    inspected.padding = Some(padding);
                    inspected.substitute(passed, position, size);
                } else if references::FREES.contains(&function) {
                    let position = Role::Releases.position(function)?;
                    inspected.substitute(
                        passed,
                        position,
                        padding::release(call.session(), passed[position]),
                    );
                }
            }
            Some(std::ptr::from_mut(inspected))
        })
    }

    /// Comes after the call's exit is recorded.
    ///
    /// # Safety
    /// `inspected` and `passed` are as [`Self::before`] left them for this call.
    #[cold]
    #[inline(never)]
    pub unsafe fn after(
        &self,
        call: OpenCall,
        binding: &Binding,
        inspected: *mut InspectedCall,
        passed: &[usize],
        result: usize,
    ) -> Option<()> {
        // SAFETY: the caller vouches for the pointer and for the arguments.
        let args = unsafe { Args::new((*inspected).function, passed) };
        let (driver, succeeded) = (Driver::new(call, binding.loader()?), args.succeeded(result));
        let outcome = succeeded.then(|| (result, new_event(args)));
        // SAFETY: `before` has leaked the box, and the driver has done with the arguments.
        let mut inspected = unsafe { Box::from_raw(inspected) };
        if let Some(overrides) = &self.overrides {
            overrides.after(&driver, &self.objects, args, succeeded.then_some(result));
            inspected
                .replacement
                .take()
                .filter(|_| succeeded)
                .inspect(|it| overrides.count(&driver, it));
            private::release_dropped(call);
            return Some(());
        }
        if self.capture.is_on() {
            let capturer = self.capture.capturer(&driver, &self.objects, inspected.key);
            self.capture.after(&capturer, args, inspected.command.take(), outcome);
        }
        if succeeded {
            inspected.release_own_event(&driver);
            self.objects.update(&driver, args, result);
        } else if let Some(launch) = &inspected.launch {
            self.objects.uncount_launch(launch);
        }
        if let Some(sanitizer) = &self.capture.sanitizer {
            let capturer = self.capture.capturer(&driver, &self.objects, inspected.key);
            match inspected.unchecked.take().zip(inspected.launch.clone()).filter(|_| succeeded) {
                Some((reason, launch)) => sanitizer.pass(&capturer, args, launch, reason),
                None => sanitizer.after(&capturer, args, succeeded.then_some(result)),
            }
        }
        private::release_dropped(call);
        self.catch_up(call, args, &inspected);
        // A null entry point says only that there is no such function.
        if !succeeded && args.function().returns != Returns::Value(Type::EntryPoint) {
            self.stop(&driver, args, &inspected, Board::FAILURES);
        }
        Some(())
    }
}
