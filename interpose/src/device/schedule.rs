//! Decides when queues are polled. That is always within one of the application's own calls: a
//! completion callback would double the cost of a launch on NVIDIA, and a wait or a flush would
//! change what the application does.

use super::Devices;
use super::poll::{self, Poll, PollLimits};
use super::queue::Queue;
use crate::callbacks::Callbacks;
use crate::session::{self, OpenCall, contain, thread};
use collector::format::Ticks;
use std::sync::atomic::Ordering::Relaxed;

/// A queue is polled once in `POLL_EVERY` enqueues, and on any that follows a pause of `POLL_AFTER`
/// ticks: about a millisecond.
const POLL_EVERY: usize = 32;
const POLL_AFTER: u64 = 2_000_000;

/// Polls on enqueues may take this fraction of the time. That is ample for most drivers. On NVIDIA a
/// query costs five times as much before a wait as after it, so most commands are left until then.
/// Polls of queues that nobody has waited for get the same share, for the queries that find nothing.
const POLL_SHARE: u64 = 32;

/// The ticks that such a poll may take for each command that it records, without counting as wasted.
const USEFUL_TICKS_PER_COMMAND: u64 = 4000;

/// How many unfinished commands a poll on an enqueue looks past.
const RETRIES_ON_ENQUEUE: usize = 32;

/// Beyond this many commands in the process, a poll takes the time that it needs.
const MAX_BACKLOG: usize = 32_768;

/// Polls a queue on some of its enqueues. `exit` is when this one returned. If the sampler awaits
/// durations, the poll takes the time that it needs.
#[inline]
pub fn after_enqueue(
    devices: &Devices,
    call: OpenCall,
    queue: &Queue,
    (exit, awaits_durations): (Ticks, bool),
) {
    let schedule = &queue.schedule;
    // Threads that count at once lose a count, which only puts a poll off.
    let enqueued = schedule.enqueued.load(Relaxed).wrapping_add(1);
    schedule.enqueued.store(enqueued, Relaxed);
    let pause = exit.0.saturating_sub(schedule.last_poll.load(Relaxed));
    let (is_risky, risky_before) =
        (poll::could_deadlock(call), schedule.risky_enqueues.load(Relaxed));
    schedule.risky_enqueues.store(if is_risky { risky_before + 1 } else { 0 }, Relaxed);
    // In a fixed pattern of enqueues, every one that is due for a poll could be a risky one.
    let follows_risky = !is_risky && risky_before > 0;
    if enqueued.is_multiple_of(POLL_EVERY) || pause > POLL_AFTER || follows_risky {
        let urgent = MAX_BACKLOG / devices.busy.count.load(Relaxed).max(1);
        let urgent = if awaits_durations { 0 } else { urgent };
        if exit.0 >= schedule.next_poll.load(Relaxed) || queue.backlog.len() >= urgent as u64 {
            schedule.last_poll.store(exit.0, Relaxed);
            let deadline = Some(Ticks(exit.0 + pause / POLL_SHARE));
            poll_briefly(call, queue, PollLimits { deadline, urgent, retries: RETRIES_ON_ENQUEUE });
        }
    }
}

#[inline(never)]
fn poll_briefly(call: OpenCall, queue: &Queue, limits: PollLimits) -> Option<()> {
    // A query of one event may set off the callbacks of those that wait for it.
    let may_run_callbacks = !queue.has_harmless_queries()
        && call.session().get().is_some_and(Callbacks::are_due)
        && queue.backlog.len() < poll::MANY_COMMANDS;
    (!may_run_callbacks && poll::may_poll(call, queue)).then_some(())?;
    let mut poll = Poll::of(queue, call)?;
    let [began, ended] = poll.run(queue.backlog.try_lock()?, limits);
    // One query may take longer than a whole poll should, so the next poll makes up for it.
    let excess = ended.0.saturating_sub(began.0 + poll.recorded * poll::TICKS_FOR_A_COMMAND);
    queue.schedule.next_poll.store(began.0 + excess * POLL_SHARE, Relaxed);
    Some(())
}

/// Polls a queue, or has the thread that is polling it do so once more. Returns the commands that
/// this thread recorded.
fn request(call: OpenCall, queue: &Queue, limits: PollLimits) -> u64 {
    let poll = poll::may_poll(call, queue).then(|| Poll::of(queue, call)).flatten();
    let Some(mut poll) = poll else { return 0 };
    queue.backlog.lock_or_request().into_iter().for_each(|guard| _ = poll.run(guard, limits));
    poll.recorded
}

/// Polls the queues that a call has waited for, and now and then all the others.
pub fn after_wait<'a>(devices: &Devices, call: OpenCall, queues: impl Iterator<Item = &'a Queue>) {
    if !devices.busy.has_any() {
        return;
    }
    let mut last = std::ptr::null();
    for queue in queues.filter(|&it| std::mem::replace(&mut last, it) != std::ptr::from_ref(it)) {
        request(call, queue, PollLimits::AFTER_WAIT);
    }
    let clock = call.session().recorder.clock;
    let began = clock.now().0;
    if began >= devices.busy.next_poll.load(Relaxed) {
        let recorded = poll_all(devices, call);
        let now = clock.now().0;
        let wasted = now.saturating_sub(began).saturating_sub(recorded * USEFUL_TICKS_PER_COMMAND);
        devices.busy.next_poll.store(now + wasted * POLL_SHARE, Relaxed);
    }
}

/// Polls every queue that has commands. Returns how many it recorded.
pub fn poll_all(devices: &Devices, call: OpenCall) -> u64 {
    devices
        .busy
        .snapshot()
        .into_iter()
        .map(|queue| request(call, queue, PollLimits::THOROUGH))
        .sum()
}

/// Returns only when no event of this queue is held for a command that has ended.
pub fn poll_now(call: OpenCall, queue: &Queue) -> Option<()> {
    let mut poll = Poll::of(queue, call).filter(|_| poll::may_poll(call, queue))?;
    poll.run(queue.backlog.lock()?, PollLimits { retries: usize::MAX, ..PollLimits::THOROUGH });
    Some(())
}

/// Records what has ended in a process that exits without waiting. The events stay: `exit` may have
/// come from a signal handler, where freeing memory can deadlock, and a later handler may yet wait.
pub extern "C" fn at_exit() {
    contain(|| {
        let session = session::own().filter(|session| session.recorder.began_here())?;
        // Within a call, the driver's locks may be held.
        let devices = session.get::<Devices>().filter(|_| !thread::is_in_call())?;
        session::with_own_call(|call| {
            for queue in devices.queues.values() {
                if let Some(poll) = Poll::of(queue, call)
                    && let Some(mut guard) = queue.backlog.lock()
                {
                    queue.backlog.update(&mut guard, |commands| poll.record_only(commands));
                    guard.force_unlock();
                }
            }
        })
    });
}
