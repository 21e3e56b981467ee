//! Gets an event for each command that is to be timed.

use super::backlog::Pending;
use super::queue::Queue;
use super::sampling::{Size, TimingDecision};
use super::switch::ProfilingSwitch;
use super::{Devices, schedule, times};
use crate::arguments::Args;
use crate::binding::{Binding, Loader};
use crate::driver::Driver;
use crate::memory;
use crate::session::OpenCall;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{Encoding, FUNCTIONS, Role, Type};
use collector::cl;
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
    size: Size,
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
            size: Size::of(function),
        }
    }

    /// The call's queue. This reads no table, unlike [`Args::handle`].
    #[inline]
    pub fn queue(&self, args: Args) -> Option<cl_command_queue> {
        // SAFETY: the table has a queue at this position, and the application is passing it.
        self.queue.map(|queue| unsafe { cl_command_queue::from_raw(args.words()[queue]) })
    }
}

/// Where a command comes from, and where it goes.
#[derive(Clone, Copy)]
pub struct EnqueueSite {
    /// Its function's position in the table, and the call's return address.
    pub site: (usize, usize),
    pub binding: &'static Binding,
    pub handle: Option<cl_command_queue>,
    pub queue: Option<&'static Queue>,
    /// The queue's profiling switch, if the call has entered it.
    pub switch: Option<&'static ProfilingSwitch>,
}

/// One enqueue, from before the real function to after it.
#[derive(Default)]
pub struct TimedEnqueue {
    /// Its `event` is where the driver puts one that the application did not ask for.
    command: Pending,
    untimed: Option<Timing>,
    /// How many commands its queue had before it.
    earlier: u64,
    queue: Option<&'static Queue>,
    /// None unless its queue is sampled.
    choice: Option<TimingDecision>,
}

impl TimedEnqueue {
    #[inline]
    pub fn begin(
        &mut self,
        devices: &'static Devices,
        call: OpenCall,
        (enqueue, place): (&Enqueue, EnqueueSite),
        args: &mut [usize],
    ) {
        call.with_stream(|stream| (self.command.stream, self.command.entry) = stream.position());
        self.queue = place.queue;
        self.earlier = place.queue.map_or(0, |queue| queue.backlog.added());
        let Some(event) = enqueue.event else { return self.untimed = Some(Timing::NoEvent) };
        let profiles = |queue: &Queue| queue.has(CL_QUEUE_PROFILING_ENABLE);
        if enqueue.queue.is_some() && !place.queue.is_some_and(profiles) {
            return self.untimed = Some(Timing::NoProfiling);
        }
        if let Some(sampler) = place.queue.and_then(|queue| devices.sampler_of(queue)) {
            let kernel = enqueue.kernel.map(|kernel| args[kernel]);
            let kind = sampler.kinds.of(place.site, kernel, enqueue.size.magnitude(args));
            let mut choice = sampler.choose(call.session(), kind, self.command.entry);
            // A command without an event costs the same either way.
            if let Some((switch, queue)) = place.switch.zip(place.handle)
                && (choice.is_timed || args[event] != 0)
            {
                let driver = || Some(Driver::new(call, place.binding.loader()?));
                choice.is_timed &= switch.set(queue, choice.is_timed, driver);
            }
            self.choice = Some(choice);
            if !choice.is_timed {
                return self.untimed = Some(Timing::NotSampled);
            }
            self.command.kind = Some(kind);
        }
        if args[event] == 0 && !enqueue.needs_event {
            args[event] = (&raw mut self.command.event).expose_provenance();
        }
    }

    /// The call has succeeded, and its exit is recorded.
    #[inline]
    pub fn end(
        &self,
        devices: &'static Devices,
        (call, loader): (OpenCall, &'static Loader),
        enqueue: &Enqueue,
        args: Args,
    ) {
        let args = args.words();
        if !devices.has_begun.load(Relaxed) {
            begin_timing(devices, call);
        }
        let mut exit = self.command.entry;
        call.with_stream(|stream| (_, exit) = stream.position());
        let held = match (self.untimed, enqueue.event) {
            // SAFETY: the call has succeeded, and this is its `event`.
            (None, Some(event)) => unsafe { self.hold(devices, (call, loader), args[event]) },
            (untimed, _) => Err(untimed.unwrap_or(Timing::NoEvent)),
        };
        if let Err(timing) = held {
            times::record_at(call, &self.command, timing, exit);
        }
        let Some(queue) = held.ok().map(|held| held.0).or(self.queue) else { return };
        if enqueue.blocking.is_none_or(|blocking| args[blocking] as u32 == 0) {
            if let Some((sampler, choice)) = devices.sampler.as_ref().zip(self.choice) {
                sampler.count_enqueue(choice, exit.0.saturating_sub(self.command.entry.0));
            }
            let awaits_durations = self.choice.is_some_and(|choice| choice.awaits_durations);
            return schedule::after_enqueue(devices, call, queue, (exit, awaits_durations));
        }
        if queue.is_in_order() {
            // Another thread's command may have come between, and need not have ended.
            let is_next = held.is_ok_and(|(_, sequence)| sequence == self.earlier);
            queue.backlog.mark_ended(self.earlier + u64::from(is_next));
        }
        call.mark_application_thread();
        devices.count_wait();
        schedule::after_wait(devices, call, [queue].into_iter());
    }

    /// Adds the event at `place` to its queue's backlog. Returns the queue, and the command's
    /// `sequence`.
    ///
    /// # Safety
    /// The driver has just written a new event to `place`.
    #[inline]
    unsafe fn hold(
        &self,
        devices: &'static Devices,
        (call, loader): (OpenCall, &'static Loader),
        place: usize,
    ) -> Result<(&'static Queue, u64), Timing> {
        let is_own = place == (&raw const self.command.event).addr();
        let raw = memory::written(place, 8).filter(|&event| event != 0).ok_or(Timing::NoEvent)?;
        // SAFETY: the event is new, and the application has not seen it yet.
        let event = unsafe { cl_event::from_raw(raw as usize) };
        let ask = || devices.queues.get(Driver::new(call, loader).event_queue(event)?.raw());
        let Some(queue) = self.queue.or_else(ask).filter(|it| it.has(CL_QUEUE_PROFILING_ENABLE))
        else {
            // SAFETY: only the tracer asked for the event, so the one reference is its own.
            is_own.then(|| unsafe { Driver::new(call, loader).clReleaseEvent(event) });
            return Err(Timing::NoProfiling);
        };
        if !is_own {
            let driver = queue.backlog.driver(call).ok_or(Timing::NoProfiling)?;
            // SAFETY: the function takes only the event.
            unsafe { driver.clRetainEvent(event) }.map_err(|it| Timing::Refused(it.code()))?;
        }
        // SAFETY: the tracer asked for the event, or has just retained it.
        let sequence = unsafe { queue.backlog.add(Pending { event, ..self.command }) };
        devices.busy.list_if_busy(queue);
        Ok((queue, sequence))
    }
}

/// After the first command of the process.
#[cold]
fn begin_timing(devices: &Devices, call: OpenCall) {
    if !devices.has_begun.swap(true, Relaxed) {
        let _cancellation = CancelGuard::begin();
        let timing = DeviceTiming { sampled: false };
        call.session().write_metadata(vec![Metadata::DeviceTiming(timing)]);
        // Handlers run in reverse order, so this one runs before those that tear the driver down.
        // SAFETY: the library is never unmapped.
        unsafe { libc::atexit(schedule::at_exit) };
    }
}
