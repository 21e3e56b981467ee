//! Finds a process's steady loop without markers, in one pass.
//!
//! Each line that enqueues commands gives a [`Series`] of times. The loop is the longest period for which
//! any series repeats, not counting breaks. The number of steps is the one on which most of the
//! long-lasting series agree.

mod series;

use crate::distribution::share;
use crate::variants;
use crate::window::Window;
use model::{Command, Object, Site, Time, Work};
use rustc_hash::FxHashMap;
use serde::Serialize;
use series::{Series, SteadyPart, StepStart};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

/// The fewest steps that count as a loop.
pub const LEAST_STEPS: u64 = 4;

/// Commands arrive when their times were read, and are buffered until no earlier one can arrive. One that
/// never ends would block all later ones, so at most this many are buffered.
const MAX_HELD: usize = 1 << 19;

/// A series votes on the number of steps if it lasts at least this share of the longest series.
const LASTING: f64 = 0.6;

/// In a tied vote, a command that is up to this many times as frequent as another is part of its step.
const WITHIN_A_STEP: u64 = 4;

/// The loop. The names of the fields are keys of `summary --json`.
#[derive(Clone, Serialize)]
pub struct SteadyLoop {
    pub start_ns: Time,
    pub end_ns: Time,
    /// Its time within the window.
    pub total_ns: u64,
    pub steps: u64,
    pub median_step_ns: u64,
    pub slowest_step_ns: u64,
    pub slowest_step_start_ns: Time,
    pub commands_per_step: f64,
    /// The command with which each step begins.
    pub first_command: Arc<str>,
    pub pid: u32,
    /// That command's device, and its busy share in the loop. Null without times or estimates.
    pub device: Option<Object>,
    pub busy_share: Option<f64>,
    /// When its first command was enqueued.
    #[serde(skip)]
    pub first_enqueue: Time,
    /// The loop's length, with each break counted as one median step.
    #[serde(skip)]
    pub without_breaks: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SeriesKey {
    site: Site,
    label: Arc<str>,
    /// Libraries generate different kernels under one name.
    program: Option<u64>,
    tid: u32,
    device: Option<Object>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    start: Time,
    /// The id of its enqueue call, and that of the previous command in its queue.
    call: u64,
    previous: Option<u64>,
    enqueued: Time,
    end: Time,
    /// Its position in `LoopFinder::lines`.
    line: u32,
    /// How long it kept its device busy, and whether `start` and `end` are measured device times.
    took: Option<u64>,
    is_placed: bool,
}

/// The commands of one key.
struct CommandSeries {
    key: SeriesKey,
    /// None until the first command has been added.
    series: Option<Series>,
    /// Once two commands have come back to back: the series of the first command of each burst.
    bursts: Option<Box<Series>>,
    /// The call id and the end of the latest command.
    call: u64,
    end: Time,
}

#[derive(Default)]
struct DeviceLoad {
    busy: u64,
    busy_until: Time,
    commands: u64,
    untimed: u64,
}

#[derive(Default)]
pub struct LoopFinder {
    held: BinaryHeap<Reverse<Occurrence>>,
    lines: Vec<CommandSeries>,
    positions: FxHashMap<SeriesKey, u32>,
    devices: FxHashMap<Option<Object>, DeviceLoad>,
}

impl LoopFinder {
    pub fn add(&mut self, command: &Command) {
        // In a sampled run only some commands have device times, so use the enqueue times, which all have.
        let is_timed = command.process.recording.device_timing.is_some_and(|it| !it.sampled);
        let span = match command.times {
            _ if command.work == Work::Ordering => return,
            Ok(times) if is_timed => [times.start, times.end],
            Err(_) if is_timed && command.is_leftover => return,
            _ => command.enqueue,
        };
        let (site, label) = (command.site.clone(), command.label.clone());
        let program = variants::program_of(command).map(|(code, _)| code);
        let key =
            SeriesKey { site, label, program, tid: command.tid, device: command.device_key().1 };
        let line = *self.positions.entry(key).or_insert_with_key(|key| {
            let key = key.clone();
            self.lines.push(CommandSeries {
                key,
                series: None,
                bursts: None,
                call: 0,
                end: Time(0),
            });
            self.lines.len() as u32 - 1
        });
        self.held.push(Reverse(Occurrence {
            start: span[0],
            call: command.call,
            previous: command.node.as_ref().and_then(|it| it.previous()),
            enqueued: command.enqueue[0],
            end: span[1],
            line,
            took: command.device_time(),
            is_placed: is_timed && command.times.is_ok(),
        }));
        while self.held.len() > MAX_HELD
            || self.held.peek().is_some_and(|first| first.0.start < command.horizon)
        {
            self.take_first();
        }
    }

    fn take_first(&mut self) -> Option<()> {
        let Occurrence { start: time, call, previous, enqueued, end, line, took, is_placed } =
            self.held.pop()?.0;
        let line = &mut self.lines[line as usize];
        let load = self.devices.entry(line.key.device).or_default();
        let busy = load.busy.saturating_sub(load.busy_until.since(time));
        let step_start = StepStart { index: 0, time, enqueued, busy, commands: load.commands };
        let more = if is_placed { end.since(time.max(load.busy_until)) } else { took.unwrap_or(0) };
        load.busy = load.busy.saturating_add(more);
        load.busy_until = if is_placed { load.busy_until.max(end) } else { load.busy_until };
        load.commands += 1;
        load.untimed += u64::from(took.is_none());
        if let Some(series) = &mut line.series {
            if previous == Some(line.call) {
                line.bursts.get_or_insert_with(|| series.clone().into());
            } else if let Some(bursts) = &mut line.bursts {
                bursts.add(step_start);
            }
            series.add(step_start);
        }
        line.series.get_or_insert_with(|| Series::new(step_start));
        (line.call, line.end) = (call, end);
        Some(())
    }

    /// The series of bursts in `group`. A step contains every line of the group, so if one line runs
    /// several times in a row, as for the planes of a video frame, each such burst is one step.
    fn bursts<'a>(
        &self,
        group: &[(&'a SeriesKey, SteadyPart, Time)],
    ) -> Vec<(&'a SeriesKey, SteadyPart, Time)> {
        let has_several = group
            .iter()
            .any(|(key, ..)| (&key.site, &key.label) != (&group[0].0.site, &group[0].0.label));
        let of_line = |&(key, ref all, end): &(&'a SeriesKey, SteadyPart, Time)| {
            let run = self.lines[self.positions[key] as usize].bursts.as_ref()?.run()?;
            (LEAST_STEPS..=all.count() * 2 / 3).contains(&run.count()).then_some((key, run, end))
        };
        group.iter().filter(|_| has_several).filter_map(of_line).collect()
    }

    /// The process's last call or command ends at `last`.
    pub fn finish(mut self, pid: u32, window: &Window, last: Time) -> Option<SteadyLoop> {
        while self.take_first().is_some() {}
        let runs = self.lines.iter().filter_map(|CommandSeries { key, series, end, .. }| {
            let series = series.as_ref()?;
            let run = series.run().filter(|run| run.count() >= LEAST_STEPS)?;
            // Use the last command's end, unless that command was trimmed off the steady part.
            let end = if run.last.index == series.last.index { *end } else { run.last.time };
            Some((key, run, end))
        });
        let mut runs: Vec<_> = runs.collect();
        runs.sort_by_key(|(key, run, _)| {
            (run.count(), run.first.time, key.label.clone(), key.device, key.tid, key.program)
        });
        let without_breaks = runs.iter().map(|(_, run, _)| run.steady).max()?;
        runs.retain(|(_, run, _)| run.steady as f64 >= without_breaks as f64 * LASTING);

        let groups = runs.chunk_by(|a, b| b.1.count() - a.1.count() <= a.1.count() / 50 + 1);
        let group = groups.reduce(|outer, inner| {
            let is_nested = inner[0].1.count() > WITHIN_A_STEP * outer[0].1.count();
            if (inner.len(), is_nested) > (outer.len(), false) { inner } else { outer }
        })?;
        let bursts = self.bursts(group);
        let group = if bursts.is_empty() { group } else { &bursts };
        // Steps begin with the earliest of the series that start after the warm-up.
        let settled = group.iter().map(|(_, run, _)| run.first.time).max()?;
        let is_settled = |run: &SteadyPart| settled.since(run.first.time) <= run.median;
        let (key, run, _) =
            group.iter().filter(|it| is_settled(&it.1)).min_by_key(|it| it.1.first.time)?;
        let expected = run.last.time.0.saturating_add(run.median);
        let limit = Time(run.last.time.0.saturating_add(series::length(&run.slowest)));
        let ends = runs.iter().map(|it| it.2).filter(|&end| end <= limit);
        let load = &self.devices[&key.device];
        let end = ends.fold(Time(expected), Time::max).min(last).max(run.first.time);
        let [start_ns, end_ns] = window.bounds(run.first.time, end)?;
        Some(SteadyLoop {
            start_ns,
            end_ns,
            total_ns: window.overlap(start_ns, end_ns),
            first_enqueue: run.first.enqueued,
            without_breaks,
            steps: run.count(),
            median_step_ns: run.median,
            slowest_step_ns: series::length(&run.slowest),
            slowest_step_start_ns: run.slowest[0].time,
            commands_per_step: share(run.last.commands - run.first.commands, run.count() - 1),
            first_command: key.label.clone(),
            pid,
            device: key.device,
            busy_share: (load.untimed <= load.commands / 100)
                .then(|| share(run.last.busy.saturating_sub(run.first.busy), run.span()).min(1.0)),
        })
    }
}
