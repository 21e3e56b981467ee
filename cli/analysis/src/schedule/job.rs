//! Builds the schedule of a job. There are no edges between ranks, so groups of ranks are recorded in
//! parallel, and only the tape that has the slowest rank is kept.

use super::order::LastTask;
use super::recorder::{RankGroup, ScheduleRecorder};
use super::{Schedule, TaskSource};
use crate::ranks;
use crate::window::Window;
use anyhow::Result;
use model::{Detail, Trace, TraceItem, Visitor};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use terminal::Progress;

impl Visitor for ScheduleRecorder<'_> {
    fn item(&mut self, item: TraceItem) -> Result<()> {
        self.add(item);
        Ok(())
    }
}

impl ScheduleRecorder<'_> {
    pub fn finish(self) -> Result<Schedule> {
        Ok(Schedule::join(vec![self.into_group()?]))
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
    fn join(mut groups: Vec<RankGroup>) -> Self {
        let mut rows: Vec<_> = groups.iter_mut().flat_map(|it| it.ranks.drain(..)).collect();
        rows.sort_by_key(|row| row.rank);
        let rank = ranks::slowest(&rows).filter(|_| rows.len() > 1);
        let extents = groups.iter().flat_map(|it| it.extent);
        let extent = extents.reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]).unwrap_or_default();
        let is_followed = |it: &LastTask| rank.is_none() || it.rank == rank;
        groups.sort_by_key(|it| it.schedule.last.values().copied().filter(is_followed).max());
        let mut followed = groups.pop().expect("there is at least one group").schedule;
        followed.last.retain(|_, it| is_followed(it));
        for group in groups {
            let first = followed.sources.all.len() as u32;
            let moved =
                |it: TaskSource| TaskSource { command: it.command.map(|it| first + it), ..it };
            followed.sources.all.extend(group.schedule.sources.all.into_iter().map(moved));
        }
        Self { extent, rank, ..followed }
    }
}
