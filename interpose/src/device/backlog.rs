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
use collector::format::aside::{CommandEnd, Timing};
use collector::record::Queue as Inbox;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

/// A queue is polled on every so many enqueues, and on any that follows a pause of this many ticks:
/// about a millisecond.
const POLL_EVERY: usize = 32;
const POLL_AFTER: u64 = 2_000_000;

/// Such a poll may take this fraction of the time since the last, and this many ticks for each
/// command. That is ample for most drivers. On NVIDIA a query costs five times as much before a wait
/// as after it, so there most commands are left until then.
const POLL_SHARE: u64 = 32;
const TICKS_FOR_A_COMMAND: u64 = 2000;

/// How many unfinished commands of an out-of-order queue a poll looks past.
const PATIENCE_ON_ENQUEUE: usize = 32;
const PATIENCE_ON_WAIT: usize = 1024;

/// Beyond this many commands, a queue is polled even from a thread that may be in a callback.
const MAX_BACKLOG_IN_CALLBACKS: usize = 4096;

/// Beyond this many in the process, a poll takes the time that it needs.
const MAX_BACKLOG: usize = 32_768;

const NO_DEADLINE: Ticks = Ticks(u64::MAX);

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
    /// A thread whose wait has ended found the lock taken, so its holder is to keep no deadline.
    is_awaited: AtomicBool,
    enqueued: AtomicUsize,
    last_poll: AtomicU64,
    loader: AtomicPtr<Loader>,
    handles_events: AtomicBool,
}

impl Backlog {
    /// Notes the driver of the queue that has this handle.
    pub fn set_driver(&self, loader: &'static Loader, handle: usize) {
        self.handles_events.store(Driver::handles_events(handle), Relaxed);
        self.loader.store(std::ptr::from_ref(loader).cast_mut(), Relaxed);
    }

    /// A way to the queue's own driver, for calls on its events.
    pub fn events(&self, call: OpenCall) -> Option<Driver> {
        // SAFETY: only `set_driver` stores it, from a `&'static Loader`.
        let loader = unsafe { self.loader.load(Relaxed).as_ref() }?;
        Some(Driver::for_events(call, loader, self.handles_events.load(Relaxed)))
    }

    /// The same, if it has commands.
    fn driver(&self, call: OpenCall) -> Option<Driver> {
        (self.length.load(Relaxed) > 0).then(|| self.events(call))?
    }

    /// `look` may take commands out.
    fn with_all<T>(&self, look: impl FnOnce(&mut VecDeque<Pending>) -> T) -> Option<T> {
        let mut polled = self.polled.try_lock()?;
        polled.extend(std::iter::from_fn(|| self.arrivals.pop()));
        let before = polled.len();
        let found = look(&mut polled);
        self.length.fetch_sub(before - polled.len(), SeqCst);
        Some(found)
    }
}

/// Takes charge of a reference to a command's event.
pub fn add(devices: &Devices, queue: &'static Queue, command: Pending) {
    queue.backlog.length.fetch_add(1, SeqCst);
    queue.backlog.arrivals.push(command);
    list_if_busy(devices, queue);
}

fn list_if_busy(devices: &Devices, queue: &'static Queue) {
    let Backlog { length, is_listed, .. } = &queue.backlog;
    if length.load(SeqCst) > 0 && !is_listed.load(SeqCst) && !is_listed.swap(true, SeqCst) {
        devices.busy.push(queue);
    }
}

/// Returns the time now.
pub fn record(call: OpenCall, command: Pending, timing: Timing) -> Ticks {
    let now = call.session().recorder.clock.now();
    let end =
        CommandEnd { stream: command.stream, age: now.0.wrapping_sub(command.entry.0), timing };
    call.with_lane(|lane| lane.tell_end(&end, now));
    now
}

/// None while the command has not ended.
#[inline(always)]
fn read(driver: &Driver, event: usize) -> Option<Timing> {
    let status = driver
        .fixed(Subject::Object(cl!(clGetEventInfo), event), CL_EVENT_COMMAND_EXECUTION_STATUS);
    let times = || {
        let time = |stage| {
            let subject = Subject::Object(cl!(clGetEventProfilingInfo), event);
            driver.fixed(subject, CL_PROFILING_COMMAND_QUEUED + stage).map(u64::from_ne_bytes)
        };
        let (queued, submit, start, end) = (time(0)?, time(1)?, time(2)?, time(3)?);
        let step = |from: u64, to: u64| to.wrapping_sub(from) as i64;
        Ok(Timing::Read {
            queued,
            steps: [step(queued, submit), step(submit, start), step(start, end)],
        })
    };
    match status.map(i32::from_ne_bytes) {
        Ok(CL_COMPLETE) => Some(times().unwrap_or_else(Timing::Refused)),
        Ok(error @ ..0) => Some(Timing::Failed(error)),
        Ok(_) => None,
        Err(error) => Some(Timing::Refused(error)),
    }
}

/// Records a command and lets go of its event, if it has ended or there is a `verdict` for it.
/// Returns when that was.
#[inline(always)]
fn settle(driver: &Driver, command: Pending, verdict: Option<Timing>) -> Option<Ticks> {
    let time = match command.is_recorded {
        true => command.entry,
        false => record(driver.call, command, read(driver, command.event).or(verdict)?),
    };
    driver.release_event(command.event);
    Some(time)
}

/// Settles the commands of one queue that have ended.
fn poll(
    devices: &Devices,
    call: OpenCall,
    queue: &Queue,
    mut patience: usize,
    mut deadline: Ticks,
) {
    let backlog = &queue.backlog;
    let Some(driver) = backlog.driver(call) else { return };
    // Some drivers deadlock on a release within a callback.
    if devices.has_callbacks.load(Relaxed)
        && call.may_be_in_callback()
        && backlog.length.load(Relaxed) < MAX_BACKLOG_IN_CALLBACKS
    {
        return;
    }
    let in_order = !queue.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let polled = backlog.with_all(|commands| {
        for _ in 0..commands.len() {
            if let Some(time) = settle(&driver, commands[0], None) {
                commands.pop_front();
                deadline.0 = deadline.0.saturating_add(TICKS_FOR_A_COMMAND);
                if time > deadline && commands.len() * devices.busy.len().max(1) < MAX_BACKLOG {
                    if !backlog.is_awaited.swap(false, Relaxed) {
                        break;
                    }
                    deadline = NO_DEADLINE;
                }
            } else if in_order || patience == 0 {
                break;
            } else {
                patience -= 1;
                commands.rotate_left(1);
            }
        }
    });
    if polled.is_none() && deadline == NO_DEADLINE {
        backlog.is_awaited.store(true, Relaxed);
    }
}

/// Polls a queue on some of its enqueues. `entry` is when this one began.
#[inline]
pub fn poll_if_due(devices: &Devices, call: OpenCall, queue: &Queue, entry: Ticks) {
    let backlog = &queue.backlog;
    // Threads that count at once lose a count, which only puts a poll off.
    let enqueued = backlog.enqueued.load(Relaxed).wrapping_add(1);
    backlog.enqueued.store(enqueued, Relaxed);
    let pause = entry.0.saturating_sub(backlog.last_poll.load(Relaxed));
    if enqueued.is_multiple_of(POLL_EVERY) || pause > POLL_AFTER {
        let now = call.session().recorder.clock.now().0;
        backlog.last_poll.store(now, Relaxed);
        poll(devices, call, queue, PATIENCE_ON_ENQUEUE, Ticks(now + pause / POLL_SHARE));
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
    busy.into_iter().for_each(|queue| poll(devices, call, queue, PATIENCE_ON_WAIT, NO_DEADLINE));
}

/// Lets go of every event of a queue, ended or not.
pub fn abandon(call: OpenCall, backlog: &Backlog) {
    let Some(driver) = backlog.driver(call) else { return };
    for command in backlog.with_all(std::mem::take).unwrap_or_default() {
        settle(&driver, command, Some(Timing::Abandoned));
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
        let call = thread::open_own_call(&raw mut frame)?;
        for backlog in devices.queues.values().map(|queue| &queue.backlog) {
            let Some(driver) = backlog.driver(call) else { continue };
            backlog.with_all(|commands| {
                for command in commands {
                    if let Some(timing) = read(&driver, command.event) {
                        record(call, *command, timing);
                        command.is_recorded = true;
                    }
                }
            });
        }
        call.close();
        Some(())
    });
}
