//! Finds where a trace's last calls begin, without walking it.

use crate::{Time, Trace};
use collector::read::{self, Calls, Item};

/// How many frames are read from the end of each stream. A full frame holds a few thousand typical calls.
const FRAMES: usize = 2;

impl Trace {
    /// A time after which at least `count` calls begin. Zero unless some thread has a long stream.
    pub fn time_before_last_calls(&self, count: usize) -> Time {
        let mut latest = Time(0);
        for process in &self.processes {
            for stream in &process.recording.streams {
                let end = stream.frames().end;
                if end <= 4 * FRAMES || process.recording.holds_pieces(stream.head().stream) {
                    continue;
                }
                let runs = stream.runs(end - FRAMES..end);
                let mut calls = Calls::of_runs(runs, &process.recording.table);
                let (mut call, mut starts) = (read::Call::default(), Vec::new());
                while let Some(item) = calls.read(&mut call) {
                    starts.extend((item == Item::Call).then_some(call.start));
                }
                let first = starts.len().checked_sub(count).and_then(|it| starts.get(it));
                latest = first.map_or(latest, |&ticks| latest.max(process.clock.time(ticks)));
            }
        }
        latest
    }
}
