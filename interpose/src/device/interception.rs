//! Leads each call that device timing takes part in to its handling.

use super::enqueue::TimedEnqueue;
use super::{Devices, Hook, events, programs, queries, queues, schedule};
use crate::arguments::memory;
use crate::driver::Driver;
use crate::entry::binding::{Binding, Loader};
use crate::process::thread::OpenCall;
use collector::api::constants::*;
use collector::api::{FUNCTIONS, Returns};
use std::sync::atomic::Ordering::Relaxed;

/// Device timing's part in one call. It holds nothing to drop, and does not move while the
/// arguments point into it.
pub struct Interception {
    hook: Hook,
    function: usize,
    call: OpenCall,
    binding: &'static Binding,
    devices: &'static Devices,
    timed: TimedEnqueue,
    /// What the tracer passes in the place of an argument.
    lent: Option<*mut [u8]>,
    /// How many commands the queue of a `clFinish` had when the call began.
    enqueued: u64,
    /// The tracer has a reference to the program that is being built.
    holds_program: bool,
}

impl Interception {
    /// None if device timing is off.
    #[inline]
    pub fn new(
        hook: Hook,
        function: usize,
        call: OpenCall,
        binding: &'static Binding,
    ) -> Option<Self> {
        let is_left_alone = matches!(hook, Hook::Enqueue(_)) && call.is_omitted();
        let devices = call.session().devices.as_ref().filter(|_| !is_left_alone)?;
        Some(Self {
            hook,
            function,
            call,
            binding,
            devices,
            timed: TimedEnqueue::default(),
            lent: None,
            holds_program: false,
            enqueued: 0,
        })
    }

    fn loader(&self) -> Option<&'static Loader> {
        self.binding.loader().filter(|_| self.call.is_current())
    }

    fn driver(&self) -> Option<Driver> {
        Some(Driver::new(self.call, self.loader()?))
    }

    fn lend(&mut self, argument: &mut usize, bytes: Vec<u8>) {
        *argument = self.lent.insert(Box::into_raw(bytes.into())).expose_provenance();
    }

    /// May change the arguments, or give the result without the real function.
    #[inline(never)]
    pub fn before(&mut self, args: &mut [usize]) -> Option<usize> {
        crate::contain(|| {
            let devices = self.devices;
            let asks = |question: u32| args[1] as u32 == question;
            match self.hook {
                Hook::Enqueue(enqueue) => self.timed.begin(devices, self.call, enqueue, args),
                Hook::Finish => self.enqueued = devices.queues.get(args[0])?.backlog.added(),
                Hook::SetContextCallback => _ = devices.watched_contexts.entry(args[0]),
                Hook::UnloadPlatform => queues::abandon_platform(devices, &self.driver()?, args[0]),
                Hook::RetainQueue => devices.queues.get(args[0])?.retain(),
                Hook::ReleaseQueue => {
                    queues::release(devices, self.call, devices.queues.get(args[0])?)
                }
                Hook::ReleaseContext => queues::release_context(devices, self.call, args[0]),
                Hook::CreateQueue { takes_list: false } => {
                    args[2] = queues::profiled(args[2] as u64) as usize
                }
                Hook::CreateQueue { takes_list: true } => {
                    let list = queues::profiled_list(args[2])?;
                    self.lend(&mut args[2], list);
                }
                Hook::SetQueueProperty => queues::keep_profiling(devices, args),
                // Events that have ended must not be counted.
                Hook::QueueInfo if asks(CL_QUEUE_REFERENCE_COUNT) => {
                    schedule::poll_now(self.call, devices.queues.get(args[0])?)?
                }
                Hook::ContextInfo if asks(CL_CONTEXT_REFERENCE_COUNT) => {
                    queues::release_ended_events(devices, self.call, args[0])
                }
                Hook::QueueInfo if asks(CL_QUEUE_PROPERTIES_ARRAY) => {
                    return queues::answer_properties(devices, &self.driver()?, args);
                }
                Hook::ProfilingInfo if devices.hides_profiling.load(Relaxed) => {
                    return queues::refuse_profiling(devices, &self.driver()?, args[0]);
                }
                Hook::Build { options, notify, links: false } => {
                    let driver = self.driver()?;
                    programs::forget_binary(devices, args[0]);
                    self.holds_program = args[notify] != 0 && programs::retain(&driver, args[0]);
                    if devices.nv_verbose {
                        let verbose = programs::verbose_options(&driver, args[0], args[options])?;
                        self.lend(&mut args[options], verbose);
                    }
                }
                Hook::BuildInfo if devices.nv_verbose => {
                    return programs::answer_options(&self.driver()?, args);
                }
                _ => {}
            }
            None
        })
    }

    /// Whether the call must be made again as the application asked: a queue refused to profile.
    pub fn must_repeat(&self, given: &[usize], passed: &mut [usize], result: usize) -> bool {
        // Some drivers return a handle with an error.
        let must = matches!(self.hook, Hook::CreateQueue { .. })
            && passed[2] != given[2]
            && (result == 0 || memory::number(passed[3], 4).is_some_and(|status| status != 0));
        if must {
            passed[2] = given[2];
        }
        must
    }

    /// Takes the tracer's doings out of the outputs, before they are recorded.
    #[inline(never)]
    pub fn amend(&self, given: &[usize], result: usize) {
        crate::contain(|| {
            match self.hook {
                _ if result as i32 != CL_SUCCESS => {}
                Hook::QueueInfo => queues::hide_in_answer(self.devices, given),
                Hook::SetQueueProperty => queues::property_was_set(self.devices, given),
                Hook::EventInfo if given[1] as u32 == CL_EVENT_REFERENCE_COUNT && given[3] != 0 => {
                    events::hide_reference(self.devices, &self.driver()?, given[0], given[3])?
                }
                _ => {}
            }
            Some(())
        });
    }

    /// Follows the call up, once its exit is recorded.
    #[inline(never)]
    pub fn after(&self, given: &[usize], passed: &[usize], result: usize) -> Option<()> {
        if let Some(lent) = self.lent {
            // SAFETY: `lend` made it, and the call that borrowed it has returned.
            drop(unsafe { Box::from_raw(lent) });
        }
        let succeeded = match FUNCTIONS[self.function].returns {
            Returns::Status => result as i32 == CL_SUCCESS,
            _ => memory::written(passed[passed.len() - 1], 4) == Some(0),
        };
        let devices = self.devices;
        match self.hook {
            Hook::Enqueue(enqueue) if succeeded => {
                self.timed.end(devices, (self.call, self.loader()?), enqueue, passed)
            }
            Hook::Finish => {
                self.call.note_that_thread_waits();
                let queue = devices.queues.get(given[0]);
                queue.filter(|_| succeeded).inspect(|it| it.backlog.note_ended(self.enqueued));
                schedule::after_wait(devices, self.call, queue.into_iter());
            }
            Hook::WaitForEvents => {
                self.call.note_that_thread_waits();
                let failed = result as i32 == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
                let count = if succeeded || failed { given[0] as u32 as usize } else { 0 };
                let event = |index| Some(memory::written(given[1] + 8 * index, 8)? as usize);
                self.after_events((0..count).filter_map(event), failed)?;
            }
            Hook::ReleaseQueue => {
                schedule::after_wait(devices, self.call, devices.queues.get(given[0]).into_iter())
            }
            Hook::ReleaseContext => _ = schedule::poll_all(devices, self.call),
            // Some applications wait by asking until a command has ended.
            Hook::EventInfo
                if succeeded && given[1] as u32 == CL_EVENT_COMMAND_EXECUTION_STATUS =>
            {
                let status = memory::written(given[3], 4)? as i32;
                if status <= CL_COMPLETE {
                    self.after_events([given[0]].into_iter(), status < CL_COMPLETE)?;
                }
            }
            Hook::ListDevices if succeeded && given[3] != 0 => {
                let driver = self.driver()?;
                for device in filled(given[2], given[3], passed[4]) {
                    queries::of_platform(&driver, device);
                }
            }
            Hook::CreateContext { notify } if succeeded => {
                devices.reports_errors.fetch_or(given[notify] != 0, Relaxed);
                queries::of_context(&self.driver()?, result)
            }
            Hook::CreateQueue { .. } | Hook::CreateProfilingQueue if succeeded => {
                let takes_list = matches!(self.hook, Hook::CreateQueue { takes_list: true });
                self.call.note_that_thread_waits();
                let driver = self.driver()?;
                queues::created(
                    devices,
                    &driver,
                    result,
                    [given[0], given[1]],
                    takes_list,
                    [given[2], passed[2]],
                );
                driver.keep_loader_loaded();
                queries::of_device(&driver, given[1]);
            }
            Hook::Build { notify, links, .. } => {
                devices.builds_in_background.fetch_or(given[notify] != 0, Relaxed);
                let driver = self.driver()?;
                let (program, status) =
                    if links { (result, CL_SUCCESS) } else { (given[0], result as i32) };
                if links {
                    programs::forget_binary(devices, program);
                }
                // A link's callback gets the program before the tracer can hold it.
                if given[notify] == 0 || self.holds_program {
                    programs::built(&driver, program, status);
                }
                if self.holds_program {
                    programs::release(&driver, program);
                }
            }
            Hook::CreateKernel if succeeded => queries::of_kernel(devices, &self.driver()?, result),
            Hook::CreateKernels if succeeded && given[2] != 0 => {
                let driver = self.driver()?;
                for kernel in filled(given[1], given[2], passed[3]) {
                    queries::of_kernel(devices, &driver, kernel);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// The application has learnt that these events have ended.
    fn after_events(&self, ended: impl Iterator<Item = usize>, has_failure: bool) -> Option<()> {
        // Within a callback or a signal handler, a query could meet a lock that this thread holds.
        let driver = self.driver().filter(|_| !self.call.is_nested())?;
        let queues = ended.filter_map(|event| {
            has_failure.then(|| events::note_failure(self.devices, &driver, event));
            events::queue_of(self.devices, &driver, event)
        });
        schedule::after_wait(self.devices, self.call, queues);
        Some(())
    }
}

/// The handles that a call put into an array with room for `room`, and counted at `count`.
fn filled(room: usize, array: usize, count: usize) -> impl Iterator<Item = usize> {
    let count = (room as u32).min(memory::number(count, 4).unwrap_or(0) as u32) as usize;
    (0..count).filter_map(move |index| Some(memory::number(array + 8 * index, 8)? as usize))
}
