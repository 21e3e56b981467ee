//! Finds a run's steady loop without markers, in one pass and in fixed memory.
//!
//! Each line that enqueues a command gives a [`Series`]. The loop is the longest that any series
//! keeps up, breaks aside, and a step is what most of the series that last as long agree on.

mod series;

use super::distribution::share;
use super::variants;
use crate::model::{Command, DeviceKey, Object, Site, Time, Work};
use rustc_hash::FxHashMap;
use serde::Serialize;
use series::{Beat, Run, Series};
use std::collections::VecDeque;
use std::sync::Arc;

/// Fewer steps are no loop.
pub const LEAST_STEPS: u64 = 4;

/// Of more series than this, those that have not come round are forgotten.
const MAX_SERIES: usize = 2048;

/// Commands are shown when their times were read. So many are held to put them in order.
const HELD: usize = 512;

/// A series has a vote if it lasts for this share of the longest.
const LASTING: f64 = 0.6;

/// With equal votes, a command that comes up to so many times as often as another is part of its step.
const WITHIN_A_STEP: u64 = 4;

/// The loop. The names of the fields are keys of `summary --json`.
#[derive(Clone, Serialize)]
pub struct Steady {
    pub start_ns: Time,
    pub end_ns: Time,
    pub steps: u64,
    pub median_step_ns: u64,
    pub slowest_step_ns: u64,
    pub slowest_step_start_ns: Time,
    pub commands_per_step: f64,
    /// The command with which each step begins.
    pub first_command: Arc<str>,
    pub pid: u32,
    /// That command's device, and how busy it was in the loop. Null unless all commands were timed.
    pub device: Option<Object>,
    pub busy_share: Option<f64>,
}

impl Steady {
    pub fn duration(&self) -> u64 {
        self.end_ns.since(self.start_ns)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    site: Site,
    label: Arc<str>,
    /// Libraries generate different kernels under one name.
    program: Option<u64>,
    tid: u32,
    device: DeviceKey,
}

struct Occurrence {
    key: Key,
    span: [Time; 2],
    is_timed: bool,
    /// Its call, and that of the command before it in its queue.
    call: u64,
    previous: Option<u64>,
}

/// The commands of one key.
struct Line {
    series: Series,
    /// Once two have come in a row: the first of each such burst.
    bursts: Option<Box<Series>>,
    /// The call and the end of the latest.
    call: u64,
    end: Time,
}

#[derive(Default)]
struct Load {
    busy: u64,
    busy_until: Time,
    commands: u64,
    untimed: u64,
}

#[derive(Default)]
pub struct LoopFinder {
    /// By start.
    held: VecDeque<Occurrence>,
    lines: FxHashMap<Key, Line>,
    devices: FxHashMap<DeviceKey, Load>,
    /// How many new series were turned away since room was last made.
    refused: usize,
}

impl LoopFinder {
    pub fn add(&mut self, command: &Command) {
        // A sample is timed on the device and the others on the host, which gives no one order.
        let is_timed = command.process.recording.device_timing.is_some_and(|it| !it.sampled);
        let span = match command.times {
            _ if command.work == Work::Ordering => return,
            Ok(times) if is_timed => [times.start, times.end],
            Err(_) if is_timed && command.is_leftover => return,
            _ => command.enqueue,
        };
        let (site, label) = (command.site.clone(), command.label());
        let program = variants::program_of(command).map(|(code, _)| code);
        let key = Key { site, label, program, tid: command.tid, device: command.device_key() };
        let later = self.held.iter().rev().take_while(|it| it.span[0] > span[0]).count();
        let is_timed = is_timed && command.times.is_ok();
        let (call, previous) = (command.call, command.node.as_ref().and_then(|it| it.previous()));
        let occurrence = Occurrence { key, span, is_timed, call, previous };
        self.held.insert(self.held.len() - later, occurrence);
        if self.held.len() > HELD {
            self.take_first();
        }
    }

    /// Takes over one that has seen other processes.
    pub fn absorb(&mut self, mut other: Self) {
        while other.take_first().is_some() {}
        self.lines.extend(other.lines);
        self.devices.extend(other.devices);
    }

    fn take_first(&mut self) -> Option<()> {
        let Occurrence { key, span: [time, end], is_timed, call, previous } =
            self.held.pop_front()?;
        let load = self.devices.entry(key.device).or_default();
        let busy = load.busy.saturating_sub(load.busy_until.since(time));
        let beat = Beat { index: 0, time, busy, commands: load.commands };
        load.busy = load.busy.saturating_add(end.since(time.max(load.busy_until)));
        load.busy_until = load.busy_until.max(end);
        load.commands += 1;
        load.untimed += u64::from(!is_timed);
        if let Some(line) = self.lines.get_mut(&key) {
            if previous == Some(line.call) {
                line.bursts.get_or_insert_with(|| line.series.clone().into());
            } else if let Some(bursts) = &mut line.bursts {
                bursts.add(beat);
            }
            line.series.add(beat);
            (line.call, line.end) = (call, end);
        } else if self.lines.len() < MAX_SERIES {
            self.lines.insert(key, Line { series: Series::new(beat), bursts: None, call, end });
        } else {
            self.refused += 1;
            if self.refused.is_multiple_of(MAX_SERIES) {
                self.lines.retain(|_, line| line.series.last.index > 0);
            }
        }
        Some(())
    }

    /// A step has each of the lines that come equally often. So where one of them runs several times
    /// in a row, as for the planes of a video frame, each such burst is one step.
    fn bursts<'a>(&self, group: &[(&'a Key, Run, Time)]) -> Vec<(&'a Key, Run, Time)> {
        let has_several = group
            .iter()
            .any(|(key, ..)| (&key.site, &key.label) != (&group[0].0.site, &group[0].0.label));
        let of_line = |&(key, ref all, end): &(&'a Key, Run, Time)| {
            let run = self.lines[key].bursts.as_ref()?.run()?;
            (LEAST_STEPS..=all.count() * 2 / 3).contains(&run.count()).then_some((key, run, end))
        };
        group.iter().filter(|_| has_several).filter_map(of_line).collect()
    }

    /// The run ends at `last`. `pid_of` gives a process's pid, and whether its loop is preferred.
    pub fn finish(mut self, last: Time, pid_of: impl Fn(usize) -> (u32, bool)) -> Option<Steady> {
        while self.take_first().is_some() {}
        let runs = self.lines.iter().filter_map(|(key, Line { series, end, .. })| {
            let run = series.run().filter(|run| run.count() >= LEAST_STEPS)?;
            // The end is that of the last command, which may have been cut off.
            let end = if run.last.index == series.last.index { *end } else { run.last.time };
            Some((key, run, end))
        });
        let mut runs: Vec<_> = runs.collect();
        runs.sort_by_key(|(key, run, _)| {
            (run.count(), run.first.time, key.label.clone(), key.device, key.tid, key.program)
        });
        let longest =
            runs.iter().max_by_key(|(key, run, _)| (pid_of(key.device.0).1, run.steady))?;
        let (process, least) = (longest.0.device.0, longest.1.steady as f64 * LASTING);
        runs.retain(|(key, run, _)| key.device.0 == process && run.steady as f64 >= least);

        let groups = runs.chunk_by(|a, b| b.1.count() - a.1.count() <= a.1.count() / 50 + 1);
        let group = groups.reduce(|outer, inner| {
            let is_nested = inner[0].1.count() > WITHIN_A_STEP * outer[0].1.count();
            if (inner.len(), is_nested) > (outer.len(), false) { inner } else { outer }
        })?;
        let bursts = self.bursts(group);
        let group = if bursts.is_empty() { group } else { &bursts };
        // Of the series that begin once the warming up is over, the first opens each step.
        let settled = group.iter().map(|(_, run, _)| run.first.time).max()?;
        let is_settled = |run: &Run| settled.since(run.first.time) <= run.median;
        let (key, run, _) =
            group.iter().filter(|it| is_settled(&it.1)).min_by_key(|it| it.1.first.time)?;
        let expected = run.last.time.0.saturating_add(run.median);
        let limit = Time(run.last.time.0.saturating_add(series::length(&run.slowest)));
        let ends = runs.iter().map(|it| it.2).filter(|&end| end <= limit);
        let load = &self.devices[&key.device];
        Some(Steady {
            start_ns: run.first.time,
            end_ns: ends.fold(Time(expected), Time::max).min(last),
            steps: run.count(),
            median_step_ns: run.median,
            slowest_step_ns: series::length(&run.slowest),
            slowest_step_start_ns: run.slowest[0].time,
            commands_per_step: share(run.last.commands - run.first.commands, run.count() - 1),
            first_command: key.label.clone(),
            pid: pid_of(process).0,
            device: key.device.1,
            busy_share: (load.untimed <= load.commands / 100)
                .then(|| share(run.last.busy.saturating_sub(run.first.busy), run.span()).min(1.0)),
        })
    }
}
