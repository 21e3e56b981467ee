//! Holds an event for each command until it has ended, and then records its times.
//!
//! Events are polled within the application's own calls. A completion callback would double the
//! cost of a launch on NVIDIA, and a wait or a flush would change what the application does.

use super::Devices;
use super::queues::Queue;
use crate::capture::memory;
use crate::driver::{Driver, Subject, cl};
use crate::entry::Frame;
use crate::entry::binding::Loader;
use crate::process::session;
use crate::process::thread::{self, OpenCall};
use collector::api::constants::*;
use collector::api::{self, Function};
use collector::format::Ticks;
use collector::format::aside::{Aside, CommandEnd, Timing};
use collector::format::note::{DeviceTiming, Note};
use collector::record::Queue as Inbox;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// A queue is polled on every so many enqueues, and on any that follows a pause of this many ticks:
/// about a millisecond.
const POLL_EVERY: usize = 16;
const POLL_AFTER: u64 = 2_000_000;

/// How many unfinished commands of an out-of-order queue one poll looks past.
const OUT_OF_ORDER_PATIENCE: usize = 32;

/// Beyond this many commands, a queue is polled even from a thread that may be in a callback.
const MAX_BACKLOG: usize = 4096;

/// Where an enqueue function has the parameters that matter here.
#[derive(Clone, Copy)]
pub struct Enqueue {
    /// False for a command buffer, which has its own.
    names_queue: bool,
    event: Option<usize>,
    /// `clEnqueueMarker` must still fail without an event.
    needs_event: bool,
    blocking: Option<usize>,
    kernel: Option<usize>,
}

impl Enqueue {
    pub const fn of(function: &Function) -> Self {
        Self {
            names_queue: api::same(function.params[0].kind.ty.as_bytes(), b"queue"),
            event: function.find("event", "creates"),
            needs_event: api::same(function.name.as_bytes(), b"clEnqueueMarker"),
            blocking: function.find("bool", "blocking"),
            kernel: function.find("kernel", ""),
        }
    }
}

/// A command whose event the tracer holds a reference to.
#[derive(Clone, Copy, Default)]
struct Pending {
    event: usize,
    /// The stream and the time of its call's entry.
    stream: u32,
    entry: Ticks,
}

/// The commands of one queue that have not been recorded. Nobody ever waits for it.
#[derive(Default)]
pub struct Backlog {
    arrivals: Inbox<Pending>,
    /// The oldest first. Whoever gets the lock polls for everyone.
    polled: Mutex<VecDeque<Pending>>,
    length: AtomicUsize,
    enqueued: AtomicUsize,
    last_poll: AtomicU64,
    loader: AtomicPtr<Loader>,
}

impl Backlog {
    pub fn set_loader(&self, loader: &'static Loader) {
        self.loader.store(std::ptr::from_ref(loader).cast_mut(), Relaxed);
    }

    /// A way to the queue's own driver, if it has commands.
    fn driver(&self, call: OpenCall) -> Option<Driver> {
        // SAFETY: only `set_loader` stores it, from a `&'static Loader`.
        let loader = unsafe { self.loader.load(Relaxed).as_ref() };
        Some(Driver::new(call, loader.filter(|_| self.length.load(Relaxed) > 0)?))
    }

    fn with_all<T>(&self, look: impl FnOnce(&mut VecDeque<Pending>) -> T) -> Option<T> {
        let mut polled = self.polled.try_lock()?;
        polled.extend(std::iter::from_fn(|| self.arrivals.pop()));
        Some(look(&mut polled))
    }
}

/// One enqueue, from before the real function to after it.
#[derive(Default)]
pub struct Watch {
    /// Its `event` is where the driver puts one that the application did not ask for.
    command: Pending,
    untimed: Option<Timing>,
}

impl Watch {
    pub fn begin(
        &mut self,
        devices: &Devices,
        call: OpenCall,
        enqueue: Enqueue,
        args: &mut [usize],
    ) {
        call.with_lane(|lane| (self.command.stream, self.command.entry) = lane.position());
        let profiles = |queue: &Queue| queue.has(CL_QUEUE_PROFILING_ENABLE);
        let is_skipped = |kernel: usize| devices.samples && !devices.samplers.takes(args[kernel]);
        match enqueue.event {
            None => self.untimed = Some(Timing::NoEvent),
            _ if enqueue.names_queue && !devices.queues.get(args[0]).is_some_and(profiles) => {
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
    pub fn end(&self, devices: &Devices, driver: &Driver, enqueue: Enqueue, args: &[usize]) {
        if !devices.has_begun.load(Relaxed) && !devices.has_begun.swap(true, Relaxed) {
            driver
                .call
                .session()
                .note(vec![Note::DeviceTiming(DeviceTiming { sampled: devices.samples })]);
            // Handlers run in reverse order, so this one runs before those that tear the driver down.
            // SAFETY: the library is never unmapped.
            unsafe { libc::atexit(collect_at_exit) };
        }
        let held = match (self.untimed, enqueue.event) {
            (None, Some(event)) => {
                self.hold(devices, driver, args[event], enqueue.names_queue.then(|| args[0]))
            }
            (untimed, _) => Err(untimed.unwrap_or(Timing::NoEvent)),
        };
        if let Err(timing) = held {
            record(driver, self.command, timing);
        }
        if enqueue.blocking.is_some_and(|blocking| args[blocking] as u32 != 0) {
            driver.call.note_that_thread_waits();
            collect(devices, driver);
        } else if let Some(queue) = held.ok().or_else(|| devices.queues.get(args[0])) {
            let (backlog, now) = (&queue.backlog, self.command.entry.0);
            if backlog.enqueued.fetch_add(1, Relaxed) % POLL_EVERY == POLL_EVERY - 1
                || now.saturating_sub(backlog.last_poll.load(Relaxed)) > POLL_AFTER
            {
                backlog.last_poll.store(now, Relaxed);
                poll(devices, driver.call, queue);
            }
        }
    }

    /// Adds the event at `place` to its queue's backlog.
    fn hold<'a>(
        &self,
        devices: &'a Devices,
        driver: &Driver,
        place: usize,
        queue: Option<usize>,
    ) -> Result<&'a Queue, Timing> {
        let event =
            memory::number(place, 8).filter(|&event| event != 0).ok_or(Timing::NoEvent)? as usize;
        if place != (&raw const self.command.event).addr() {
            // SAFETY: the function takes only the event.
            match unsafe { driver.invoke(cl!(clRetainEvent), [event]) } {
                CL_SUCCESS => {}
                error => return Err(Timing::Refused(error)),
            }
        }
        let ask =
            || driver.fixed(Subject::Object(cl!(clGetEventInfo), event), CL_EVENT_COMMAND_QUEUE);
        let queue = queue.or_else(|| ask().ok().map(usize::from_ne_bytes));
        let queue = queue.and_then(|queue| devices.queues.get(queue));
        let Some(queue) = queue.filter(|queue| queue.has(CL_QUEUE_PROFILING_ENABLE)) else {
            release(driver, event);
            return Err(Timing::NoProfiling);
        };
        queue.backlog.length.fetch_add(1, Relaxed);
        queue.backlog.arrivals.push(Pending { event, ..self.command });
        Ok(queue)
    }
}

fn release(driver: &Driver, event: usize) {
    // SAFETY: the function takes only the event.
    unsafe { driver.invoke(cl!(clReleaseEvent), [event]) };
}

fn record(driver: &Driver, command: Pending, timing: Timing) {
    driver.call.with_lane(|lane| {
        let now = lane.now();
        let age = now.0.wrapping_sub(command.entry.0);
        lane.tell(&Aside::Command(CommandEnd { stream: command.stream, age, timing }), now);
    });
}

/// None while the command has not ended.
fn read(driver: &Driver, event: usize) -> Option<Timing> {
    let status = driver
        .fixed(Subject::Object(cl!(clGetEventInfo), event), CL_EVENT_COMMAND_EXECUTION_STATUS);
    let times = || {
        let time = |stage| {
            let subject = Subject::Object(cl!(clGetEventProfilingInfo), event);
            driver.fixed(subject, CL_PROFILING_COMMAND_QUEUED + stage).map(u64::from_ne_bytes)
        };
        let times = [time(0)?, time(1)?, time(2)?, time(3)?];
        let steps = [0, 1, 2].map(|stage| times[stage + 1].wrapping_sub(times[stage]) as i64);
        Ok(Timing::Read { queued: times[0], steps })
    };
    match status.map(i32::from_ne_bytes) {
        Ok(CL_COMPLETE) => Some(times().unwrap_or_else(Timing::Refused)),
        Ok(error @ ..0) => Some(Timing::Failed(error)),
        Ok(_) => None,
        Err(error) => Some(Timing::Refused(error)),
    }
}

/// Records the commands of one queue that have ended, and lets go of their events.
fn poll(devices: &Devices, call: OpenCall, queue: &Queue) {
    let backlog = &queue.backlog;
    let Some(driver) = backlog.driver(call) else { return };
    // Some drivers deadlock on a release within a callback.
    if devices.has_callbacks.load(Relaxed)
        && call.may_be_in_callback()
        && backlog.length.load(Relaxed) < MAX_BACKLOG
    {
        return;
    }
    let in_order = !queue.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    backlog.with_all(|commands| {
        let mut patience = OUT_OF_ORDER_PATIENCE;
        for _ in 0..commands.len() {
            match read(&driver, commands[0].event) {
                Some(timing) => {
                    let command = commands.pop_front()?;
                    record(&driver, command, timing);
                    backlog.length.fetch_sub(1, Relaxed);
                    release(&driver, command.event);
                }
                None if in_order || patience == 0 => break,
                None => {
                    patience -= 1;
                    commands.rotate_left(1);
                }
            }
        }
        Some(())
    });
}

/// Polls every queue.
pub fn collect(devices: &Devices, driver: &Driver) {
    devices.queues.values().for_each(|queue| poll(devices, driver.call, queue));
}

/// For `clGetEventInfo`, after the driver: the tracer's reference does not count.
pub fn hide_reference(devices: &Devices, args: &[usize]) {
    let holds =
        |queue: &Queue| queue.backlog.with_all(|all| all.iter().any(|one| one.event == args[0]));
    if args[1] as u32 == CL_EVENT_REFERENCE_COUNT
        && let Some(count @ 2..) = memory::number(args[3], 4)
        && devices.queues.values().any(|queue| holds(queue) == Some(true))
    {
        // SAFETY: the driver has just written the count there.
        unsafe { (args[3] as *mut u32).write_unaligned(count as u32 - 1) };
    }
}

/// Records what is left of a process that exits without waiting. The events stay: `exit` may have
/// come from a signal handler, where freeing memory can deadlock.
extern "C" fn collect_at_exit() {
    crate::contain(|| {
        let session = session::own().filter(|session| session.recorder.began_here())?;
        // Within a call, the driver's locks may be held.
        let devices = session.devices.as_ref().filter(|_| !thread::is_in_call())?;
        let mut frame = Frame::default();
        let call = thread::open_call(&raw mut frame, cl!(clFinish), 0)?;
        for backlog in devices.queues.values().map(|queue| &queue.backlog) {
            // The application may have unloaded the loader.
            let is_loaded =
                |driver: &Driver| memory::is_mapped(driver.loader[cl!(clGetEventInfo)].real());
            let Some(driver) = backlog.driver(call).filter(is_loaded) else { continue };
            for command in backlog.with_all(std::mem::take).unwrap_or_default() {
                record(
                    &driver,
                    command,
                    read(&driver, command.event).unwrap_or(Timing::Unfinished),
                );
                backlog.length.fetch_sub(1, Relaxed);
            }
        }
        call.close();
        Some(())
    });
}
