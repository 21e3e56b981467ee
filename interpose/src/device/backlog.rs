//! The commands of one queue whose events the tracer holds, until it has read their times.

use super::sampling::CommandKind;
use crate::binding::Loader;
use crate::driver::Driver;
use crate::session::OpenCall;
use crate::sync::{self, Guard, Inbox, RequestLock};
use collector::api::handles::{cl_command_queue, cl_event};
use collector::format::Ticks;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::time::{Duration, Instant};

/// The lock's holder may be stuck in the driver, behind a lock that the waiting thread has.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// A command whose event the tracer holds a reference to.
#[derive(Clone, Copy, Default)]
pub struct Pending {
    pub event: cl_event,
    /// The stream and the time of its call's entry.
    pub stream: u32,
    pub entry: Ticks,
    /// How many commands were added to its backlog before it.
    pub sequence: u64,
    /// The sampler's statistics that the command's duration is added to.
    pub kind: Option<&'static CommandKind>,
    /// The application has waited for it, or has seen it fail.
    pub has_ended: bool,
    /// Only the release is left to do.
    pub is_recorded: bool,
}

/// What the lock of a backlog guards.
#[derive(Default)]
pub struct Commands {
    /// The oldest first.
    pub waiting: VecDeque<Pending>,
    /// The commands that a poll has skipped, because later ones may end before them.
    pub skipped: VecDeque<Pending>,
}

impl Commands {
    /// The newest command comes first.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Pending> {
        self.skipped.iter_mut().chain(&mut self.waiting).rev()
    }
}

#[derive(Default)]
pub struct Backlog {
    /// New commands, which any thread adds without the lock.
    inbox: Inbox<Pending>,
    commands: RequestLock<Commands>,
    added: AtomicU64,
    removed: AtomicU64,
    /// Every command with a lower `sequence` is known to have ended.
    ended: AtomicU64,
    loader: AtomicPtr<Loader>,
    handles_events: AtomicBool,
}

impl Backlog {
    /// Remembers the driver of the queue that has this handle.
    pub fn set_driver(&self, loader: &'static Loader, handle: cl_command_queue) {
        self.handles_events.store(Driver::handles_events(handle), Relaxed);
        self.loader.store(std::ptr::from_ref(loader).cast_mut(), Relaxed);
    }

    /// The queue's own driver, for calls on its events.
    pub fn driver(&self, call: OpenCall) -> Option<Driver> {
        // SAFETY: only `set_driver` stores it, from a `&'static Loader`.
        let loader = unsafe { self.loader.load(Relaxed).as_ref() }?;
        Some(Driver::for_events(call, loader, self.handles_events.load(Relaxed)))
    }

    /// Returns the command's `sequence`.
    ///
    /// # Safety
    /// The caller owns a reference to the event, and hands it over. A poll releases it.
    #[inline]
    pub unsafe fn add(&self, command: Pending) -> u64 {
        let sequence = self.added.fetch_add(1, SeqCst);
        self.inbox.push(Pending { sequence, ..command });
        sequence
    }

    /// How many commands it has ever had.
    pub fn added(&self) -> u64 {
        self.added.load(SeqCst)
    }

    pub fn len(&self) -> u64 {
        let removed = self.removed.load(SeqCst);
        self.added().saturating_sub(removed)
    }

    /// Marks its first `count` commands as ended.
    pub fn mark_ended(&self, count: u64) {
        self.ended.fetch_max(count, Release);
    }

    /// Whether the command is known to have ended, without a query.
    pub fn has_ended(&self, command: &Pending) -> bool {
        command.has_ended || command.sequence < self.ended.load(Acquire)
    }

    pub fn try_lock(&self) -> Option<Guard<'_, Commands>> {
        self.commands.try_lock(sync::thread_id()).ok()
    }

    /// If the lock is taken, its holder will poll once more.
    pub fn lock_or_request(&self) -> Option<Guard<'_, Commands>> {
        self.commands.lock_or_request(sync::thread_id())
    }

    /// Waits for the lock. None after a timeout, and in a signal handler that has interrupted the
    /// holder.
    pub fn lock(&self) -> Option<Guard<'_, Commands>> {
        let (thread, mut began) = (sync::thread_id(), None);
        loop {
            match self.commands.try_lock(thread) {
                Ok(guard) => return Some(guard),
                Err(holder) if holder == thread => return None,
                Err(_) => match began.get_or_insert_with(Instant::now).elapsed() {
                    waited if waited > LOCK_TIMEOUT => return None,
                    waited if waited < Duration::from_micros(100) => std::thread::yield_now(),
                    _ => std::thread::sleep(Duration::from_micros(20)),
                },
            }
        }
    }

    /// Runs `work` on all commands, including the new ones. It may remove some.
    pub fn update<T>(&self, commands: &mut Commands, work: impl FnOnce(&mut Commands) -> T) -> T {
        commands.waiting.extend(self.inbox.take_all());
        let count = |commands: &Commands| (commands.waiting.len() + commands.skipped.len()) as u64;
        let before = count(commands);
        let result = work(commands);
        self.removed.fetch_add(before - count(commands), SeqCst);
        result
    }
}
