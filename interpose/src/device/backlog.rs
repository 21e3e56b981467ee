//! Holds each command's event until the command has ended, and then records its times.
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
use collector::format::Ticks;
use collector::format::aside::{Aside, CommandEnd, Timing};
use collector::record::Queue as Inbox;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

/// A queue is polled on every so many enqueues, and on any that follows a pause of this many ticks:
/// about a millisecond.
const POLL_EVERY: usize = 16;
const POLL_AFTER: u64 = 2_000_000;

/// How many unfinished commands of an out-of-order queue a poll looks past.
const PATIENCE_ON_ENQUEUE: usize = 32;
const PATIENCE_ON_WAIT: usize = 1024;

/// Beyond this many commands, a queue is polled even from a thread that may be in a callback.
const MAX_BACKLOG: usize = 4096;

/// A command whose event the tracer holds a reference to.
#[derive(Clone, Copy, Default)]
pub struct Pending {
    pub event: usize,
    /// The stream and the time of its call's entry.
    pub stream: u32,
    pub entry: Ticks,
    /// Only the release is left to do.
    pub is_recorded: bool,
}

/// The commands of one queue whose events are held. Nobody ever waits for it.
#[derive(Default)]
pub struct Backlog {
    arrivals: Inbox<Pending>,
    /// The oldest first. Whoever gets the lock polls for everyone.
    polled: Mutex<VecDeque<Pending>>,
    length: AtomicUsize,
    /// Its queue is in `Devices::busy`.
    is_listed: AtomicBool,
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

/// Takes charge of a reference to a command's event.
pub fn add(devices: &Devices, queue: &'static Queue, command: Pending) {
    queue.backlog.length.fetch_add(1, SeqCst);
    queue.backlog.arrivals.push(command);
    list_if_busy(devices, queue);
}

fn list_if_busy(devices: &Devices, queue: &'static Queue) {
    if queue.backlog.length.load(SeqCst) > 0 && !queue.backlog.is_listed.swap(true, SeqCst) {
        devices.busy.push(queue);
    }
}

pub fn record(driver: &Driver, command: Pending, timing: Timing) {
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

/// Records a command and lets go of its event, if it has ended or there is a `verdict` for it.
fn settle(
    driver: &Driver,
    backlog: &Backlog,
    command: Pending,
    verdict: Option<Timing>,
) -> Option<()> {
    if !command.is_recorded {
        record(driver, command, read(driver, command.event).or(verdict)?);
    }
    backlog.length.fetch_sub(1, SeqCst);
    driver.release_event(command.event);
    Some(())
}

/// Settles the commands of one queue that have ended.
fn poll(devices: &Devices, call: OpenCall, queue: &Queue, mut patience: usize) {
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
        for _ in 0..commands.len() {
            if settle(&driver, backlog, commands[0], None).is_some() {
                commands.pop_front();
            } else if in_order || patience == 0 {
                break;
            } else {
                patience -= 1;
                commands.rotate_left(1);
            }
        }
    });
}

/// Polls a queue on some of its enqueues.
pub fn poll_if_due(devices: &Devices, call: OpenCall, queue: &Queue, now: Ticks) {
    let backlog = &queue.backlog;
    if backlog.enqueued.fetch_add(1, Relaxed) % POLL_EVERY == POLL_EVERY - 1
        || now.0.saturating_sub(backlog.last_poll.load(Relaxed)) > POLL_AFTER
    {
        backlog.last_poll.store(now.0, Relaxed);
        poll(devices, call, queue, PATIENCE_ON_ENQUEUE);
    }
}

/// Polls every queue that has commands. Each goes back on the list before it is polled, so that a
/// thread whose wait ends meanwhile finds it there.
pub fn collect(devices: &Devices, call: OpenCall) {
    let busy: Vec<_> = std::iter::from_fn(|| devices.busy.pop()).collect();
    for queue in &busy {
        queue.backlog.is_listed.store(false, SeqCst);
        list_if_busy(devices, queue);
    }
    busy.into_iter().for_each(|queue| poll(devices, call, queue, PATIENCE_ON_WAIT));
}

/// Lets go of every event of a queue, ended or not.
pub fn abandon(call: OpenCall, backlog: &Backlog) {
    let Some(driver) = backlog.driver(call) else { return };
    for command in backlog.with_all(std::mem::take).unwrap_or_default() {
        settle(&driver, backlog, command, Some(Timing::Abandoned));
    }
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

/// Records what has ended in a process that exits without waiting. The events stay: `exit` may have
/// come from a signal handler, where freeing memory can deadlock, and a later handler may yet wait.
pub extern "C" fn collect_at_exit() {
    crate::contain(|| {
        let session = session::own().filter(|session| session.recorder.began_here())?;
        // Within a call, the driver's locks may be held.
        let devices = session.devices.as_ref().filter(|_| !thread::is_in_call())?;
        let mut frame = Frame::default();
        let call = thread::open_call(&raw mut frame, cl!(clFinish), 0)?;
        for backlog in devices.queues.values().map(|queue| &queue.backlog) {
            let Some(driver) = backlog.driver(call) else { continue };
            backlog.with_all(|commands| {
                for command in commands {
                    let timing = read(&driver, command.event);
                    command.is_recorded =
                        timing.map(|timing| record(&driver, *command, timing)).is_some();
                }
            });
        }
        call.close();
        Some(())
    });
}
