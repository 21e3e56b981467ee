//! One poll of one queue: records the commands that have ended, and releases their events.

use super::backlog::{Commands, Pending};
use super::queue::Queue;
use super::{Devices, times};
use crate::callbacks::Callbacks;
use crate::driver::Driver;
use crate::session::OpenCall;
use crate::sync::Guard;
use collector::format::Ticks;
use collector::format::annotation::Timing;
use std::sync::atomic::Ordering::Relaxed;

/// A poll with a deadline gets this many more ticks for each command that it records.
pub const TICKS_FOR_A_COMMAND: u64 = 2000;

/// The most requests that one holder of the lock serves. Later polls pick up what it leaves.
const MAX_REQUESTS: usize = 4;

/// Where queries block, a command is queried anyway once this number of later commands have been
/// enqueued.
const ASSUME_ENDED_AFTER: u64 = 32_768;

/// The limits on the work of one poll.
#[derive(Clone, Copy)]
pub struct PollLimits {
    /// It stops at this time, unless the queue has at least `urgent` commands.
    pub deadline: Option<Ticks>,
    pub urgent: usize,
    /// How many unfinished commands it asks about again, of those that it has skipped before.
    pub retries: usize,
}

impl PollLimits {
    pub const THOROUGH: Self = Self { deadline: None, urgent: 0, retries: 1024 };
    /// For the queue that a wait was on. Commands that are held back must not slow every wait.
    pub const AFTER_WAIT: Self = Self { retries: 4, ..Self::THOROUGH };
}

/// Why a command stays in the backlog.
enum StillPending {
    Unfinished,
    /// A query could run its callback.
    HasCallback,
}

pub struct Poll<'a> {
    queue: &'a Queue,
    driver: Driver,
    /// How many commands it has recorded.
    pub recorded: u64,
}

impl<'a> Poll<'a> {
    /// None if the queue has no commands.
    #[inline]
    pub fn of(queue: &'a Queue, call: OpenCall) -> Option<Self> {
        let driver = (queue.backlog.len() > 0).then(|| queue.backlog.driver(call))??;
        Some(Self { queue, driver, recorded: 0 })
    }

    /// Polls, and unlocks. Returns when it began and ended.
    pub fn run(&mut self, guard: Guard<Commands>, limits: PollLimits) -> [Ticks; 2] {
        let session = self.driver.call.session();
        let began = session.recorder.clock.now();
        self.with(guard, |poll, commands| poll.settle_all(commands, limits));
        let ended = session.recorder.clock.now();
        if let Some(sampler) = session.get::<Devices>().and_then(|it| it.sampler_of(self.queue)) {
            sampler.count_poll(self.recorded, ended.0.saturating_sub(began.0));
        }
        [began, ended]
    }

    /// Does `work` on the commands, serves the requests of other threads, and unlocks.
    pub fn with<T>(
        &mut self,
        mut guard: Guard<Commands>,
        work: impl FnOnce(&mut Self, &mut Commands) -> T,
    ) -> T {
        let backlog = &self.queue.backlog;
        let result = backlog.update(&mut guard, |commands| work(self, commands));
        let requests = if may_poll(self.driver.call, self.queue) { MAX_REQUESTS } else { 0 };
        for _ in 0..requests {
            let Some(again) = guard.unlock() else { return result };
            guard = again;
            backlog
                .update(&mut guard, |commands| self.settle_all(commands, PollLimits::AFTER_WAIT));
        }
        guard.force_unlock();
        result
    }

    pub fn driver(&self) -> &Driver {
        &self.driver
    }

    #[inline(always)]
    fn has_callback(&self, command: &Pending) -> bool {
        !self.queue.has_harmless_queries()
            && self
                .driver
                .call
                .session()
                .get::<Callbacks>()
                .is_some_and(|it| it.may_be_due_for(command.event.raw()))
    }

    #[inline(always)]
    fn read(&self, command: &Pending) -> Option<Timing> {
        let asks_status = self.queue.asks_status_first() || self.queue.backlog.has_ended(command);
        self.may_ask(command).then(|| times::read(&self.driver, command.event, asks_status))?
    }

    /// False if a query could make the application wait for the command.
    #[inline(always)]
    fn may_ask(&self, command: &Pending) -> bool {
        let backlog = &self.queue.backlog;
        !self.queue.has_blocking_queries()
            || backlog.has_ended(command)
            || backlog.added() - command.sequence > ASSUME_ENDED_AFTER
    }

    /// Records a command and releases its event. Returns when that was.
    ///
    /// # Safety
    /// The command is the backlog's, and if this succeeds the caller takes it out.
    #[inline(always)]
    unsafe fn settle(&mut self, command: &Pending) -> Result<Ticks, StillPending> {
        let time = match command.is_recorded {
            true => command.entry,
            false if self.has_callback(command) => return Err(StillPending::HasCallback),
            false => {
                let timing = self.read(command).ok_or(StillPending::Unfinished)?;
                times::record(self.driver.call, command, timing)
            }
        };
        // SAFETY: the backlog owns a reference, and the caller is about to forget it.
        let _ = unsafe { self.driver.clReleaseEvent(command.event) };
        self.recorded += 1;
        Ok(time)
    }

    fn settle_all(&mut self, Commands { waiting, skipped }: &mut Commands, limits: PollLimits) {
        let mut retries = limits.retries;
        for _ in 0..skipped.len() {
            // SAFETY: on success, the next line takes the command out.
            if unsafe { self.settle(&skipped[0]) }.is_ok() {
                skipped.pop_front();
                continue;
            }
            skipped.rotate_left(1);
            let Some(left) = retries.checked_sub(1) else { break };
            retries = left;
        }
        let mut deadline = limits.deadline;
        let mut skips = if deadline.is_some() { limits.retries } else { usize::MAX };
        while let Some(&command) = waiting.front() {
            // SAFETY: on success, the first arm takes the command out.
            match unsafe { self.settle(&command) } {
                Ok(time) => {
                    waiting.pop_front();
                    let Some(deadline) = &mut deadline else { continue };
                    deadline.0 = deadline.0.saturating_add(TICKS_FOR_A_COMMAND);
                    if time > *deadline && waiting.len() < limits.urgent {
                        break;
                    }
                }
                Err(StillPending::Unfinished) if self.queue.is_in_order() => {
                    if deadline.is_some() || !self.finds_a_later_end(waiting) {
                        break;
                    }
                }
                Err(StillPending::Unfinished) if skips == 0 => break,
                Err(kept) => {
                    skips -= usize::from(matches!(kept, StillPending::Unfinished));
                    skipped.extend(waiting.pop_front());
                }
            }
        }
    }

    fn has_end(&self, command: &Pending) -> bool {
        !self.has_callback(command)
            && self.may_ask(command)
            && times::has_end(&self.driver, command.event)
    }

    /// A command that failed may never get an `END`. In an in-order queue, a later command's `END`
    /// shows that it has ended.
    fn finds_a_later_end(&self, waiting: &std::collections::VecDeque<Pending>) -> bool {
        let backlog = &self.queue.backlog;
        if self.queue.asks_status_first() || backlog.has_ended(&waiting[0]) {
            return false;
        }
        let last = waiting.len() - 1;
        let doubling = std::iter::successors(Some(1), |position| Some(2 * position));
        let mut probes = (doubling.take_while(|&position| position < last))
            .chain((last > 0).then_some(last))
            .map(|position| &waiting[position]);
        let found = probes.find(|later| self.has_end(later));
        found.inspect(|later| backlog.mark_ended(later.sequence + 1));
        backlog.has_ended(&waiting[0])
    }

    /// Records what has ended, and keeps the events.
    pub fn record_only(&self, commands: &mut Commands) {
        let mut all: Vec<_> = commands.iter_mut().filter(|it| !it.is_recorded).collect();
        all.sort_unstable_by_key(|command| command.sequence);
        if !self.queue.asks_status_first() && self.queue.is_in_order() {
            let last = all.iter().rfind(|command| self.has_end(command));
            last.inspect(|last| self.queue.backlog.mark_ended(last.sequence));
        }
        for command in all {
            // This is the last chance. A callback of a command that has ended is due anyway, and
            // if the query sets it off, it runs on another thread.
            if (self.queue.backlog.has_ended(command) || !self.has_callback(command))
                && let Some(timing) = self.read(command)
            {
                times::record(self.driver.call, command, timing);
                command.is_recorded = true;
            }
        }
    }

    /// Releases every event, ended or not.
    pub fn abandon(&mut self, commands: &mut Commands) {
        for command in commands.skipped.drain(..).chain(commands.waiting.drain(..)) {
            // SAFETY: the command has been taken out.
            if unsafe { self.settle(&command) }.is_err() {
                times::record(self.driver.call, &command, Timing::Abandoned);
                // SAFETY: `settle` has left the backlog's reference.
                let _ = unsafe { self.driver.clReleaseEvent(command.event) };
            }
        }
    }
}

/// A queue with this many commands is polled even if that may set off callbacks.
pub const MANY_COMMANDS: u64 = 4096;

/// Some drivers deadlock on a release within a callback. And a signal handler may have interrupted
/// the driver, or `malloc`, with a lock held.
#[inline]
pub fn could_deadlock(call: OpenCall) -> bool {
    let has_callbacks = || call.session().get().is_some_and(Callbacks::are_in_use);
    call.is_nested() || (call.may_be_in_callback() && has_callbacks())
}

/// A poll that could deadlock is made only for an application that does all its enqueuing in such
/// calls, whose events would otherwise pile up without bound.
#[inline]
pub fn may_poll(call: OpenCall, queue: &Queue) -> bool {
    let risky_enqueues = || queue.schedule.risky_enqueues.load(Relaxed);
    !could_deadlock(call) || risky_enqueues().min(queue.backlog.len()) >= MANY_COMMANDS
}
