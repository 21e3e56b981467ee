//! The critical path: from the task that ended last, always back to what let each task begin.

use super::task::{Edge, Kind, Task, Why};
use super::{Activity, Schedule};
use crate::analysis::window::Window;
use crate::model::Time;
use anyhow::Result;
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
}

#[derive(Clone, Copy, Default)]
pub struct Share {
    /// Its stretches within the first window.
    pub count: u64,
    /// Its nanoseconds within each window.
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

struct Walk<'a> {
    schedule: &'a Schedule,
    windows: [&'a Window; 2],
    path: Path,
    /// All time after this is accounted for.
    now: u64,
    /// The least length of a stretch, and the parts of the one that is not that long yet.
    resolution: u64,
    mixed: Vec<(Part, u64)>,
}

impl Walk<'_> {
    /// Gives the time back to `from` to a part.
    fn spend(&mut self, part: Part, from: u64) {
        let from = from.max(self.schedule.extent[0].0);
        if from < self.now {
            let time = self.windows.map(|window| window.overlap(Time(from), Time(self.now)));
            if time[0] > 0 {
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

    /// Returns the edge over which the path came to the task.
    fn pass(&mut self, task: &Task, edges: &[Edge]) -> Option<Edge> {
        let source = task.source;
        let binding = self.schedule.edges(task, edges).max_by_key(|edge| edge.at).copied();
        let released = binding.map_or(task.start, |edge| edge.at);
        match task.kind {
            Kind::Command => {
                self.spend(Part::Running(source), task.start);
                self.spend(Part::Latency(source), released);
            }
            Kind::Return => {
                let part = match binding.filter(|edge| edge.why != Why::Thread) {
                    _ if edges.iter().any(|edge| edge.is_untimed) => Part::Untimed(source),
                    Some(_) => Part::Latency(source),
                    None => Part::Running(source),
                };
                self.spend(part, released);
            }
            Kind::Call => {
                self.spend(Part::Running(source), task.start);
                self.path.handovers += u64::from(binding.is_some_and(|it| it.why == Why::Handover));
                for (part, length) in
                    [(Part::ShortCalls(task.leg), task.short_calls), (Part::Tracer, task.tracer)]
                {
                    self.spend(part, self.now.saturating_sub(length).max(released));
                }
                self.spend(Part::Host(task.leg), released);
            }
        }
        binding
    }
}

impl Schedule {
    /// Its parts add up to the length of each window.
    pub fn critical_path(&self, windows: [&Window; 2]) -> Result<Path> {
        let is_long = self.sources.iter().map(|(_, it)| it.count).sum::<u64>() > STRETCHES;
        let resolution = if is_long {
            windows[0].overlap(self.extent[0], self.extent[1]) / STRETCHES
        } else {
            0
        };
        let (path, mixed) = Default::default();
        let mut walk =
            Walk { schedule: self, windows, path, now: self.extent[1].0, resolution, mixed };
        let mut wanted = None;
        self.tape.backwards(|position, task, edges| {
            if Some(position) == self.last {
                walk.spend(Part::OtherRanks, task.end);
            } else if wanted != Some(task.register) {
                return;
            }
            wanted = walk.pass(task, edges).map(|edge| edge.register);
        })?;
        walk.spend(Part::OtherRanks, 0);
        Ok(walk.path)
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
