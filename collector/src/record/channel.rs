//! The lock-free channel between recording threads and the writer. Records cross it only as chunks.

use super::exit_flag::ExitFlag;
use super::notifier::Notifier;
use crate::format::frame::Packer;
use crate::format::metadata::Metadata;
use crate::spool::Chunk;
use crossbeam_channel::{Receiver, Sender};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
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
    /// Notify the one thread that sleeps on this.
    Reply(Arc<Notifier>),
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
    /// How many threads wait for a free chunk.
    pub starved: AtomicUsize,
    /// The writer has given up.
    pub broken: AtomicBool,
    pub mode: Mode,
    /// The writer sleeps on this.
    pub work: Notifier,
    /// Threads that wait for a chunk sleep on this. Each chunk wakes one: with hundreds of busy
    /// threads, waking them all would take most of the time.
    pub freed: Notifier,
    /// Counts the writer's steps, which tells a slow writer from one that is stuck.
    pub progress: AtomicU64,
}

impl Channel {
    pub fn submit(&self, job: Job) {
        self.jobs.push(job);
        self.work.notify();
    }

    /// Makes chunks free, and wakes a waiting thread for each.
    pub fn add_chunks(&self, chunks: impl IntoIterator<Item = Chunk>) {
        for chunk in chunks {
            self.free.push(chunk);
            self.freed.notify_some(1);
        }
    }

    /// Whether a thread waits for a chunk, and none is free.
    pub fn is_starved(&self) -> bool {
        self.starved.load(Ordering::SeqCst) > 0 && self.free.is_empty()
    }

    /// A free chunk, as soon as there is one. None if the writer has given up.
    pub fn take_chunk(&self) -> Option<Chunk> {
        let mut is_counted = false;
        let chunk = self.wait_for(&self.freed, || {
            self.free.pop().or_else(|| {
                if !std::mem::replace(&mut is_counted, true) {
                    self.starved.fetch_add(1, Ordering::SeqCst);
                }
                self.work.notify();
                None
            })
        });
        if is_counted {
            self.starved.fetch_sub(1, Ordering::SeqCst);
        }
        // This may have been the last chunk, and the threads that still sleep cannot say so.
        if self.is_starved() {
            self.work.notify();
        }
        chunk
    }

    /// Waits until every job that this thread submitted is done. None if the writer has given up.
    pub fn drain(&self) -> Option<()> {
        let done = Arc::new(Notifier::default());
        self.submit(Job::Reply(done.clone()));
        self.wait_for(&done, || (done.notifications() > 0).then_some(()))
    }

    /// Tells every thread that waits, and every later one, that the writer has given up.
    pub fn break_off(&self) {
        self.broken.store(true, Ordering::SeqCst);
        self.freed.notify();
        while let Some(job) = self.jobs.pop() {
            if let Job::Reply(done) = job {
                done.notify();
            }
        }
    }

    fn wait_for<T>(&self, news: &Notifier, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        let (mut progress, mut stalled_since) =
            (self.progress.load(Ordering::Relaxed), Instant::now());
        loop {
            let notifications = news.notifications();
            let found = attempt();
            // This comes second, because `break_off` also answers replies.
            if self.broken.load(Ordering::SeqCst) {
                return None;
            } else if found.is_some() {
                return found;
            }
            news.wait(notifications, Duration::from_secs(1));
            let now = self.progress.load(Ordering::Relaxed);
            if std::mem::replace(&mut progress, now) != now {
                stalled_since = Instant::now();
            } else if self.mode.closed.is_set() && stalled_since.elapsed() > TIMEOUT_AT_EXIT {
                return None;
            }
        }
    }
}
