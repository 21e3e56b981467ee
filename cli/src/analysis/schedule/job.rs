//! The schedule of a job. No edge leads from one rank to another, so ranks are recorded side by side,
//! and only the tape with the slowest is kept.

use super::{Recorder, Schedule, Source};
use crate::analysis::ranks;
use crate::analysis::window::Window;
use crate::model::{Process, ProgressSink, Time, Trace};
use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Each part may have a temporary file.
const MAX_PARTS: u32 = 16;

/// The schedule of some ranks, before it is known which of all is the slowest.
pub(super) struct Part {
    pub schedule: Schedule,
    pub extent: Option<[Time; 2]>,
    pub ranks: Vec<ranks::Row>,
    /// By rank: the latest end of a task, and its position.
    pub last: FxHashMap<Option<u32>, (u64, u64)>,
}

impl Part {
    /// The task that ended last, of one rank or else of all.
    fn last_of(&self, rank: Option<u32>) -> Option<(u64, u64)> {
        let followed = self.last.iter().filter(|(its, _)| rank.is_none() || **its == rank);
        followed.map(|(_, last)| *last).max()
    }
}

impl Schedule {
    /// Takes a pass of its own over the trace.
    pub fn of(trace: &Trace, window: &Window, progress: &dyn ProgressSink) -> Result<Self> {
        let ranks: BTreeSet<_> = trace.processes.iter().flat_map(|it| it.recording.rank).collect();
        let count = ranks.len().clamp(1, MAX_PARTS as usize);
        let numbers: FxHashMap<_, _> = ranks.into_iter().zip((0..count).cycle()).collect();
        let part_of = |process: &Process| process.recording.rank.map_or(0, |rank| numbers[&rank]);
        let percents: Vec<_> = (0..count).map(|_| AtomicU64::new(0)).collect();
        let record = |part: usize| {
            let report = |done: u64, all: u64| {
                percents[part].store(100 * done / all.max(1), Relaxed);
                let sum = percents.iter().map(|it| it.load(Relaxed)).sum();
                progress.progress("reading", sum, 100 * count as u64);
            };
            let mut recorder = Recorder::new(trace, window);
            trace.skim(|it| part_of(it) == part, report, |item| recorder.add(item))?;
            recorder.into_part()
        };
        // A single part stays outside the pool, which then unpacks ahead of it.
        let parts = match count {
            1 => vec![record(0)?],
            _ => (0..count).into_par_iter().map(record).collect::<Result<_>>()?,
        };
        Ok(Self::join(parts))
    }

    /// The sources of all parts are kept, because a finding counts the calls of all ranks.
    pub(super) fn join(mut parts: Vec<Part>) -> Self {
        let mut rows: Vec<_> = parts.iter_mut().flat_map(|it| it.ranks.drain(..)).collect();
        rows.sort_by_key(|row| row.rank);
        let rank = ranks::slowest(&rows).filter(|_| rows.len() > 1);
        let extents = parts.iter().flat_map(|it| it.extent);
        let extent = extents.reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]).unwrap_or_default();
        parts.sort_by_key(|part| part.last_of(rank));
        let followed = parts.pop().expect("there is at least one part");
        let last = followed.last_of(rank).map(|(_, position)| position);
        let mut schedule = Self { extent, rank, last, ..followed.schedule };
        for part in parts {
            let (all, others) = (&mut schedule.sources.all, part.schedule.sources.all);
            let first = all.len() as u32;
            let moved = |it: Source| Source { command: it.command.map(|it| first + it), ..it };
            all.extend(others.into_iter().map(moved));
        }
        schedule
    }
}
