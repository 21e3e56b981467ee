//! The critical path: from the task that ended last, always back to what let each task begin.
//!
//! It is the path of the untraced run, laid over the traced one. What the tasks on it took longer
//! for being traced is the tracer's, so its parts still add up to the wall time.

use super::links::{Bindings, Link};
use super::task::{Edge, Kind, Task, Why};
use super::{Activity, Schedule};
use crate::window::Window;
use anyhow::Result;
use model::Time;
use rustc_hash::FxHashMap;

/// What a stretch of the path was spent on. The numbers are those of sources and of legs.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// A source's calls or commands.
    Running(u32),
    /// A command could have started, or a wait have returned.
    Latency(u32),
    /// A wait, for commands whose times are unknown.
    Untimed(u32),
    Host(u32),
    ShortCalls(u32),
    Tracer,
    /// The rank whose path this is had not begun, or had ended.
    OtherRanks,
    /// After the last task of this process: a call that never returned, for example.
    End(usize),
}

/// The stretch of a run that a path is sought through.
pub struct Course {
    /// The path ends in this one if it is given. Otherwise it ends with the last task of all.
    pub process: Option<usize>,
    pub span: [Time; 2],
    /// The loop's part of the window, and the process whose loop it is.
    pub steady: Option<(Window, usize)>,
}

#[derive(Clone, Copy, Default)]
pub struct Share {
    /// Its stretches within the window.
    pub count: u64,
    /// Its nanoseconds within the window, and within the loop.
    pub time: [u64; 2],
}

#[derive(Default)]
pub struct Path {
    pub parts: FxHashMap<Part, Share>,
    /// How often it passes from one thread to another on a guess.
    pub handovers: u64,
    /// The path in time, from its end. In a long run each has the part that fills most of it.
    pub stretches: Vec<(Part, [u64; 2])>,
}

/// A run with more tasks has about so many stretches.
const STRETCHES: u64 = 20_000;

/// A tracer that takes a smaller share of the time is taken to leave the path where it is.
const SLIGHT: f64 = 0.01;

/// A wait for estimated commands may take so many times the usual to return. Beyond that, it is
/// the estimates that were too short.
const SLOW_WAKE: u64 = 2;

struct Walk<'a> {
    bindings: &'a Bindings,
    links: Vec<Link>,
    schedule: &'a Schedule,
    window: &'a Window,
    course: &'a Course,
    /// It may pass to other processes, and it is drawn.
    is_of_the_run: bool,
    path: Path,
    /// The position of the task at which it begins, and then the register that it goes to next.
    last: Option<u64>,
    wanted: Option<u32>,
    /// That of the task at hand.
    process: usize,
    /// All time after this is accounted for.
    now: u64,
    /// The least length of a stretch, and the parts of the one that is not that long yet.
    resolution: u64,
    mixed: Vec<(Part, u64)>,
}

impl Walk<'_> {
    /// Gives the time back to `from` to a part.
    fn spend(&mut self, part: Part, from: u64) {
        let from = from.max(self.course.span[0].0);
        if from < self.now {
            let overlap = |window: &Window| window.overlap(Time(from), Time(self.now));
            let steady = self.course.steady.as_ref().filter(|it| it.1 == self.process);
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

    fn draw(&mut self, part: Part, from: u64) {
        match self.mixed.iter_mut().find(|it| it.0 == part) {
            Some((_, time)) => *time += self.now - from,
            None => self.mixed.push((part, self.now - from)),
        }
        let length: u64 = self.mixed.iter().map(|it| it.1).sum();
        if length >= self.resolution {
            let most = self.mixed.drain(..).max_by_key(|it| it.1).map_or(part, |it| it.0);
            self.path.stretches.push((most, [from, from + length]));
        }
    }

    /// Gives a part so many nanoseconds, but none before `limit`.
    fn spend_up_to(&mut self, part: Part, length: u64, limit: u64) {
        self.spend(part, self.now.saturating_sub(length).max(limit));
    }

    /// Returns the edge over which the path came to the task.
    fn pass(&mut self, position: u64, task: &Task, edges: &[Edge]) -> Option<Edge> {
        let (source, links) = (task.source, &mut self.links);
        let last = self.schedule.link(task, edges, links);
        let mut binding = last.map(|last| links[self.bindings.get(position).unwrap_or(last)]);
        if !self.is_of_the_run && binding.is_some_and(|it| it.edge.why.is_between_processes()) {
            let own = links.first().filter(|it| !it.edge.why.is_between_processes());
            binding = own.map(|it| Link { delay: (task.start - it.edge.at) as f64, ..*it });
        }
        let (released, delay) = binding.map_or((task.start, 0), |it| (it.edge.at, it.delay as u64));
        let why = binding.map(|it| it.edge.why);
        match task.kind {
            Kind::Join => {}
            Kind::Command => {
                self.spend(Part::Running(source), task.start);
                self.spend_up_to(Part::Latency(source), delay, released);
            }
            Kind::Return if edges.iter().any(|edge| edge.is_untimed) => {
                let wake = delay.min(SLOW_WAKE * self.schedule.wake);
                let part = if why == Some(Why::Thread) { Part::Running } else { Part::Latency };
                self.spend_up_to(part(source), wake, released);
                self.spend_up_to(Part::Untimed(source), delay - wake, released);
            }
            Kind::Return => {
                let part = if why == Some(Why::Thread) { Part::Running } else { Part::Latency };
                self.spend_up_to(part(source), delay, released);
            }
            Kind::Call => {
                self.spend_up_to(Part::Tracer, task.tracer_within, task.start);
                self.spend(Part::Running(source), task.start);
                self.path.handovers +=
                    u64::from(matches!(why, Some(Why::Handover | Why::ProcessHandover)));
                let resumed = task.start.saturating_sub(delay);
                self.spend_up_to(Part::ShortCalls(task.leg), task.short_calls, resumed);
                self.spend_up_to(Part::Tracer, task.tracer, resumed);
                self.spend(Part::Host(task.leg), resumed);
            }
        }
        // If something else held the task up in the real run, then only the tracer made that so late.
        self.spend(Part::Tracer, released);
        binding.map(|it| it.edge)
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
            if let Some(process) = self.course.process.or((!has_ranks).then_some(self.process)) {
                let others = if has_ranks { self.schedule.extent[1].0 } else { 0 };
                self.spend(Part::End(process), task.end.max(others));
            }
            self.spend(Part::OtherRanks, task.end);
        }
        self.wanted = self.pass(position, task, edges).map(|edge| edge.register);
    }
}

impl Schedule {
    /// The path of the run, and that of each of `processes` by itself. The parts of each add up to
    /// its course's part of the window.
    pub fn critical_paths(
        &self,
        window: &Window,
        run: &Course,
        processes: &[Course],
    ) -> Result<(Path, Vec<Path>)> {
        let is_long = self.sources.iter().map(|(_, it)| it.count).sum::<u64>() > STRETCHES;
        let length = window.overlap(run.span[0], run.span[1]);
        let looped = run.steady.as_ref().map(|it| it.0.overlap(run.span[0], run.span[1]));
        let bindings = match self.tracer as f64 > SLIGHT * looped.unwrap_or(length) as f64 {
            true => self.untraced_bindings(window)?,
            false => Bindings::default(),
        };
        let begin = |course, is_of_the_run| {
            let Course { process, span, .. }: &Course = course;
            let own = process.and_then(|process| self.last.get(&process));
            let of_all = || self.last.values().max().filter(|_| is_of_the_run);
            Walk {
                bindings: &bindings,
                links: Vec::new(),
                schedule: self,
                window,
                course,
                is_of_the_run,
                path: Path::default(),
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
        whole.spend(Part::OtherRanks, 0);
        let each = processes.iter().filter_map(|it| apart.remove(&it.process));
        Ok((whole.path, each.map(|walk| walk.path).collect()))
    }

    /// The time within the window that a source's commands or builds spent off the path.
    pub fn off_the_path(&self, path: &Path) -> impl Iterator<Item = (u32, u64)> {
        let counts =
            |activity| matches!(activity, Activity::Kernel | Activity::Transfer | Activity::Build);
        let sources = self.sources.iter().filter(move |(_, it)| {
            counts(it.activity) && (self.rank.is_none() || it.rank == self.rank)
        });
        sources.map(|(number, source)| {
            let on_it = path.parts.get(&Part::Running(number)).map_or(0, |share| share.time[0]);
            (number, source.total.saturating_sub(on_it))
        })
    }
}
