//! The writer: does all of a process's file work, on a thread of its own.

use super::Clock;
use super::channel::{Channel, Job};
use super::ring::Ring;
use crate::file::TraceFile;
use crate::format::frame::FrameInfo;
use crate::format::metadata::{End, Loss, Metadata, Omission};
use crate::options::Window;
use crate::spool::{Chunk, Dropped, Order, Spool};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Anchors come often at first, so that a short life is timed well, and then at this interval.
const ANCHOR_INTERVAL: Duration = Duration::from_secs(4);

/// A flight recorder may run for months, and its trace must not grow.
const LONGEST_ANCHOR_INTERVAL: Duration = Duration::from_secs(3600);

/// How often it looks for an order from outside.
const SWITCH_INTERVAL: Duration = Duration::from_millis(100);

/// Enough to keep many threads going while the writer is held up for a millisecond.
const ENOUGH_CHUNKS: usize = 128;

/// The writer's state, which outlives each of its threads.
pub struct Writer {
    path: PathBuf,
    clock: Clock,
    opening: Vec<Metadata>,
    trace: Option<TraceFile>,
    spool: Spool,
    next_metadata: FrameInfo,
    born: Instant,
    anchor_due: Instant,
    /// Some chunks have no file behind them.
    unprotected: bool,
    /// The spool may still grow for the sake of speed.
    may_add_chunks: bool,
    /// The parts of the window whose time has not come yet.
    window: Window,
    ring: Option<Ring>,
    /// The number of frames that each stream of calls has filled.
    stream_lengths: Vec<u32>,
}

impl Writer {
    /// Touches no file yet. `opening` are the process's first metadata records.
    pub fn new(
        path: PathBuf,
        clock: Clock,
        origin: FrameInfo,
        opening: Vec<Metadata>,
        window: Window,
    ) -> Self {
        let born = Instant::now();
        Self {
            path,
            clock,
            opening,
            trace: None,
            spool: Spool::new(origin.process, origin.table),
            next_metadata: origin,
            born,
            anchor_due: born,
            unprotected: false,
            may_add_chunks: window.keep.is_none(),
            window,
            ring: window.keep.map(|bytes| Ring::new(bytes, window.keeps_captures)),
            stream_lengths: Vec::new(),
        }
    }

    /// Does jobs until it is told to stop. An error ends the recording.
    pub fn serve(&mut self, channel: &Channel) -> Result<(), String> {
        let path = self.path.clone();
        let explain = |error| format!("cannot write the trace {path:?}: {error}");
        if self.trace.is_none() {
            self.open(channel)
                .map_err(explain)
                .inspect_err(|reason| self.write_unrecorded(reason))?;
        }
        loop {
            let notifications = channel.work.notifications();
            if Instant::now() >= self.anchor_due {
                self.ensure_trace_exists()?;
                self.anchor();
            }
            let until_next_look = self.pause_or_resume(channel);
            self.add_chunks_if_starved(channel);
            match channel.jobs.pop() {
                Some(Job::Chunk(chunk)) if self.ring.is_some() && !channel.mode.closed.is_set() => {
                    self.hold(chunk, channel)
                }
                Some(Job::Chunk(chunk)) => {
                    // A process that has filled one chunk will come to the others.
                    self.spool.populate();
                    self.write_and_free(chunk, None, channel);
                }
                Some(Job::Packed(chunk, packer)) => {
                    self.write_and_free(chunk, Some(packer.frame()), channel);
                    channel.packers.push(packer);
                }
                Some(Job::Metadata(records)) => {
                    if let Err(error) = self.write_metadata(&records) {
                        self.count_dropped(&error, 0, channel);
                    }
                }
                Some(Job::Close) => {
                    self.ensure_trace_exists()?;
                    self.close(channel);
                }
                Some(Job::Reply(done)) => done.notify(),
                Some(Job::Stop) => break,
                // With nothing left to write and nothing free, threads hold every chunk.
                None if channel.is_starved() => self.grow(channel).map_err(explain)?,
                None => {
                    let pause = self.anchor_due.saturating_duration_since(Instant::now());
                    channel.work.wait(notifications, pause.min(until_next_look));
                    continue;
                }
            }
            channel.progress.fetch_add(1, Ordering::Relaxed);
        }
        self.trace.iter_mut().for_each(TraceFile::release_descriptor);
        self.spool.release_descriptor();
        Ok(())
    }

    /// Says in the trace why the recording did not begin.
    pub fn write_unrecorded(&self, reason: &str) {
        if self.next_metadata.sequence == 0 {
            TraceFile::write_unrecorded(&self.path, reason);
        }
    }

    /// Nobody can read what goes into a deleted file, and it would fill the disk unseen.
    fn ensure_trace_exists(&mut self) -> Result<(), String> {
        if self.trace.as_mut().is_some_and(TraceFile::is_deleted) {
            self.spool.remove();
            return Err(format!(
                "the trace {:?} was deleted while it was being recorded",
                self.path
            ));
        }
        Ok(())
    }

    fn open(&mut self, channel: &Channel) -> io::Result<()> {
        self.trace = Some(TraceFile::open(&self.path)?);
        self.path = self.path.canonicalize()?;
        let mut records = std::mem::take(&mut self.opening);
        records.push(Metadata::Anchor(self.clock.anchor()));
        self.write_metadata(&records)?;
        if let Err(error) = self.spool.create(&self.path) {
            self.go_unprotected(error, channel);
        }
        self.grow(channel)
    }

    fn grow(&mut self, channel: &Channel) -> io::Result<()> {
        let chunks = self.spool.grow().or_else(|error| {
            self.go_unprotected(error, channel);
            self.spool.grow_in_memory()
        })?;
        channel.add_chunks(chunks);
        Ok(())
    }

    /// Adds chunks for threads that had to wait, up to a limit. If that fails, they go on waiting.
    fn add_chunks_if_starved(&mut self, channel: &Channel) {
        if self.may_add_chunks && channel.is_starved() {
            let added = self.spool.grow().unwrap_or_default();
            self.may_add_chunks = !added.is_empty() && self.spool.chunks().len() < ENOUGH_CHUNKS;
            channel.add_chunks(added);
        }
    }

    fn go_unprotected(&mut self, error: io::Error, channel: &Channel) {
        if !self.unprotected {
            channel.complaints.push(format!(
                "cannot keep a spool beside {:?}: {error}; a crash would lose the last calls",
                self.path
            ));
            self.unprotected = true;
            self.spool.set_unprotected();
            let _ = self.write_metadata(&[Metadata::Unprotected(())]);
        }
    }

    /// Pauses and resumes, by the clock and by orders. Returns how soon to look again.
    fn pause_or_resume(&mut self, channel: &Channel) -> Duration {
        let (age, order) =
            (self.born.elapsed(), self.spool.switch().map_or(0, |it| it.load(Ordering::Acquire)));
        let starts = self.window.start.take_if(|at| *at <= age).map(|_| false);
        let stops = self.window.stop.take_if(|at| *at <= age).map(|_| true);
        let ordered = (order != 0).then_some(order == Order::Pause as u8);
        if let Some(pauses) = ordered
            .or(stops)
            .or(starts)
            .filter(|&it| it != channel.mode.paused.load(Ordering::Relaxed))
        {
            // The metadata record comes first, so that no crash leaves a gap without one.
            let now = self.clock.now();
            let _ = self.write_metadata(&[Metadata::Omission(if pauses {
                Omission::Paused(now)
            } else {
                Omission::Resumed(now)
            })]);
            channel.mode.paused.store(pauses, Ordering::SeqCst);
        }
        if let Some(switch) = ordered.and(self.spool.switch()) {
            let _ = switch.compare_exchange(order, 0, Ordering::Release, Ordering::Relaxed);
        }
        self.window
            .start
            .into_iter()
            .chain(self.window.stop)
            .map(|at| at - age)
            .fold(SWITCH_INTERVAL, Duration::min)
    }

    /// Puts a chunk into the flight recorder, and frees those that then drop out of it.
    fn hold(&mut self, chunk: Chunk, channel: &Channel) {
        let Some((ring, (label, records))) = self.ring.as_mut().zip(chunk.committed()) else {
            return channel.add_chunks([chunk]);
        };
        chunk.seal();
        ring.add(
            chunk,
            label.frame_info(self.next_metadata.process, self.next_metadata.table),
            records,
        );
        while let Some((chunks, frame_info, records)) = self.ring.as_mut().and_then(Ring::evict) {
            if let Some(bytes) = self.window.keep.take() {
                // If this fails, readers report what is dropped as a loss.
                let _ = self.write_metadata(&[Metadata::Omission(Omission::Overwritten(bytes))]);
            }
            let trace = self.trace.as_mut().filter(|_| !records.is_empty());
            if let Some(Err(error)) = trace.map(|trace| trace.append_records(frame_info, &records))
            {
                self.count_dropped(&error, 0, channel);
            }
            // SAFETY: the ring has given the chunks up, and their records have been copied.
            channel.add_chunks(chunks.into_iter().inspect(|chunk| unsafe { chunk.wipe() }));
        }
    }

    fn anchor(&mut self) {
        let now = Instant::now();
        let longest = if self.ring.is_some() { LONGEST_ANCHOR_INTERVAL } else { ANCHOR_INTERVAL };
        let interval = (now - self.born) * 7;
        self.anchor_due = now + interval.clamp(Duration::from_millis(1), longest);
        // Once space has run out, what is left is for the count of dropped calls.
        if self.spool.dropped().loss().is_none() {
            let _ = self.write_metadata(&[Metadata::Anchor(self.clock.anchor())]);
        }
    }

    fn write_metadata(&mut self, records: &[Metadata]) -> io::Result<()> {
        let trace = self.trace.as_mut().ok_or(io::ErrorKind::NotFound)?;
        trace.append_metadata(&mut self.next_metadata, records)
    }

    fn write_and_free(&mut self, chunk: Chunk, frame: Option<&[u8]>, channel: &Channel) {
        if let Err((error, calls)) = self.append(chunk, frame) {
            self.count_dropped(&error, calls, channel);
        }
        if frame.is_some() {
            chunk.clear()
        } else {
            // SAFETY: its thread has handed it over, and its records have been written.
            unsafe { chunk.wipe() }
        }
        channel.add_chunks([chunk]);
        // No metadata record follows the records that come after the end.
        if channel.mode.closed.is_set() {
            self.trace.iter_mut().for_each(TraceFile::update_length);
        }
    }

    /// `frame` is the chunk's, if it has been made. Fails with the number of calls in the chunk.
    fn append(&mut self, chunk: Chunk, frame: Option<&[u8]>) -> Result<(), (io::Error, u32)> {
        let (Some(trace), Some((label, records))) = (&mut self.trace, chunk.committed()) else {
            return Ok(());
        };
        let frame_info = label.frame_info(self.next_metadata.process, self.next_metadata.table);
        // A flight recorder drops frames on purpose.
        if let Some(index) =
            (frame_info.stream as usize).checked_sub(1).filter(|_| self.ring.is_none())
        {
            self.stream_lengths.resize(self.stream_lengths.len().max(index + 1), 0);
            self.stream_lengths[index] = self.stream_lengths[index].max(frame_info.sequence + 1);
        }
        let appended = match frame {
            Some(frame) => trace.append_frame(frame),
            None => trace.append_records(frame_info, records),
        };
        appended.map_err(|error| (error, label.calls))
    }

    fn count_dropped(&mut self, error: &io::Error, calls: u32, channel: &Channel) {
        let before = self.spool.dropped();
        self.spool.set_dropped(Dropped {
            errno: error.raw_os_error().unwrap_or(libc::EIO),
            calls: before.calls + u64::from(calls),
        });
        if before.loss().is_none() {
            channel.complaints.push(format!(
                "cannot write the trace {:?}: {error}; calls are being lost, and the program runs on",
                self.path
            ));
        }
    }

    fn close(&mut self, channel: &Channel) {
        self.spool.set_exited();
        let mut spool_is_needed = false;
        for (chunk, outlives_us) in self.spool.chunks() {
            match self.append(chunk, None) {
                Ok(()) => {}
                Err(_) if outlives_us => spool_is_needed = true,
                Err((error, calls)) => self.count_dropped(&error, calls, channel),
            }
        }
        let dropped: Option<Loss> = self.spool.dropped().loss();
        dropped.iter().for_each(|loss| channel.complaints.push(loss.reason.clone()));
        let mut records = vec![Metadata::Anchor(self.clock.anchor())];
        records.extend(dropped.map(Metadata::Loss));
        records.push(Metadata::StreamLengths(self.stream_lengths.clone()));
        records.push(Metadata::End(End { recovered: false }));
        if !spool_is_needed && self.write_metadata(&records).is_ok() {
            self.spool.remove();
        } else if self.spool.has_file() {
            channel.complaints.push(format!(
                "cannot finish {:?}; keep the .spool file beside it, which holds the end",
                self.path
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_wait_for_a_chunk_are_woken_when_the_spool_grows() {
        let (directory, channel) = (tempfile::tempdir().unwrap(), Channel::default());
        let path = directory.path().join("t");
        let mut writer = Writer::new(
            path,
            Clock::Monotonic,
            FrameInfo::default(),
            Vec::new(),
            Window::default(),
        );
        let mut serve = || {
            channel.submit(Job::Stop);
            writer.serve(&channel).unwrap();
        };
        serve();
        while channel.free.pop().is_some() {}
        channel.starved.store(1, Ordering::SeqCst);
        let notifications = channel.freed.notifications();
        serve();
        assert!(!channel.free.is_empty());
        assert_ne!(channel.freed.notifications(), notifications);
    }
}
