//! The hooks that the handler calls before and after the real function.

use super::capture::{Capture, Capturer, Command, Sanitizer};
use super::objects::{LaunchNumber, Objects};
use super::overrides::{Overrides, Replacement};
use super::padding::{self, Padding, Paddings};
use super::stop::{Debugger, Stop};
use super::{private, references};
use crate::arguments::{Args, Selector as _};
use crate::binding::Binding;
use crate::callbacks::Callbacks;
use crate::driver::{Driver, cl};
use crate::memory;
use crate::session::{OpenCall, Session, contain, per_session};
use collector::api::handles::cl_event;
use collector::api::{
    Action, Arg, CommandKind, Encoding, FUNCTIONS, Returns, Role, Status, Subject, Type,
};
use collector::control::{Arrival, Board};
use collector::format::capture::CallKey;
use collector::format::metadata::Metadata;
use collector::options::Settings;
use collector::sanitizer::Check;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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

/// The event that a successful call has created for its command.
fn new_event(args: Args) -> Option<cl_event> {
    let position = args.function().find(Type::Event, Role::Creates)?;
    let raw = memory::written(args.words()[position], 8)? as usize;
    // SAFETY: the driver has just created the event, and the call has not returned to the application.
    Some(unsafe { cl_event::from_raw(raw) })
}

/// Makes a call that the driver has accepted fail with `error`, and returns its result.
fn fail(args: Args, error: Status) -> usize {
    let mut params = args.function().params.iter();
    let Some(at) = params.position(|it| matches!(it.kind.encoding, Encoding::ErrorCode)) else {
        return error.code() as usize;
    };
    args.write_output(Arg(at), &error.code().to_ne_bytes());
    0
}

impl InspectedCall {
    /// The arguments that the capture needs to change, each with its position.
    fn replacements(&mut self, args: Args) -> Option<Vec<(usize, usize)>> {
        let (command, mut all) = (self.command.as_ref()?, Vec::new());
        if let Some((gate, waits)) = command.gate.zip(args.wait_list()) {
            self.wait_list = [&waits[..], &[gate]].concat();
            all.push((args.kind(Role::Waits)?.encoding.count()?.0, self.wait_list.len()));
            let list = self.wait_list.as_ptr().expose_provenance();
            all.push((Role::Waits.position(self.function)?, list));
        }
        if command.tracer_blocks {
            self.blocking = args.get(Role::Blocking);
            all.push((Role::Blocking.position(self.function)?, 0));
        }
        // Without an event, `clEnqueueMarker` has to fail.
        if command.needs_event() && self.function != cl!(clEnqueueMarker) {
            let absent = args.function().find(Type::Event, Role::Creates);
            let absent = absent.filter(|&at| args.words()[at] == 0);
            all.extend(absent.map(|at| (at, (&raw mut self.own_event).expose_provenance())));
        }
        Some(all)
    }

    /// Gives the driver another argument, until [`Inspector::settle`].
    fn substitute(&mut self, passed: &mut [usize], position: usize, word: usize) {
        self.originals.push((position, std::mem::replace(&mut passed[position], word)));
    }

    /// Puts the checked kernel, if the launch has one, in the place of the application's.
    fn substitute_kernel(&mut self, passed: &mut [usize]) -> Option<()> {
        let kernel = self.command.as_ref()?.check.as_ref()?.kernel();
        self.substitute(passed, Type::Kernel.position(self.function)?, kernel.raw());
        Some(())
    }

    fn release_own_event(&mut self, driver: &Driver) {
        if self.own_event != cl_event::default() {
            // SAFETY: the driver has created the event for the tracer, and `take` forgets it.
            _ = unsafe { driver.clReleaseEvent(std::mem::take(&mut self.own_event)) };
        }
    }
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

    /// Whether a function's calls may get substitutes for their arguments, or for their results.
    pub const fn may_substitute(function: usize) -> bool {
        matches!(
            FUNCTIONS[function].action,
            Action::Enqueue(CommandKind::Launch, _) | Action::Allocate(_)
        ) || FUNCTIONS[function].find(Type::SharedPointer, Role::Releases).is_some()
            || function == cl!(clGetMemAllocInfoINTEL)
    }

    /// For a call that is only forwarded, as all are once recording has stopped. A free must still get the address
    /// that the driver gave.
    #[inline(always)]
    pub fn forwarded<const F: usize, const N: usize>(mut args: [usize; N]) -> [usize; N] {
        if let Some(position) = const { FUNCTIONS[F].find(Type::SharedPointer, Role::Releases) }
            && references::FREES.contains(&F)
            && let Some(session) = crate::session::own()
        {
            args[position] = padding::release(session, args[position]);
        }
        args
    }

    /// Follows the driver's refusal of a checked launch: tries a smaller variant, or else none.
    fn replace_check(
        &self,
        driver: &Driver,
        args: Args,
        inspected: &mut InspectedCall,
        status: Status,
    ) -> Option<()> {
        let command = inspected.command.as_deref_mut()?;
        let check = command.check.take()?;
        let has_another = check.reject(driver, args.handle()?, status);
        check.withdraw(driver);
        let capturer = self.capture.capturer(driver, &self.objects, inspected.key);
        inspected.unchecked = match has_another {
            true => self
                .capture
                .check(&capturer, (args, inspected.launch.as_ref()?), Some(command))
                .err(),
            false => Some(format!("the driver refused the launch with checks, with {status}")),
        };
        Some(())
    }

    /// Comes right after the real function, if that [may have substitutes](Self::may_substitute), and takes them
    /// back. Returns the call's result. None says that the driver has refused a substitute, and that the call is
    /// to be made again with `passed`. So an invalid call fails as the application made it.
    ///
    /// # Safety
    /// `inspected` and `passed` are as [`Self::before`] or this function left them for this call, and `given`
    /// are the application's arguments.
    #[cold]
    #[inline(never)]
    pub unsafe fn settle(
        call: OpenCall,
        binding: &Binding,
        inspected: *mut InspectedCall,
        (given, passed): (&[usize], &mut [usize]),
        result: usize,
    ) -> Option<usize> {
        // SAFETY: `before` has leaked the box, and the driver has done with the arguments.
        let inspected = unsafe { &mut *inspected };
        let function = inspected.function;
        // SAFETY: the caller vouches for both sets of arguments.
        let (args, succeeded) =
            unsafe { (Args::new(function, given), Args::new(function, passed).succeeded(result)) };
        let is_refused =
            !succeeded && !inspected.originals.is_empty() && !references::FREES.contains(&function);
        inspected.originals.drain(..).for_each(|(position, word)| passed[position] = word);
        let (padding, mut own_result) = (inspected.padding.take(), result);
        contain(|| {
            let driver = Driver::new(call, binding.loader().filter(|_| call.is_current())?);
            if is_refused {
                let status = Status::from_code(result as i32);
                inspected.replacement.iter_mut().for_each(|it| it.refusal = Some(status));
                call.session().get::<Self>()?.replace_check(&driver, args, inspected, status)?;
                inspected.substitute_kernel(passed)?;
            } else if succeeded && matches!(args.function().action, Action::Allocate(_)) {
                own_result = padding::add(&driver, result, padding);
            } else if succeeded && function == cl!(clGetMemAllocInfoINTEL) {
                padding::hide(&driver, args)?;
            }
            Some(())
        });
        (!is_refused).then_some(own_result)
    }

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

    /// Keeps the meaning of the application's waits during a capture. Before it learns that commands have
    /// ended, their outputs must have been read, and their deferred callbacks get time to run.
    fn catch_up(&self, call: OpenCall, args: Args, inspected: &InspectedCall) {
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
