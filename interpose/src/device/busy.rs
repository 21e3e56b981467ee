//! The list of queues that have commands whose times are still to be read.

use super::queue::Queue;
use crate::sync::Inbox;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The queues that have commands, and a few that had.
#[derive(Default)]
pub struct BusyQueues {
    list: Inbox<&'static Queue>,
    pub count: AtomicUsize,
    /// A wait polls them all, unless it ends before this time.
    pub next_poll: AtomicU64,
}

impl BusyQueues {
    /// False if no queue has commands.
    #[inline]
    pub fn has_any(&self) -> bool {
        self.count.load(Relaxed) > 0
    }

    #[inline]
    pub fn list_if_busy(&self, queue: &'static Queue) {
        let is_listed = &queue.schedule.is_listed;
        if !is_listed.load(SeqCst) && queue.backlog.len() > 0 && !is_listed.swap(true, SeqCst) {
            self.count.fetch_add(1, Relaxed);
            self.list.push(queue);
        }
    }

    /// Each busy queue goes back on the list at once, so that a thread whose wait ends meanwhile
    /// finds it there.
    pub fn snapshot(&self) -> Vec<&'static Queue> {
        let queues: Vec<_> = self.list.take_all().collect();
        for queue in &queues {
            queue.schedule.is_listed.store(false, SeqCst);
            self.list_if_busy(queue);
        }
        self.count.fetch_sub(queues.len(), Relaxed);
        queues
    }
}
