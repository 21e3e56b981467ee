//! Finds the critical path, by stepping back from the last task to whatever allowed each task to begin.
//!
//! The path is that of the simulated untraced run, measured in the times of the traced run. The time that
//! tracing added is attributed to the tracer, so the parts still add up to the wall time.

use super::links::{DecidingLinks, Link};
use super::task::{Edge, EdgeReason, Task, TaskKind};
use super::{Activity, Schedule};
use crate::window::Window;
use anyhow::Result;
use model::Time;
use rustc_hash::FxHashMap;

/// What an interval of the path was spent on. The numbers identify task sources and host intervals.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PathPart {
    /// A source's calls or commands were running.
    Running(u32),
    /// Idle time between a command becoming ready and starting, or between its end and the wait's return.
    Latency(u32),
    /// A wait for commands whose times are unknown.
    Untimed(u32),
    Host(u32),
    ShortCalls(u32),
    Tracer,
    /// The time before the path's rank began, or after it ended.
    OtherRanks,
    /// The time after the last task of this process, such as a call that never returned.
    End(usize),
}

/// The part of a run for which a critical path is wanted.
pub struct PathScope {
    /// The process in which the path ends. If it is none, the path ends with the last task of any process.
    pub process: Option<usize>,
    pub span: [Time; 2],
    /// The loop's part of the window, and the process whose loop it is.
    pub steady: Option<(Window, usize)>,
}

#[derive(Clone, Copy, Default)]
pub struct PartTotals {
    /// The number of its intervals within the window.
    pub count: u64,
    /// Its nanoseconds within the window, and within the loop.
    pub time: [u64; 2],
}

#[derive(Default)]
pub struct CriticalPath {
    pub parts: FxHashMap<PathPart, PartTotals>,
    /// How often the path moves to another thread on the basis of a guess.
    pub handovers: u64,
    /// The path's intervals, the latest first, each with the index of its process. In a long run each has the
    /// part that took most of it.
    pub stretches: Vec<(PathPart, usize, [u64; 2])>,
}

/// The path of a run with more tasks than this is reduced to about this many intervals.
const STRETCHES: u64 = 20_000;

/// If the tracer takes a smaller share of the time, it is assumed not to change the path.
const SLIGHT: f64 = 0.01;

/// A wait for estimated commands may take up to this many times the usual time to return. Any more is
/// attributed to the commands, whose estimates were too short.
const SLOW_WAKE: u64 = 2;

struct PathWalk<'a> {
    deciding: &'a DecidingLinks,
    links: Vec<Link>,
    schedule: &'a Schedule,
    window: &'a Window,
    scope: &'a PathScope,
    /// Whether this is the path of the whole run, which may cross processes and is drawn in the report.
    is_of_the_run: bool,
    path: CriticalPath,
    /// The position of the task at which the walk begins, and the register of the next task on the path.
    last: Option<u64>,
    wanted: Option<u32>,
    /// The process of the current task.
    process: usize,
    /// All time after this is accounted for.
    now: u64,
    /// The minimum length of an interval, and the parts collected for the interval that is still too short.
    resolution: u64,
    mixed: Vec<((PathPart, usize), u64)>,
}

impl PathWalk<'_> {
    /// Attributes the time from `from` to `self.now` to a part, and moves `self.now` back.
    fn spend(&mut self, part: PathPart, from: u64) {
        let from = from.max(self.scope.span[0].0);
        if from < self.now {
            let overlap = |window: &Window| window.overlap(Time(from), Time(self.now));
            let steady = self.scope.steady.as_ref().filter(|it| it.1 == self.process);
            let time = [overlap(self.window), steady.map_or(0, |it| overlap(&it.0))];
            if time[0] > 0 && self.is_of_the_run {
                self.draw(part, from);
            }
            self.now = from;
            if time != [0; 2] {
                let share = self.path.parts.entry(part).or_default();
                share.count += u64::from(time[0] > 0);
                share.time = [share.time[0] + time[0], share.time[1] + time[1]];
            }
        }
    }

    fn draw(&mut self, part: PathPart, from: u64) {
        let part = (part, self.process);
        match self.mixed.iter_mut().find(|it| it.0 == part) {
            Some((_, time)) => *time += self.now - from,
            None => self.mixed.push((part, self.now - from)),
        }
        let length: u64 = self.mixed.iter().map(|it| it.1).sum();
        if length >= self.resolution {
            let most = self.mixed.drain(..).max_by_key(|it| it.1).map_or(part, |it| it.0);
            self.path.stretches.push((most.0, most.1, [from, from + length]));
        }
    }

    /// Attributes up to `length` nanoseconds to a part, but none before `limit`.
    fn spend_up_to(&mut self, part: PathPart, length: u64, limit: u64) {
        self.spend(part, self.now.saturating_sub(length).max(limit));
    }

    /// Attributes a task's time. Returns the edge by which the path reached the task.
    fn pass(&mut self, position: u64, task: &Task, edges: &[Edge]) -> Option<Edge> {
        let (source, links) = (task.source, &mut self.links);
        let last = self.schedule.link(task, edges, links);
        let mut deciding_link = last.map(|last| links[self.deciding.get(position).unwrap_or(last)]);
        if !self.is_of_the_run
            && deciding_link.is_some_and(|it| it.edge.reason.is_between_processes())
        {
            let own = links.first().filter(|it| !it.edge.reason.is_between_processes());
            deciding_link = own.map(|it| Link { delay: (task.start - it.edge.at) as f64, ..*it });
        }
        let (released, delay) =
            deciding_link.map_or((task.start, 0), |it| (it.edge.at, it.delay as u64));
        let reason = deciding_link.map(|it| it.edge.reason);
        let returning = match reason {
            Some(EdgeReason::Thread) => PathPart::Running(source),
            _ => PathPart::Latency(source),
        };
        match task.kind {
            TaskKind::Join => {}
            TaskKind::Command => {
                self.spend(PathPart::Running(source), task.start);
                self.spend_up_to(PathPart::Latency(source), delay, released);
            }
            TaskKind::Return if edges.iter().any(|edge| edge.is_untimed) => {
                let wake = delay.min(SLOW_WAKE * self.schedule.wake);

                self.spend_up_to(returning, wake, released);
                self.spend_up_to(PathPart::Untimed(source), delay - wake, released);
            }
            TaskKind::Return => self.spend_up_to(returning, delay, released),
            TaskKind::Call => {
                self.spend_up_to(PathPart::Tracer, task.tracer_within, task.start);
                self.spend(PathPart::Running(source), task.start);
                self.path.handovers += u64::from(matches!(
                    reason,
                    Some(EdgeReason::Handover | EdgeReason::ProcessHandover)
                ));
                let resumed = task.start.saturating_sub(delay);
                self.spend_up_to(PathPart::ShortCalls(task.interval), task.short_calls, resumed);
                self.spend_up_to(PathPart::Tracer, task.tracer, resumed);
                self.spend(PathPart::Host(task.interval), resumed);
            }
        }
        // If the task started even later in the real run, the tracer caused that delay.
        self.spend(PathPart::Tracer, released);
        deciding_link.map(|it| it.edge)
    }

    #[inline]
    fn meet(&mut self, position: u64, task: &Task, edges: &[Edge]) {
        let is_last = self.last == Some(position);
        if !is_last && self.wanted != Some(task.register) {
            return;
        }
        self.process = self.schedule.sources[task.source].process;
        if is_last {
            let has_ranks = self.schedule.rank.is_some();
            if let Some(process) = self.scope.process.or((!has_ranks).then_some(self.process)) {
                let others = if has_ranks { self.schedule.extent[1].0 } else { 0 };
                self.spend(PathPart::End(process), task.end.max(others));
            }
            self.spend(PathPart::OtherRanks, task.end);
        }
        self.wanted = self.pass(position, task, edges).map(|edge| edge.register);
    }
}

impl Schedule {
    /// The path of the whole run, and a separate path for each of `processes`. The parts of each path add
    /// up to the time that its scope has in the window.
    pub fn critical_paths(
        &self,
        window: &Window,
        run: &PathScope,
        processes: &[PathScope],
    ) -> Result<(CriticalPath, Vec<CriticalPath>)> {
        let is_long = self.sources.iter().map(|(_, it)| it.count).sum::<u64>() > STRETCHES;
        let length = window.overlap(run.span[0], run.span[1]);
        let looped = run.steady.as_ref().map(|it| it.0.overlap(run.span[0], run.span[1]));
        let deciding = match self.tracer as f64 > SLIGHT * looped.unwrap_or(length) as f64 {
            true => self.untraced_links(window)?,
            false => DecidingLinks::default(),
        };
        let begin = |scope, is_of_the_run| {
            let PathScope { process, span, .. }: &PathScope = scope;
            let own = process.and_then(|process| self.last.get(&process));
            let of_all = || self.last.values().max().filter(|_| is_of_the_run);
            PathWalk {
                deciding: &deciding,
                links: Vec::new(),
                schedule: self,
                window,
                scope,
                is_of_the_run,
                path: CriticalPath::default(),
                last: own.or_else(of_all).map(|it| it.position),
                wanted: None,
                process: 0,
                now: span[1].0,
                resolution: if is_long { length / STRETCHES } else { 0 },
                mixed: Vec::new(),
            }
        };
        let mut whole = begin(run, true);
        let mut apart: FxHashMap<_, _> =
            processes.iter().map(|it| (it.process, begin(it, false))).collect();
        self.tape.backwards(|position, task, edges| {
            whole.meet(position, task, edges);
            if let Some(walk) = apart.get_mut(&Some(self.sources[task.source].process)) {
                walk.meet(position, task, edges);
            }
        })?;
        whole.spend(PathPart::OtherRanks, 0);
        let each = processes.iter().filter_map(|it| apart.remove(&it.process));
        Ok((whole.path, each.map(|walk| walk.path).collect()))
    }

    /// The time within the window that a source's commands or builds spent off the path.
    pub fn off_the_path(&self, path: &CriticalPath) -> impl Iterator<Item = (u32, u64)> {
        let counts = |activity| {
            matches!(
                activity,
                Activity::Kernel | Activity::Transfer | Activity::Build | Activity::BinaryBuild
            )
        };
        let sources = self.sources.iter().filter(move |(_, it)| {
            counts(it.activity) && (self.rank.is_none() || it.rank == self.rank)
        });
        sources.map(|(number, source)| {
            let on_it = path.parts.get(&PathPart::Running(number)).map_or(0, |share| share.time[0]);
            (number, source.total.saturating_sub(on_it))
        })
    }
}
