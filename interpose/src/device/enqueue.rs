//! Gets an event for each command that is to be timed.

use super::backlog::Pending;
use super::queue::Queue;
use super::{Devices, schedule, times};
use crate::arguments::memory;
use crate::driver::{Driver, cl};
use crate::entry::binding::Loader;
use crate::process::thread::OpenCall;
use collector::api::constants::*;
use collector::api::{Encoding, FUNCTIONS, Role, Type};
use collector::format::annotation::Timing;
use collector::format::metadata::{DeviceTiming, Metadata};
use collector::record::CancelGuard;
use std::sync::atomic::Ordering::Relaxed;

/// Where an enqueue function has the parameters that matter here.
#[derive(Clone, Copy)]
pub struct Enqueue {
    /// None for a command buffer, which has its own.
    queue: Option<usize>,
    event: Option<usize>,
    /// `clEnqueueMarker` must still fail without an event.
    needs_event: bool,
    blocking: Option<usize>,
    kernel: Option<usize>,
}

impl Enqueue {
    pub const fn of(id: usize) -> Self {
        let function = &FUNCTIONS[id];
        Self {
            queue: match function.with_type(Type::Queue) {
                Some(at) if matches!(function.params[at].kind.encoding, Encoding::Value) => {
                    Some(at)
                }
                _ => None,
            },
            event: function.find(Type::Event, Role::Creates),
            needs_event: id == cl!(clEnqueueMarker),
            blocking: function.find(Type::Bool, Role::Blocking),
            kernel: function.find(Type::Kernel, Role::None),
        }
    }
}

/// One enqueue, from before the real function to after it.
#[derive(Default)]
pub struct TimedEnqueue {
    /// Its `event` is where the driver puts one that the application did not ask for.
    command: Pending,
    untimed: Option<Timing>,
    /// How many commands its queue had before it.
    earlier: u64,
}

impl TimedEnqueue {
    #[inline]
    pub fn begin(
        &mut self,
        devices: &Devices,
        call: OpenCall,
        enqueue: Enqueue,
        args: &mut [usize],
    ) {
        call.with_stream(|stream| (self.command.stream, self.command.entry) = stream.position());
        let profiles = |queue: &Queue| queue.has(CL_QUEUE_PROFILING_ENABLE);
        let is_skipped = |kernel: usize| devices.samples && !devices.samplers.takes(args[kernel]);
        let queue = enqueue.queue.and_then(|queue| devices.queues.get(args[queue]));
        self.earlier = queue.map_or(0, |queue| queue.backlog.added());
        match enqueue.event {
            None => self.untimed = Some(Timing::NoEvent),
            _ if enqueue.queue.is_some() && !queue.is_some_and(profiles) => {
                self.untimed = Some(Timing::NoProfiling);
            }
            _ if enqueue.kernel.is_some_and(is_skipped) => self.untimed = Some(Timing::NotSampled),
            Some(event) if args[event] == 0 && !enqueue.needs_event => {
                args[event] = (&raw mut self.command.event).expose_provenance();
            }
            Some(_) => {}
        }
    }

    /// The call has succeeded.
    #[inline]
    pub fn end(
        &self,
        devices: &'static Devices,
        (call, loader): (OpenCall, &'static Loader),
        enqueue: Enqueue,
        args: &[usize],
    ) {
        if !devices.has_begun.load(Relaxed) && !devices.has_begun.swap(true, Relaxed) {
            let _cancellation = CancelGuard::begin();
            call.session().write_metadata(vec![Metadata::DeviceTiming(DeviceTiming {
                sampled: devices.samples,
            })]);
            // Handlers run in reverse order, so this one runs before those that tear the driver down.
            // SAFETY: the library is never unmapped.
            unsafe { libc::atexit(schedule::at_exit) };
        }
        let handle = enqueue.queue.map(|queue| args[queue]);
        let held = match (self.untimed, enqueue.event) {
            (None, Some(event)) => self.hold(devices, (call, loader), args[event], handle),
            (untimed, _) => Err(untimed.unwrap_or(Timing::NoEvent)),
        };
        if let Err(timing) = held {
            times::record(call, &self.command, timing);
        }
        let Some(queue) = held.ok().map(|held| held.0).or_else(|| devices.queues.get(handle?))
        else {
            return;
        };
        if enqueue.blocking.is_none_or(|blocking| args[blocking] as u32 == 0) {
            return schedule::after_enqueue(devices, call, queue, self.command.entry);
        }
        if queue.is_in_order() {
            // Another thread's command may have come between, and need not have ended.
            let is_next = held.is_ok_and(|(_, sequence)| sequence == self.earlier);
            queue.backlog.mark_ended(self.earlier + u64::from(is_next));
        }
        call.mark_application_thread();
        schedule::after_wait(devices, call, [queue].into_iter());
    }

    /// Adds the event at `place` to its queue's backlog. Returns the queue, and the place in it.
    #[inline]
    fn hold(
        &self,
        devices: &'static Devices,
        (call, loader): (OpenCall, &'static Loader),
        place: usize,
        queue: Option<usize>,
    ) -> Result<(&'static Queue, u64), Timing> {
        let is_own = place == (&raw const self.command.event).addr();
        let event =
            memory::written(place, 8).filter(|&event| event != 0).ok_or(Timing::NoEvent)? as usize;
        let queue = queue.or_else(|| Driver::new(call, loader).queue_of(event));
        let queue = queue.and_then(|queue| devices.queues.get(queue));
        let Some(queue) = queue.filter(|queue| queue.has(CL_QUEUE_PROFILING_ENABLE)) else {
            if is_own {
                Driver::new(call, loader).release_event(event);
            }
            return Err(Timing::NoProfiling);
        };
        if !is_own {
            let driver = queue.backlog.driver(call).ok_or(Timing::NoProfiling)?;
            // SAFETY: the function takes only the event.
            match unsafe { driver.invoke(cl!(clRetainEvent), [event]) } {
                CL_SUCCESS => {}
                error => return Err(Timing::Refused(error)),
            }
        }
        Ok((queue, schedule::add(devices, queue, Pending { event, ..self.command })))
    }
}
