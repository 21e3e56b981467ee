//! Builds the schedule of a job. There are no edges between ranks, so groups of ranks are recorded in
//! parallel, and only the tape that has the slowest rank is kept.

use super::devices::DeviceBehaviour;
use super::order::LastTask;
use super::tape::Tape;
use super::{Schedule, ScheduleRecorder, TaskSource, TaskSources};
use crate::ranks;
use crate::window::Window;
use anyhow::Result;
use model::{Detail, TraceItem, Visitor};
use model::{Time, Trace};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use terminal::Progress;

/// The schedule of a group of ranks, before the slowest rank of the job is known.
pub(super) struct RankGroup {
    pub tape: Tape,
    pub registers: usize,
    pub sources: TaskSources,
    pub devices: Vec<DeviceBehaviour>,
    pub wake: u64,
    pub tracer: u64,
    pub extent: Option<[Time; 2]>,
    pub ranks: Vec<ranks::RankTotals>,
    /// By process.
    pub last: FxHashMap<usize, LastTask>,
    pub polling: FxHashSet<usize>,
}

impl RankGroup {
    /// The task that ended last in `rank`, or in all ranks if that is none.
    fn last_of(&self, rank: Option<u32>) -> Option<LastTask> {
        let followed = self.last.values().filter(|it| rank.is_none() || it.rank == rank);
        followed.copied().max()
    }
}

impl Visitor for ScheduleRecorder<'_> {
    fn item(&mut self, item: TraceItem) -> Result<()> {
        self.add(item);
        Ok(())
    }
}

impl Schedule {
    /// Builds the schedule in a separate pass over a trace, which must have at least one process.
    pub fn of(trace: &Trace, window: &Window, progress: &Progress) -> Result<Self> {
        let ranks: BTreeSet<_> = trace.processes.iter().flat_map(|it| it.recording.rank).collect();
        let numbers: FxHashMap<_, _> = ranks.into_iter().zip(0..).collect();
        let (groups, _) = trace.walk_shards(
            Detail::Skimmed,
            progress,
            |process| process.recording.rank.map_or(0, |rank| numbers[&rank]),
            &mut |_: TraceItem| Ok(()),
            || ScheduleRecorder::new(trace, window),
            |mut recorder, rest| {
                rest.finish(trace, &mut recorder)?;
                recorder.into_group()
            },
        )?;
        Ok(Self::join(groups))
    }

    /// The sources of all groups are kept, because a finding counts the calls of all ranks.
    pub(super) fn join(mut groups: Vec<RankGroup>) -> Self {
        let mut rows: Vec<_> = groups.iter_mut().flat_map(|it| it.ranks.drain(..)).collect();
        rows.sort_by_key(|row| row.rank);
        let rank = ranks::slowest(&rows).filter(|_| rows.len() > 1);
        let extents = groups.iter().flat_map(|it| it.extent);
        let extent = extents.reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]).unwrap_or_default();
        groups.sort_by_key(|group| group.last_of(rank));
        let followed = groups.pop().expect("there is at least one group");
        let RankGroup {
            tape,
            registers,
            mut sources,
            devices,
            wake,
            tracer,
            mut last,
            polling,
            ..
        } = followed;
        last.retain(|_, it| rank.is_none() || it.rank == rank);
        for group in groups {
            let first = sources.all.len() as u32;
            let moved =
                |it: TaskSource| TaskSource { command: it.command.map(|it| first + it), ..it };
            sources.all.extend(group.sources.all.into_iter().map(moved));
        }
        Self { tape, sources, devices, wake, tracer, extent, rank, last, polling, registers }
    }
}
