//! Decompresses and skims a stream on the thread pool, ahead of the thread that reads it.

use super::skim::Skimming;
use crate::Process;
use collector::read::Run;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};

/// The bytes of records that one task decompresses. Less would not be worth waking a thread.
const TASK_BYTES: usize = 256 << 10;
/// A larger record is unpacked only when it is needed.
const MAX_TASK_BYTES: usize = 4 << 20;
/// The most tasks of all streams together, which bounds the memory on any machine.
const MAX_TASKS: usize = 64;

/// What the streams of one walk share.
pub struct Unpacking {
    skimming: Option<Skimming>,
    /// The number of streams that are being read ahead.
    open: AtomicUsize,
}

impl Unpacking {
    pub fn new(skimming: Option<Skimming>) -> Self {
        Self { skimming, open: AtomicUsize::new(0) }
    }
}

#[derive(Clone)]
struct StreamSource {
    unpacking: Arc<Unpacking>,
    process: Arc<Process>,
    /// The stream's position among those of its process.
    stream: usize,
}

impl StreamSource {
    fn unpack(&self, frames: Range<usize>) -> Vec<Run> {
        let mut runs: Vec<_> = self.process.recording.streams[self.stream].runs(frames).collect();
        self.unpacking.skimming.iter().for_each(|it| it.mark(&self.process, &mut runs));
        runs
    }
}

/// All the runs of one stream, in order.
pub struct ReadAhead {
    source: StreamSource,
    is_long: bool,
    ready: std::vec::IntoIter<Run>,
    tasks: VecDeque<Receiver<Vec<Run>>>,
    /// The first frame that has not been given to a task.
    next: usize,
}

impl ReadAhead {
    pub fn new(unpacking: &Arc<Unpacking>, process: &Arc<Process>, stream: usize) -> Self {
        // A thread of the pool must not wait for the pool.
        let is_long = process.recording.streams[stream].length() > 2 * TASK_BYTES as u64
            && rayon::current_thread_index().is_none();
        unpacking.open.fetch_add(is_long.into(), Relaxed);
        let source =
            StreamSource { unpacking: unpacking.clone(), process: process.clone(), stream };
        Self { source, is_long, ready: Default::default(), tasks: VecDeque::new(), next: 0 }
    }

    fn start_tasks(&mut self) {
        let all = (4 * rayon::current_num_threads()).clamp(16, MAX_TASKS);
        let share = all / self.source.unpacking.open.load(Relaxed);
        while self.tasks.len() < share.min(2 * rayon::current_num_threads()) {
            let stream = &self.source.process.recording.streams[self.source.stream];
            let (frames, 1..=MAX_TASK_BYTES) = stream.whole_runs(self.next, TASK_BYTES) else {
                return;
            };
            let ((done, unpacked), source) = (sync_channel(1), self.source.clone());
            self.next = frames.end;
            self.tasks.push_back(unpacked);
            rayon::spawn(move || _ = done.send(source.unpack(frames)));
        }
    }
}

impl Iterator for ReadAhead {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        if let Some(run) = self.ready.next() {
            return Some(run);
        }
        if self.is_long {
            self.start_tasks();
        }
        let runs = match self.tasks.pop_front() {
            Some(task) => task.recv().ok()?,
            None => {
                let stream = &self.source.process.recording.streams[self.source.stream];
                let (frames, _) = stream.whole_runs(self.next, 0);
                self.next = frames.end;
                self.source.unpack(frames)
            }
        };
        self.ready = runs.into_iter();
        self.ready.next()
    }
}

impl Drop for ReadAhead {
    fn drop(&mut self) {
        self.source.unpacking.open.fetch_sub(self.is_long.into(), Relaxed);
    }
}
