//! Summarises each process: when it was active, its steady loop, and how it ended.

use crate::endings::UnfinishedWork;
use crate::phases::{LoopFinder, SteadyLoop};
use crate::window::Window;
use model::{Range, Time, Trace};
use rustc_hash::FxHashMap;

pub struct ProcessSummary {
    pub index: usize,
    pub pid: u32,
    /// From the start of its first call to the end of its last call or command.
    pub span: [Time; 2],
    pub steady: Option<SteadyLoop>,
    pub ending: UnfinishedWork,
}

/// What is known of a process during the walk.
#[derive(Default)]
pub struct ProcessAccumulator {
    index: usize,
    /// The starts of its first and of its latest call.
    pub first: Option<Time>,
    pub latest: Time,
    pub last: Time,
    pub loops: LoopFinder,
    pub ending: UnfinishedWork,
    /// Marked ranges that ended after the latest call. They may have to be cut at the process's last call.
    pub ranges: Vec<Range>,
}

impl ProcessAccumulator {
    #[inline(always)]
    pub fn add_call(&mut self, start: Time, end: Time) {
        self.first.get_or_insert(start);
        (self.latest, self.last) = (start, self.last.max(end));
    }
}

#[derive(Default)]
pub struct Processes {
    all: Vec<ProcessAccumulator>,
    /// The positions in `all` by process index, and the position that was used last.
    positions: FxHashMap<usize, usize>,
    recent: usize,
}

impl Processes {
    #[inline(always)]
    pub fn of(&mut self, index: usize) -> &mut ProcessAccumulator {
        if self.all.get(self.recent).is_none_or(|it| it.index != index) {
            self.find(index);
        }
        &mut self.all[self.recent]
    }

    #[inline(never)]
    fn find(&mut self, index: usize) {
        self.recent = *self.positions.entry(index).or_insert(self.all.len());
        if self.recent == self.all.len() {
            self.all.push(ProcessAccumulator { index, ..ProcessAccumulator::default() });
        }
    }

    /// Merges in other processes, of which `self` knows at most when their skimmed calls ended.
    pub fn absorb(&mut self, other: Self) {
        for more in other.all {
            let own = self.of(more.index);
            *own = ProcessAccumulator { last: own.last.max(more.last), ..more };
        }
    }

    /// The processes that made calls, in the order of their first call.
    pub fn rows(self, trace: &Trace, window: &Window) -> Vec<ProcessSummary> {
        let row = |ProcessAccumulator { index, first, last, loops, ending, .. }| {
            let pid = trace.processes[index].pid;
            let steady = loops.finish(pid, window, last);
            let last = ending.end.map_or(last, |end| end.time.max(last));
            Some(ProcessSummary { index, pid, span: [first?, last], steady, ending })
        };
        let mut rows: Vec<_> = self.all.into_iter().filter_map(row).collect();
        rows.sort_by_key(|row| (row.span, row.index));
        rows
    }
}

/// The process whose loop represents the run: the one with the longest loop among those that the run's
/// end depends on. The end does not depend on a process that ran entirely within the life of another.
pub fn with_the_loop(
    rows: &[ProcessSummary],
    is_preferred: impl Fn(&ProcessSummary) -> bool,
) -> Option<&ProcessSummary> {
    let mut by_end: Vec<_> = rows.iter().collect();
    by_end.sort_by_key(|row| std::cmp::Reverse((is_preferred(row), row.span[1])));
    let mut until = Time(u64::MAX);
    let weighed = by_end.into_iter().filter_map(|row| {
        let leads_until = until;
        until = until.min(row.span[0]);
        let steady = row.steady.as_ref()?;
        let leads = leads_until.since(steady.start_ns) > steady.end_ns.since(steady.start_ns) / 2;
        Some(((is_preferred(row), leads, steady.without_breaks), row))
    });
    weighed.max_by_key(|(weight, _)| *weight).map(|(_, row)| row)
}
