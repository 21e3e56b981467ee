//! What the tracer keeps about a queue.

use super::backlog::Backlog;
use collector::api::constants::*;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// When one queue was polled.
#[derive(Default)]
pub struct QueueSchedule {
    /// The queue is in the list of busy ones.
    pub is_listed: AtomicBool,
    pub enqueued: AtomicUsize,
    pub last_poll: AtomicU64,
}

#[derive(Default)]
pub struct Queue {
    /// Its properties as the driver has them.
    pub flags: AtomicU64,
    pub context: AtomicUsize,
    pub device: AtomicUsize,
    /// The application's own.
    pub references: AtomicUsize,
    /// It profiles only because the tracer asked.
    pub hidden: AtomicBool,
    /// The property list that the application gave, if the tracer gave another.
    pub given_list: Mutex<Option<Vec<u8>>>,
    pub has_harmless_queries: AtomicBool,
    pub asks_status_first: AtomicBool,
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

    pub fn retain(&self) {
        self.references.fetch_add(1, Relaxed);
    }
}
