//! Dispatches each call that device timing takes part in to the code that handles it.

use super::enqueue::{Enqueue, EnqueueSite, TimedEnqueue};
use super::switch::ProfilingSwitch;
use super::{Devices, Hook, events, profiling, programs, queries, releases, schedule};
use crate::arguments::{Args, Selector};
use crate::binding::{Binding, Loader};
use crate::driver::Driver;
use crate::memory;
use crate::session::OpenCall;
use crate::session::contain;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{BuildStep, Role, Status, Subject, Type};
use std::sync::atomic::Ordering::Relaxed;

/// Device timing's part in one call. It holds nothing to drop, and does not move while the
/// arguments point into it.
pub struct Interception {
    hook: &'static Hook,
    function: usize,
    call: OpenCall,
    binding: &'static Binding,
    devices: &'static Devices,
    timed: TimedEnqueue,
    /// What the tracer passes in the place of an argument.
    replacement: Option<*mut [u8]>,
    /// How many commands the queue of a `clFinish` had when the call began.
    enqueued: u64,
    /// The profiling switch of the call's queue, if the call has entered it.
    switch: Option<&'static ProfilingSwitch>,
    /// The tracer has a reference to the program that is being built.
    holds_program: bool,
}

impl Interception {
    /// None if device timing is off.
    ///
    /// # Safety
    /// `hook` is that of `function`. The methods get only the arguments and the result of this call
    /// of it, and `after` is called at most once.
    #[inline(always)]
    pub unsafe fn new(
        hook: &'static Hook,
        function: usize,
        call: OpenCall,
        binding: &'static Binding,
    ) -> Option<Self> {
        let is_left_alone = matches!(hook, Hook::Enqueue(_)) && call.is_omitted();
        let devices = call.session().get::<Devices>().filter(|_| !is_left_alone)?;
        Some(Self {
            hook,
            function,
            call,
            binding,
            devices,
            timed: TimedEnqueue::default(),
            replacement: None,
            holds_program: false,
            enqueued: 0,
            switch: None,
        })
    }

    fn loader(&self) -> Option<&'static Loader> {
        self.binding.loader().filter(|_| self.call.is_current())
    }

    fn driver(&self) -> Option<Driver> {
        Some(Driver::new(self.call, self.loader()?))
    }

    fn args<'a>(&self, words: &'a [usize]) -> Args<'a> {
        // SAFETY: the caller of `new` has promised that these are the arguments.
        unsafe { Args::new(self.function, words) }
    }

    fn replace(&mut self, argument: &mut usize, bytes: Vec<u8>) {
        *argument = self.replacement.insert(Box::into_raw(bytes.into())).expose_provenance();
    }

    /// In the place of [`Self::before`] for an enqueue, whose code must stay small: a driver's launch
    /// leaves little of it in the cache. `caller` is the call's return address.
    #[inline(never)]
    pub fn before_enqueue(&mut self, enqueue: &Enqueue, passed: &mut [usize], caller: usize) {
        contain(|| {
            let handle = enqueue.queue(self.args(passed));
            let queue = handle.and_then(|it| self.devices.queues.get(it.raw()));
            self.switch = queue.and_then(|queue| queue.switch.enter());
            let (switch, binding, site) = (self.switch, self.binding, (self.function, caller));
            let place = EnqueueSite { handle, queue, switch, binding, site };
            self.timed.begin(self.devices, self.call, (enqueue, place), passed);
            Some(())
        });
    }

    /// In the place of [`Self::after`] for an enqueue.
    #[inline(never)]
    pub fn after_enqueue(&self, enqueue: &Enqueue, passed: &[usize], succeeded: bool) {
        self.switch.into_iter().for_each(ProfilingSwitch::leave);
        if let Some(loader) = self.loader().filter(|_| succeeded) {
            self.timed.end(self.devices, (self.call, loader), enqueue, self.args(passed));
        }
    }

    /// May change the arguments, or give the result without the real function.
    #[inline(never)]
    pub fn before(&mut self, passed: &mut [usize]) -> Option<usize> {
        contain(|| {
            let (devices, call, args) = (self.devices, self.call, self.args(passed));
            let queue = || devices.queues.get(args.get(Type::Queue)?);
            let context = || args.get(Type::Context);
            let asks = |question| args.question() == Some(question);
            match *self.hook {
                Hook::Finish => {
                    let queue = queue()?;
                    (self.enqueued, self.switch) = (queue.backlog.added(), queue.switch.enter());
                }
                Hook::SetContextCallback => _ = devices.watched_contexts.entry(context()?),
                Hook::UnloadPlatform => {
                    releases::abandon_platform(devices, &self.driver()?, args.handle()?)
                }
                Hook::RetainQueue => queue()?.retain(),
                Hook::ReleaseQueue => releases::release_queue(devices, call, queue()?),
                Hook::ReleaseContext => releases::release_context(devices, call, context()?),
                Hook::CreateQueue { properties, needs_profiling: false } => {
                    match args.get(Type::Property) {
                        Some(list) => {
                            self.replace(&mut passed[properties], profiling::profiled_list(list)?)
                        }
                        None => {
                            passed[properties] =
                                profiling::profiled(passed[properties] as u64) as usize
                        }
                    }
                }
                Hook::SetQueueProperty => {
                    self.switch = queue().and_then(|queue| queue.switch.enter());
                    profiling::keep_profiling(devices, passed)
                }
                // Events that have ended must not be counted.
                Hook::Query(Subject::Queue) if asks(CL_QUEUE_REFERENCE_COUNT) => {
                    schedule::poll_now(call, queue()?)?
                }
                Hook::Query(Subject::Context) if asks(CL_CONTEXT_REFERENCE_COUNT) => {
                    releases::release_ended_events(devices, call, context()?)
                }
                Hook::Query(Subject::Queue) if asks(CL_QUEUE_PROPERTIES_ARRAY) => {
                    return profiling::answer_properties(devices, &self.driver()?, args);
                }
                Hook::Query(Subject::Profiling) if devices.hides_profiling.load(Relaxed) => {
                    return profiling::refuse_profiling(devices, &self.driver()?, args.handle()?);
                }
                Hook::Query(Subject::Build) if devices.nv_verbose => {
                    return programs::answer_options(&self.driver()?, args);
                }
                Hook::Build(BuildStep::Compile | BuildStep::CompileAndLink) => {
                    let (driver, program) = (self.driver()?, args.handle::<cl_program>()?);
                    programs::forget_binary(devices, program);
                    // AMD's and Intel's drivers run a build's callback before the call returns, and the
                    // callback may release the program. So the tracer holds it until it has read
                    // the log.
                    self.holds_program = args.non_null(Type::Callback).is_some()
                        && program.raw() != 0
                        // SAFETY: the function takes only the program.
                        && unsafe { driver.clRetainProgram(program) }.is_ok();
                    if devices.nv_verbose {
                        let options = &mut passed[Role::Options.position(self.function)?];
                        let verbose = programs::verbose_options(&driver, program, *options)?;
                        self.replace(options, verbose);
                    }
                }
                _ => {}
            }
            None
        })
    }

    /// Whether the call must be made again as the application asked: a queue refused to profile.
    pub fn must_repeat(&self, given: &[usize], passed: &mut [usize], result: usize) -> bool {
        let Hook::CreateQueue { properties, .. } = *self.hook else { return false };
        let must = passed[properties] != given[properties]
            && (result == 0 || !self.args(passed).succeeded(result));
        if must {
            passed[properties] = given[properties];
        }
        must
    }

    /// Takes the tracer's effects out of the outputs, before they are recorded.
    #[inline(never)]
    pub fn amend(&self, given: &[usize], result: usize) {
        contain(|| {
            let args = self.args(given);
            match *self.hook {
                _ if result as i32 != CL_SUCCESS.code() => {}
                Hook::Query(Subject::Queue) => profiling::hide_in_answer(self.devices, args)?,
                Hook::SetQueueProperty => profiling::property_was_set(self.devices, args),
                Hook::Query(Subject::Event) if args.question()? == CL_EVENT_REFERENCE_COUNT => {
                    events::hide_reference(self.devices, &self.driver()?, args)?
                }
                _ => {}
            }
            Some(())
        });
    }

    /// Follows the call up, once its exit is recorded.
    #[inline(never)]
    pub fn after(&self, given: &[usize], passed: &[usize], result: usize) -> Option<()> {
        if let Some(replacement) = self.replacement {
            // SAFETY: `replace` made it, and the call that borrowed it has returned.
            drop(unsafe { Box::from_raw(replacement) });
        }
        self.switch.into_iter().for_each(ProfilingSwitch::leave);
        let (devices, call, args) = (self.devices, self.call, self.args(passed));
        let succeeded = args.succeeded(result);
        let queue = || devices.queues.get(args.get(Type::Queue)?);
        let has_callback = || args.non_null(Type::Callback).is_some();
        match *self.hook {
            Hook::Finish => {
                call.mark_application_thread();
                devices.count_wait();
                let queue = queue();
                queue.filter(|_| succeeded).inspect(|it| it.backlog.mark_ended(self.enqueued));
                schedule::after_wait(devices, call, queue.into_iter());
            }
            Hook::WaitForEvents => {
                call.mark_application_thread();
                let failed = result as i32 == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST.code();
                let count = if succeeded || failed { args.count(Role::Waits)? } else { 0 };
                let list = args.get(Role::Waits)?;
                let raw = |index| Some(memory::written(list + 8 * index, 8)? as usize);
                // SAFETY: the driver has just accepted these events.
                let event = |index| raw(index).map(|it| unsafe { cl_event::from_raw(it) });
                self.after_events((0..count).filter_map(event), failed)?;
            }
            // Some applications retain and release their queue around every launch.
            Hook::ReleaseQueue if queue()?.is_released() => {
                schedule::after_wait(devices, call, queue().into_iter())
            }
            Hook::ReleaseContext => _ = schedule::poll_all(devices, call),
            // Some applications wait by asking until a command has ended.
            Hook::Query(Subject::Event)
                if succeeded && args.question()? == CL_EVENT_COMMAND_EXECUTION_STATUS =>
            {
                let status = memory::written(args.get(Type::Info)?, 4)? as i32;
                if status <= CL_COMPLETE {
                    self.after_events(args.handle().into_iter(), status < CL_COMPLETE)?;
                }
            }
            Hook::ListDevices if succeeded => {
                let driver = self.driver()?;
                for device in args.array(Type::Device)? {
                    // SAFETY: the driver has just listed it.
                    queries::of_platform(&driver, unsafe { cl_device_id::from_raw(device) });
                }
            }
            Hook::CreateContext if succeeded => {
                devices.reports_errors.fetch_or(has_callback(), Relaxed);
                // SAFETY: the call has just returned this context.
                queries::of_context(&self.driver()?, unsafe { cl_context::from_raw(result) })
            }
            Hook::CreateQueue { properties, .. } if succeeded => {
                call.mark_application_thread();
                let (driver, is_changed) =
                    (self.driver()?, given[properties] != passed[properties]);
                // SAFETY: the call has just returned this queue.
                let queue = unsafe { cl_command_queue::from_raw(result) };
                profiling::created(devices, &driver, queue, self.args(given), is_changed);
                driver.keep_loader_loaded();
                queries::of_device(&driver, args.handle()?);
            }
            Hook::Build(step) => {
                devices.builds_in_background.fetch_or(has_callback(), Relaxed);
                let driver = self.driver()?;
                let (program, status) = match step {
                    BuildStep::Link => {
                        // SAFETY: it is null or new. It is not used if a callback may have released it.
                        let program = unsafe { cl_program::from_raw(result) };
                        programs::forget_binary(devices, program);
                        (program, CL_SUCCESS)
                    }
                    _ => (args.handle()?, Status::from_code(result as i32)),
                };
                // A link's callback gets the program before the tracer can hold it.
                if !has_callback() || self.holds_program {
                    programs::record_logs(&driver, program, status);
                }
                if self.holds_program {
                    // SAFETY: `before` took this reference.
                    let _ = unsafe { driver.clReleaseProgram(program) };
                }
            }
            Hook::CreateKernels if succeeded => {
                let driver = self.driver()?;
                for kernel in args.created(result)? {
                    // SAFETY: the call has just made it.
                    let kernel = unsafe { cl_kernel::from_raw(kernel) };
                    queries::of_kernel(devices, &driver, kernel, args);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// The application has learnt that these events have ended.
    fn after_events(&self, ended: impl Iterator<Item = cl_event>, has_failure: bool) -> Option<()> {
        self.devices.count_wait();
        // Within a callback or a signal handler, a query could meet a lock that this thread holds.
        let driver =
            self.driver().filter(|_| !self.call.is_nested() && self.devices.busy.has_any())?;
        let queues = ended.filter_map(|event| {
            let queue = events::queue_of(self.devices, &driver, event)?;
            events::mark_ended(queue, &driver, event, has_failure);
            Some(queue)
        });
        schedule::after_wait(self.devices, self.call, queues);
        Some(())
    }
}
