//! Each process by itself: when it was active, its loop, and how it ended.

use crate::endings::Ending;
use crate::phases::{LoopFinder, Steady};
use crate::window::Window;
use model::{Range, Time, Trace};
use rustc_hash::FxHashMap;

pub struct Row {
    pub index: usize,
    pub pid: u32,
    /// From the start of its first call to the end of its last call or command.
    pub span: [Time; 2],
    pub steady: Option<Steady>,
    pub ending: Ending,
}

/// What is known of a process during the walk.
#[derive(Default)]
pub struct Progress {
    index: usize,
    /// The starts of its first and of its latest call.
    pub first: Option<Time>,
    pub latest: Time,
    pub last: Time,
    pub loops: LoopFinder,
    pub ending: Ending,
    /// Those in a window that ended after its latest call, and so may reach beyond its last.
    pub ranges: Vec<Range>,
}

impl Progress {
    #[inline(always)]
    pub fn add_call(&mut self, start: Time, end: Time) {
        self.first.get_or_insert(start);
        (self.latest, self.last) = (start, self.last.max(end));
    }
}

#[derive(Default)]
pub struct Processes {
    all: Vec<Progress>,
    /// Their positions by their indices, and the position that was asked for last.
    positions: FxHashMap<usize, usize>,
    recent: usize,
}

impl Processes {
    #[inline(always)]
    pub fn of(&mut self, index: usize) -> &mut Progress {
        if self.all.get(self.recent).is_none_or(|it| it.index != index) {
            self.find(index);
        }
        &mut self.all[self.recent]
    }

    #[inline(never)]
    fn find(&mut self, index: usize) {
        self.recent = *self.positions.entry(index).or_insert(self.all.len());
        if self.recent == self.all.len() {
            self.all.push(Progress { index, ..Progress::default() });
        }
    }

    /// Of the processes that `other` has seen, this one knows only when their skimmed calls ended.
    pub fn absorb(&mut self, other: Self) {
        for more in other.all {
            let own = self.of(more.index);
            *own = Progress { last: own.last.max(more.last), ..more };
        }
    }

    /// Those that made calls, in the order of their first.
    pub fn rows(self, trace: &Trace, window: &Window) -> Vec<Row> {
        let row = |Progress { index, first, last, loops, ending, .. }| {
            let pid = trace.processes[index].pid;
            let steady = loops.finish(pid, window, last);
            let last = ending.end.map_or(last, |end| end.time.max(last));
            Some(Row { index, pid, span: [first?, last], steady, ending })
        };
        let mut rows: Vec<_> = self.all.into_iter().filter_map(row).collect();
        rows.sort_by_key(|row| (row.span, row.index));
        rows
    }
}

/// The process whose loop stands for the run: the one with the longest, of those that the run's
/// end depends on. While a process runs, those that end before it does hold nothing up.
pub fn with_the_loop(rows: &[Row], is_preferred: impl Fn(&Row) -> bool) -> Option<&Row> {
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
