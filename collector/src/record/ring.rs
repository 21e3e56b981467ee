//! The flight recorder. Full chunks stay in the spool, where a crash cannot take them, and the oldest
//! is reused. Of that one, only the calls that made objects which still live go to the trace.

use super::retention::{RetainedRecord, Retention};
use crate::format::frame::{self, FrameInfo};
use crate::spool::{CHUNK_LENGTH, Chunk};
use std::collections::VecDeque;

/// A chunk with those that continue it. They go together, or a reader would join the wrong ones.
struct Run {
    frame_info: FrameInfo,
    chunks: Vec<Chunk>,
    kept: Vec<RetainedRecord>,
}

pub struct Ring {
    /// In chunks.
    capacity: usize,
    held: usize,
    /// The oldest first.
    runs: VecDeque<Run>,
    retention: Retention,
}

impl Ring {
    pub fn new(bytes: u64, keeps_captures: bool) -> Self {
        Self {
            capacity: bytes as usize / CHUNK_LENGTH,
            held: 0,
            runs: VecDeque::new(),
            retention: Retention::new(keeps_captures),
        }
    }

    pub fn add(&mut self, chunk: Chunk, frame_info: FrameInfo, records: &[u8]) {
        let (kept, continues) =
            (self.retention.read(&frame_info, records), frame_info.flags & frame::CONTINUES != 0);
        self.held += 1;
        match continues
            .then(|| self.runs.iter_mut().rfind(|run| run.frame_info.stream == frame_info.stream))
            .flatten()
        {
            Some(run) => {
                run.chunks.push(chunk);
                run.kept.extend(kept);
            }
            None => self.runs.push_back(Run { frame_info, chunks: vec![chunk], kept }),
        }
    }

    /// If it holds too much: the chunks to free, and what is to be written in their place.
    pub fn evict(&mut self) -> Option<(Vec<Chunk>, FrameInfo, Vec<u8>)> {
        // A stream in the middle of a record has more to add to its run.
        let is_whole = |run: &Run| {
            !self
                .retention
                .awaits(run.frame_info.stream, run.frame_info.sequence + run.chunks.len() as u32)
        };
        let position =
            (self.held > self.capacity).then(|| self.runs.iter().position(is_whole))??;
        let run = self.runs.remove(position)?;
        self.held -= run.chunks.len();
        Some((run.chunks, run.frame_info, RetainedRecord::encode(&run.kept, run.frame_info.base)))
    }
}
