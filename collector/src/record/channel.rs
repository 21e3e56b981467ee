//! The lock-free channel between recording threads and the writer. Records cross it only as chunks.

use super::exit_flag::ExitFlag;
use super::notifier::Notifier;
use crate::format::frame::Packer;
use crate::format::metadata::Metadata;
use crate::spool::Chunk;
use crossbeam_channel::{Receiver, Sender};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A process that exits does not wait longer for a writer that is stuck. Its spool stays instead.
const TIMEOUT_AT_EXIT: Duration = Duration::from_secs(5);

/// Work for the writer, done in order.
pub enum Job {
    /// Write this chunk, then free it.
    Chunk(Chunk),
    /// The same for a chunk whose frame the packer holds. Give that back, too.
    Packed(Chunk, Packer),
    /// Write these metadata records.
    Metadata(Vec<Metadata>),
    /// The process is exiting: write what the threads still hold, and delete the spool.
    Close,
    /// Set this flag.
    Reply(Arc<AtomicBool>),
    /// End the thread.
    Stop,
}

/// Both ends of a queue. Nothing blocks in it: a blocking receive would make senders take a lock.
pub struct Fifo<T>(Sender<T>, Receiver<T>);

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self(sender, receiver)
    }
}

impl<T> Fifo<T> {
    /// Adds an item at the end.
    pub fn push(&self, item: T) {
        // This cannot fail while `self` holds the receiver.
        let _ = self.0.send(item);
    }

    /// Takes the first item.
    pub fn pop(&self) -> Option<T> {
        self.1.try_recv().ok()
    }

    /// The number of its items.
    pub fn len(&self) -> usize {
        self.1.len()
    }

    /// Whether it has no item.
    pub fn is_empty(&self) -> bool {
        self.1.is_empty()
    }
}

/// What every call reads. It has cache lines of its own, which nothing else keeps changing.
#[derive(Default)]
#[repr(align(128))]
pub struct Mode {
    pub closed: ExitFlag,
    /// Only the essential calls are to be recorded.
    pub paused: AtomicBool,
}

/// All that the threads and the writer share.
#[derive(Default)]
pub struct Channel {
    pub jobs: Fifo<Job>,
    pub free: Fifo<Chunk>,
    /// For threads that pack their own chunks. There are never more than chunks.
    pub packers: Fifo<Packer>,
    /// Lines for stderr, which the writer does not have open.
    pub complaints: Fifo<String>,
    /// A thread found no free chunk.
    pub starved: AtomicBool,
    /// The writer has given up.
    pub broken: AtomicBool,
    pub mode: Mode,
    /// The writer sleeps on this.
    pub work: Notifier,
    /// Threads that wait for the writer sleep on this.
    pub progress: Notifier,
}

impl Channel {
    pub fn submit(&self, job: Job) {
        self.jobs.push(job);
        self.work.notify();
    }

    /// Makes new chunks free, and wakes the threads that wait for one.
    pub fn add_chunks(&self, chunks: Vec<Chunk>) {
        chunks.into_iter().for_each(|chunk| self.free.push(chunk));
        self.progress.notify();
    }

    /// A free chunk, as soon as there is one. None if the writer has given up.
    pub fn take_chunk(&self) -> Option<Chunk> {
        self.wait_for(|| {
            self.free.pop().or_else(|| {
                self.starved.store(true, Ordering::SeqCst);
                self.work.notify();
                None
            })
        })
    }

    /// Waits until every job that this thread submitted is done. None if the writer has given up.
    pub fn drain(&self) -> Option<()> {
        let done = Arc::new(AtomicBool::new(false));
        self.submit(Job::Reply(done.clone()));
        self.wait_for(|| done.load(Ordering::Acquire).then_some(()))
    }

    fn wait_for<T>(&self, attempt: impl Fn() -> Option<T>) -> Option<T> {
        let mut stalled_since = Instant::now();
        loop {
            let notifications = self.progress.notifications();
            if self.broken.load(Ordering::Acquire) {
                return None;
            }
            if let Some(found) = attempt() {
                return Some(found);
            }
            self.progress.wait(notifications, Duration::from_secs(1));
            if self.progress.notifications() != notifications {
                stalled_since = Instant::now();
            } else if self.mode.closed.is_set() && stalled_since.elapsed() > TIMEOUT_AT_EXIT {
                return None;
            }
        }
    }
}
