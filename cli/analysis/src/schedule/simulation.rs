//! Simulates the tape with changes. Each task begins as soon as all of its edges allow.
//!
//! Many scenarios are simulated in one pass, each in a column of its own. A column stores each task's
//! *shift*: how much later it ends than in the real run. Most tasks are unchanged in most scenarios, and
//! only pass on the shifts of their predecessors.

use super::links::{DecidingLinks, Link};
use super::scenario::{Effect, Scenario};
use super::task::{EdgeReason, Task, TaskKind};
use super::{Activity, COMPILING, Schedule};
use crate::window::Window;
use anyhow::Result;
use model::Time;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most shifts that one pass over the tape keeps. Further scenarios take another pass.
const MAX_SHIFTS: usize = 1 << 22;

/// Which run the scenarios change.
#[derive(Clone, Copy, PartialEq)]
pub enum Baseline {
    Traced,
    /// Without the tracer's own work.
    Untraced,
}

/// The time that a simulation saves, in nanoseconds.
#[derive(Default)]
pub struct Gains {
    /// By how much the baseline is shorter than the run was.
    pub baseline: f64,
    /// By how much each scenario is shorter than the baseline.
    pub scenarios: Vec<f64>,
}

/// A task, with the figures that all scenarios share.
struct TaskTiming<'a> {
    task: &'a Task,
    links: &'a [Link],
    /// For a call: the pause before it, and how that divides into host code, short calls and the tracer.
    pause: [u64; 2],
    parts: [u64; 3],
    /// The task's duration without the tracer's overhead, and the overhead that the baseline keeps.
    took: u64,
    tracer: f64,
    enqueues: bool,
}

struct Simulation<'a> {
    schedule: &'a Schedule,
    /// Scenarios change nothing outside this window.
    window: &'a Window,
    /// The factor for the tracer's own work.
    tracer: f64,
    /// By column. The first has no change.
    scenarios: Vec<&'a Scenario>,
    /// The columns that change a source's tasks, and those that may change any task.
    by_source: Vec<SmallVec<[usize; 2]>>,
    always: Vec<usize>,
    /// By register and column: how much later that task ends than it did.
    shifts: Vec<f64>,
    /// By column: the shift of the current task, and the end of the run so far.
    row: Vec<f64>,
    ends: Vec<f64>,
    /// By column and thread: for how long it has been blocked since it last enqueued without blocking.
    blocked: FxHashMap<(usize, u32), f64>,
}

/// Unlike `f64::max` it compiles to one instruction. No time is ever NaN.
#[inline(always)]
fn later(one: f64, other: f64) -> f64 {
    if one > other { one } else { other }
}

impl<'a> Simulation<'a> {
    fn new(
        schedule: &'a Schedule,
        window: &'a Window,
        baseline: Baseline,
        scenarios: Vec<&'a Scenario>,
    ) -> Self {
        let (mut by_source, mut always) =
            (vec![SmallVec::new(); schedule.sources.all.len()], vec![]);
        for (column, scenario) in scenarios.iter().enumerate() {
            if scenario.host != 1.0 || scenario.effects.values().any(|effect| effect.overlaps) {
                always.push(column);
                continue;
            }
            let after_intervals =
                scenario.intervals.keys().map(|&interval| schedule.sources.interval(interval).to);
            for source in scenario.effects.keys().copied().chain(after_intervals) {
                let columns: &mut SmallVec<_> = &mut by_source[source as usize];
                columns.extend((columns.last() != Some(&column)).then_some(column));
            }
        }
        Self {
            schedule,
            window,
            tracer: if baseline == Baseline::Traced { 1.0 } else { 0.0 },
            by_source,
            always,
            shifts: vec![0.0; schedule.registers * scenarios.len()],
            row: vec![0.0; scenarios.len()],
            ends: vec![0.0; scenarios.len()],
            scenarios,
            blocked: FxHashMap::default(),
        }
    }

    /// The nanoseconds of a span after `factor` is applied to its part within the window.
    #[inline]
    fn scaled(&self, [from, to]: [u64; 2], length: u64, factor: f64) -> f64 {
        if factor == 1.0 || from >= to {
            return length as f64;
        }
        let inside = self.window.overlap(Time(from), Time(to)) as f64 / (to - from) as f64;
        length as f64 * (1.0 + inside * (factor - 1.0))
    }

    /// The host's work before a call, with factors for its own code and for its short calls.
    fn work(&self, step: &TaskTiming, [host, short_calls]: [f64; 2]) -> f64 {
        let parts = step.parts.into_iter().zip([host, short_calls, self.tracer]);
        parts.map(|(length, factor)| self.scaled(step.pause, length, factor)).sum()
    }

    /// When a task ends in a scenario that may change it.
    fn changed_end(&mut self, column: usize, step: &TaskTiming) -> f64 {
        let (&TaskTiming { task, links, .. }, scenario) = (step, self.scenarios[column]);
        let is_inside = || self.window.parts(Time(task.start), Time(task.end)).next().is_some();
        let effect = scenario.effects.get(&task.source).filter(|_| task.kind != TaskKind::Join);
        let effect: Effect = effect.filter(|_| is_inside()).copied().unwrap_or_default();
        let time = |link: &Link| {
            let row = link.edge.register as usize * self.row.len();
            link.edge.at as f64 + self.shifts[row + column]
        };
        let after = |link: &Link| match link.edge.reason {
            _ if task.kind == TaskKind::Call => time(link),
            EdgeReason::Thread if effect.is_unblocked => time(link),
            _ if effect.is_unblocked => f64::MIN,
            // Merged launches still have to be compiled once.
            _ if task.kind == TaskKind::Command && link.delay >= COMPILING as f64 => {
                time(link) + link.delay
            }
            _ if effect.is_gone => time(link),
            _ => time(link) + link.delay,
        };
        let ready = links.iter().map(after).reduce(later).unwrap_or(task.start as f64);
        let took = self.scaled([task.start, task.end], step.took, effect.factor) + step.tracer;
        let (entry, thread) = (links.first().map_or(ready, time), (column, task.place));
        match task.kind {
            TaskKind::Call => {
                let host = scenario.host * scenario.intervals.get(&task.interval).unwrap_or(&1.0);
                let work = self.work(step, [host, if effect.is_gone { 0.0 } else { 1.0 }]);
                let blocked =
                    (step.enqueues || effect.overlaps).then(|| self.blocked.remove(&thread));
                let hidden = blocked.flatten().filter(|_| effect.overlaps).unwrap_or(0.0);
                ready + work - hidden.min(work) + took
            }
            TaskKind::Return if self.always.contains(&column) => {
                *self.blocked.entry(thread).or_default() += ready - entry;
                ready
            }
            TaskKind::Command | TaskKind::Return | TaskKind::Join => ready + took,
        }
    }

    fn add(&mut self, task: &Task, links: &[Link]) {
        let source = &self.schedule.sources[task.source];
        let is_call = task.kind == TaskKind::Call;
        let pause = links.first().filter(|_| is_call).map_or(0, |link| link.delay as u64);
        let short_calls = task.short_calls.min(pause);
        let tracer = task.tracer.min(pause - short_calls);
        let step = TaskTiming {
            task,
            links,
            pause: [task.start - pause, task.start],
            parts: [pause - short_calls - tracer, short_calls, tracer],
            took: match task.kind {
                TaskKind::Return => 0,
                _ if task.is_throttled => {
                    source.least.min(task.end - task.start - task.tracer_within)
                }
                _ => task.end - task.start - task.tracer_within,
            },
            tracer: self.scaled([task.start, task.end], task.tracer_within, self.tracer),
            enqueues: source.command.is_some() && source.activity != Activity::Wait,
        };
        let (columns, end) = (self.row.len(), task.end as f64);
        let work = if is_call { self.work(&step, [1.0; 2]) } else { 0.0 };
        self.row.fill(if links.is_empty() { 0.0 } else { f64::MIN });
        for link in links {
            let delay = if is_call { work } else { link.delay };
            let slack = link.edge.at as f64 + delay + step.took as f64 + step.tracer - end;
            let shifts = &self.shifts[link.edge.register as usize * columns..][..columns];
            self.row.iter_mut().zip(shifts).for_each(|(own, it)| *own = later(*own, it + slack));
        }
        let own = self.by_source[task.source as usize].len();
        for at in 0..own + self.always.len() {
            let listed = self.by_source[task.source as usize].get(at);
            let column = *listed.unwrap_or_else(|| &self.always[at - own]);
            self.row[column] = self.changed_end(column, &step) - end;
        }
        self.shifts[task.register as usize * columns..][..columns].copy_from_slice(&self.row);
        if !task.is_untimed {
            self.ends
                .iter_mut()
                .zip(&self.row)
                .for_each(|(last, it)| *last = later(*last, end + it));
        }
    }
}

impl Schedule {
    /// Finds the link that determines each task's start when the tracer's overhead is removed.
    pub(super) fn untraced_links(&self, window: &Window) -> Result<DecidingLinks> {
        let (unchanged, mut deciding, mut links) =
            (Scenario::default(), DecidingLinks::default(), vec![]);
        let mut simulation = Simulation::new(self, window, Baseline::Untraced, vec![&unchanged]);
        self.tape.forwards(|task, edges| {
            let last = self.link(task, edges, &mut links).unwrap_or(0);
            let due =
                |at: usize| links[at].due() + simulation.shifts[links[at].edge.register as usize];
            // In a tie, keep the link of the real run.
            let later =
                |known: usize, at: usize| if due(at) > due(known) + 1.0 { at } else { known };
            deciding.push((0..links.len()).fold(last, later));
            simulation.add(task, &links);
        })?;
        Ok(deciding)
    }

    pub fn gains(&self, window: &Window, baseline: Baseline, all: &[Scenario]) -> Result<Gains> {
        let (unchanged, mut gains) = (Scenario::default(), Gains::default());
        let mut batches = all.chunks((MAX_SHIFTS / self.registers.max(1)).clamp(8, 1024));
        for batch in [batches.next().unwrap_or_default()].into_iter().chain(batches) {
            let scenarios = [&unchanged].into_iter().chain(batch).collect();
            let mut simulation = Simulation::new(self, window, baseline, scenarios);
            let (mut links, mut end) = (Vec::new(), 0);
            self.tape.forwards(|task, edges| {
                if self.is_followed(task) {
                    self.link(task, edges, &mut links);
                    simulation.add(task, &links);
                    end = if task.is_untimed { end } else { end.max(task.end) };
                }
            })?;
            let ends = simulation.ends;
            gains.baseline = end as f64 - ends[0];
            gains.scenarios.extend(ends[1..].iter().map(|end| ends[0] - end));
        }
        Ok(gains)
    }
}
