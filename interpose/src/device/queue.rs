//! What the tracer keeps about a queue.

use super::backlog::Backlog;
use super::switch::ProfilingSwitch;
use collector::api::constants::*;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// When one queue was polled.
#[derive(Default)]
pub struct QueueSchedule {
    /// The queue is in the list of busy ones.
    pub is_listed: AtomicBool,
    pub enqueued: AtomicUsize,
    /// How many of the latest enqueues in a row came from calls in which a poll could deadlock.
    pub risky_enqueues: AtomicU64,
    pub last_poll: AtomicU64,
    /// Before this time, an enqueue polls only if that is urgent.
    pub next_poll: AtomicU64,
}

#[derive(Default)]
pub struct Queue {
    /// Its properties as the driver has them.
    pub flags: AtomicU64,
    pub context: AtomicUsize,
    pub device: AtomicUsize,
    /// The number of references that the application holds.
    pub references: AtomicUsize,
    /// It profiles only because the tracer asked.
    pub hidden: AtomicBool,
    /// The property list that the application gave, if the tracer gave another.
    pub given_list: Mutex<Option<Vec<u8>>>,
    pub has_harmless_queries: AtomicBool,
    pub asks_status_first: AtomicBool,
    /// A query of an event waits for as long as its command runs.
    pub has_blocking_queries: AtomicBool,
    /// The sampler chooses among its commands.
    pub is_sampled: AtomicBool,
    pub switch: ProfilingSwitch,
    pub backlog: Backlog,
    pub schedule: QueueSchedule,
}

impl Queue {
    pub fn has(&self, flag: u64) -> bool {
        self.flags.load(Relaxed) & flag != 0
    }

    pub fn is_in_order(&self) -> bool {
        !self.has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    }

    /// Whether its events can be queried without a flush, and without running their callbacks.
    pub fn has_harmless_queries(&self) -> bool {
        self.has_harmless_queries.load(Relaxed)
    }

    /// Whether its events are asked for their status while they may be unfinished.
    pub fn asks_status_first(&self) -> bool {
        self.asks_status_first.load(Relaxed)
    }

    pub fn has_blocking_queries(&self) -> bool {
        self.has_blocking_queries.load(Relaxed)
    }

    #[inline]
    pub fn retain(&self) {
        self.references.fetch_add(1, Relaxed);
    }

    /// Counts a release, unless it is the application's last.
    #[inline]
    pub fn release_unless_last(&self) -> bool {
        self.references
            .fetch_update(Relaxed, Relaxed, |count| (count > 1).then(|| count - 1))
            .is_ok()
    }

    /// Whether the application has released it for good.
    pub fn is_released(&self) -> bool {
        self.references.load(Relaxed) == 0
    }
}
