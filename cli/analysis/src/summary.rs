//! The result of `summary`: where the time went, by kernel, transfer, function, line and device.

use crate::contexts::{self, Contexts};
use crate::devices::{self, Devices, Gap};
use crate::endings::{self, End, InFlight};
use crate::functions::{self, Functions};
use crate::kernels::{self, Kernels};
use crate::lines::{self, Lines};
use crate::overhead::Overhead;
use crate::phases::Steady;
use crate::processes::{self, Processes};
use crate::ranges::{self, Ranges};
use crate::ranks::{self, Ranks};
use crate::transfers::{self, Transfers};
use crate::waits::{Waiting, Waits};
use crate::window::{Description, Window};
use anyhow::Result;
use model::{
    Call, Command, Detail, Host, Identity, Loss, Outcome, ProcessState, Shard, SkimmedCalls, Time,
    Trace, TraceItem, Visitor, Work,
};
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use terminal::Progress;

/// The most unfinished calls that are listed one by one.
const MAX_UNFINISHED: usize = 100;

/// The names of the fields are the keys of `summary --json`.
#[derive(Default, Serialize)]
pub struct Summary {
    /// From the start of the first call to the end of the last call or command. One that never
    /// ended lasts as long as its process.
    pub wall_ns: u64,
    pub processes: usize,
    pub threads: usize,
    pub calls: u64,
    pub failed: u64,
    pub never_returned: u64,
    /// The first calls that had not returned.
    pub unfinished: Vec<Unfinished>,
    /// The first kernels that had not been seen to end.
    pub in_flight: Vec<InFlight>,
    pub commands: u64,
    /// The commands that have no times, by reason.
    pub untimed: BTreeMap<String, u64>,
    pub devices: Vec<devices::Row>,
    pub waiting: Waiting,
    pub builds: u64,
    pub build_ns: u64,
    pub kernels: Vec<kernels::Row>,
    pub transfers: Vec<transfers::Row>,
    pub idle_gaps: Vec<Gap>,
    pub peak_memory_bytes: u64,
    pub contexts: Vec<contexts::Row>,
    pub functions: Vec<functions::Row>,
    pub losses: Vec<Loss>,
    pub ranges: Vec<ranges::Row>,
    pub ranks: Vec<ranks::Row>,
    pub slowest_rank: Option<u32>,
    pub hosts: Vec<Host>,
    pub caveats: Vec<String>,
    /// Each distinct device and driver that was in a context, whether it ran commands or not.
    pub drivers: BTreeSet<Identity>,
    /// What timing commands has probably added to the wall time.
    pub timing_overhead_ns: u64,
    /// The loop that the run spends longest in.
    pub steady: Option<Steady>,
    /// Null for the whole run.
    pub window: Option<Description>,
    pub lines: Vec<lines::Row>,
    /// The totals by site, which [`Self::with_lines`] resolves to source lines.
    #[serde(skip)]
    sites: Lines,
    /// The start and the end of the whole run.
    #[serde(skip)]
    pub span: [Time; 2],
    #[serde(skip)]
    pub by_process: Vec<processes::Row>,
    /// The position in `by_process` of the process that has the loop [`Self::steady`].
    #[serde(skip)]
    pub looping: Option<usize>,
}

/// A call that had not returned.
#[derive(Serialize)]
pub struct Unfinished {
    pub id: u64,
    pub pid: u32,
    pub tid: u32,
    pub function: String,
    pub outcome: &'static str,
    /// For how long its thread was in it. Null if the thread went on, as after an exception.
    pub duration_ns: Option<u64>,
}

#[derive(Default)]
struct Analyses {
    summary: Summary,
    functions: Functions,
    kernels: Kernels,
    transfers: Transfers,
    devices: Devices,
    waits: Waits,
    contexts: Contexts,
    ranges: Ranges,
    ranks: Ranks,
    overhead: Overhead,
    lines: Lines,
    processes: Processes,
    /// The end of each process, by index.
    ends: Arc<[End]>,
    window: Window,
    threads: FxHashSet<(usize, u32)>,
    last_thread: Option<(usize, u32)>,
}

impl Visitor for Analyses {
    #[inline]
    fn item(&mut self, item: TraceItem) -> Result<()> {
        let is_inside = self.window.has(item);
        match item {
            TraceItem::Call(call, state) => {
                let (process, end) = (self.processes.of(call.process.index), call.outcome.end());
                process.add_call(call.start, end.unwrap_or(call.start));
                if end.is_none() && call.is_open() {
                    process.ending.add_open_call(call, state);
                }
                if !process.ranges.is_empty() {
                    self.add_ranges(call.process.index);
                }
                is_inside.then(|| self.add_call(call, state));
            }
            TraceItem::Command(command) => {
                let process = self.processes.of(command.process.index);
                process.last = command.times.iter().fold(process.last, |last, it| last.max(it.end));
                process.ending.add_command(command);
                self.devices.add(command, &self.window);
                self.waits.add_command(command, &self.window);
                is_inside.then(|| self.add_command(command));
            }
            TraceItem::Allocation(allocation) => {
                self.contexts.add_allocation(allocation, is_inside)
            }
            TraceItem::Range(_, range) if self.window.is_whole() => {
                self.ranges.add(range, range.end.map(|end| end.since(range.start)))
            }
            TraceItem::Range(process, range) => {
                self.processes.of(process.index).ranges.extend(is_inside.then(|| range.clone()))
            }
            TraceItem::ProcessEnd(state) => self.end_process(state),
            TraceItem::Program(..) | TraceItem::Capture(_) => {}
        }
        Ok(())
    }

    fn skimmed(&mut self, calls: &SkimmedCalls) {
        self.functions.add_skimmed(calls);
        self.ranks.add_skimmed(calls);
        let process = self.processes.of(calls.process.index);
        process.last = process.last.max(calls.end);
    }
}

impl Shard for Analyses {
    fn absorb(&mut self, other: Self) {
        let Self {
            summary: more,
            functions,
            kernels,
            transfers,
            devices,
            waits,
            contexts,
            ranges,
            ranks,
            overhead,
            lines,
            processes,
            ends: _,
            window: _,
            threads,
            last_thread: _,
        } = other;
        self.functions.absorb(functions);
        self.kernels.absorb(kernels);
        self.transfers.absorb(transfers);
        self.devices.absorb(devices);
        self.waits.absorb(waits);
        self.contexts.absorb(contexts);
        self.ranges.absorb(ranges);
        self.ranks.absorb(ranks);
        self.overhead.absorb(overhead);
        self.lines.absorb(lines);
        self.processes.absorb(processes);
        self.threads.extend(threads);

        let summary = &mut self.summary;
        summary.builds += more.builds;
        summary.build_ns = summary.build_ns.saturating_add(more.build_ns);
        summary.never_returned += more.never_returned;
        summary.unfinished.extend(more.unfinished);
        summary.unfinished.sort_by_key(|call| call.id);
        summary.unfinished.truncate(MAX_UNFINISHED);
        summary.commands += more.commands;
        for (reason, count) in more.untimed {
            *summary.untimed.entry(reason).or_default() += count;
        }
    }
}

impl Analyses {
    fn new(window: &Window, ends: &Arc<[End]>) -> Self {
        Self { window: window.clone(), ends: ends.clone(), ..Self::default() }
    }

    #[inline]
    fn add_call(&mut self, call: &Call, state: &ProcessState) {
        let end = call.outcome.end();
        let time = end.and_then(|end| self.window.time(call.process.index, call.start, end));
        self.functions.add(call, time);
        self.ranks.add_call(call, &self.window);
        let thread = (call.process.index, call.tid);
        if self.last_thread != Some(thread) {
            self.last_thread = Some(thread);
            self.threads.insert(thread);
        }
        if let Some(end) = end.filter(|_| call.waits()) {
            self.waits.add_call(call, end, state, &self.window);
            self.lines.add_wait(call.site(), time.unwrap_or(0));
        }
        self.contexts.add_call(call);
        let summary = &mut self.summary;
        if call.signature.builds() {
            summary.builds += 1;
            summary.build_ns = summary.build_ns.saturating_add(time.unwrap_or(0));
        }
        summary.never_returned += u64::from(call.outcome == Outcome::NeverReturned);
        if matches!(call.outcome, Outcome::NeverReturned | Outcome::InProgress)
            && summary.unfinished.len() < MAX_UNFINISHED
        {
            summary.unfinished.push(Unfinished {
                id: call.id,
                pid: call.process.pid,
                tid: call.tid,
                function: call.function().into(),
                outcome: call.outcome.label(),
                duration_ns: None,
            });
        }
    }

    /// Adds the buffered ranges, cut to the span of their process's calls, as a window is.
    #[cold]
    fn add_ranges(&mut self, process: usize) {
        let own = self.processes.of(process);
        for range in own.ranges.drain(..) {
            let start = range.start.max(own.first.unwrap_or(own.last));
            let time = |end: Time| self.window.time(process, start, end.min(own.last).max(start));
            self.ranges.add(&range, range.end.map(|end| time(end).unwrap_or(0)));
        }
    }

    /// Counts the time of the calls that never returned.
    fn end_process(&mut self, state: &ProcessState) {
        self.add_ranges(state.process.index);
        let (process, summary) = (&*state.process, &mut self.summary);
        summary.drivers.extend(state.hardware.identities());
        self.waits.end(process.index, &self.window);
        let (own, end) = (self.processes.of(process.index), self.ends[process.index]);
        let end = End { time: end.time.max(own.last), ..end };
        own.ending.conclude(state, end, own.latest);
        for call in &own.ending.calls {
            let Some(time) = self.window.time(process.index, call.start, end.time) else {
                continue;
            };
            self.functions.add_time(process, call.function, time);
            summary.build_ns = summary.build_ns.saturating_add(if call.builds { time } else { 0 });
            if call.waits {
                let cause = endings::only_kernel(&call.kernels).map(|it| &it.label);
                self.waits.count((process.index, call.tid), time, cause);
                self.lines.add_wait(call.site.clone(), time);
            }
            let listed = summary.unfinished.iter_mut().filter(|it| it.id == call.id);
            listed.for_each(|it| it.duration_ns = Some(time));
        }
        let is_inside = self.window.meets(process.index, own.latest, end.time);
        let kernels = own.ending.kernels.iter().filter(|_| is_inside);
        summary.in_flight.extend(kernels.map(|it| InFlight {
            kernel: it.label.clone(),
            pid: process.pid,
            call: it.id,
        }));
        summary.in_flight.truncate(MAX_UNFINISHED);
    }

    fn add_command(&mut self, command: &Command) {
        self.summary.commands += 1;
        match &command.times {
            Ok(_) => {}
            Err(untimed) => match self.summary.untimed.get_mut(&*untimed.reason()) {
                Some(count) => *count += 1,
                None => _ = self.summary.untimed.insert(untimed.reason().into(), 1),
            },
        }
        self.processes.of(command.process.index).loops.add(command);
        let cut = self.window.cut_command(command);
        self.transfers.add(command, cut.as_deref().unwrap_or(command).device_time().unwrap_or(0));
        let command = cut.as_deref().unwrap_or(command);
        if command.work == Work::Compute {
            self.kernels.add(command);
        }
        self.lines.add_command(command);
        self.contexts.add_command(command);
        self.ranks.add_command(command);
        self.ranges.add_command(command);
        self.overhead.add(command);
    }
}

impl Summary {
    /// Fills in [`Self::lines`], which takes reading debug information.
    pub fn with_lines(mut self) -> Self {
        self.lines = std::mem::take(&mut self.sites).rows();
        self.caveats.extend(lines::library_caveat(&self.lines));
        self
    }

    pub fn of(trace: &Trace, window: &Window, progress: &Progress) -> Result<Self> {
        let detail = if window.is_whole() { Detail::Skimmed } else { Detail::All };
        let ends = endings::of_processes(trace);
        let (all, losses) = trace.fold(detail, progress, || Analyses::new(window, &ends))?;
        Ok(Self::conclude(trace, all, losses))
    }

    /// Summarises a trace, and passes each item to `other` too.
    pub fn sharing_the_pass(
        trace: &Trace,
        window: &Window,
        progress: &Progress,
        mut other: impl FnMut(TraceItem),
    ) -> Result<Self> {
        let mut all = Analyses::new(window, &endings::of_processes(trace));
        let losses = trace.walk(progress, |event| {
            other(event);
            all.item(event)
        })?;
        Ok(Self::conclude(trace, all, losses))
    }

    fn conclude(trace: &Trace, all: Analyses, losses: Vec<Loss>) -> Self {
        let by_process = all.processes.rows(trace, &all.window);
        let spans = by_process.iter().map(|row| row.span);
        let span @ [first, last] =
            spans.reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]).unwrap_or_default();
        let wall_ns = all.window.overlap(first, last);
        let (devices, idle_gaps) = all.devices.rows(trace, &all.window, wall_ns);
        let functions = all.functions.rows();
        let (ranks, mut caveats) = (all.ranks.rows(), trace.caveats());
        if trace.processes.iter().any(|process| process.is_partial()) {
            caveats.push(
                "the wall time includes what was left out, so the busy shares are too low".into(),
            );
        }
        let cost = all.overhead.total(&devices, wall_ns);
        let timing_overhead_ns = cost.known;
        caveats.extend(cost.caveat(wall_ns));
        let (slowest_rank, window) = (ranks::slowest(&ranks), all.window.describe(first, last));
        let looping = processes::with_the_loop(&by_process, |row| {
            trace.processes[row.index].recording.rank == slowest_rank
        });
        Self {
            wall_ns,
            steady: looping.and_then(|row| row.steady.clone()),
            looping: looping.and_then(|row| by_process.iter().position(|it| it.index == row.index)),
            span,
            by_process,
            window,
            sites: all.lines,
            timing_overhead_ns,
            ranges: all.ranges.rows(),
            slowest_rank,
            ranks,
            hosts: trace.hosts(),
            caveats,
            processes: trace.processes.len(),
            threads: all.threads.len(),
            calls: functions.iter().map(|row| row.count).sum(),
            failed: functions.iter().map(|row| row.failed).sum(),
            devices,
            waiting: all.waits.finish(),
            kernels: all.kernels.rows(),
            transfers: all.transfers.rows(),
            idle_gaps,
            peak_memory_bytes: all.contexts.peak_memory,
            contexts: all.contexts.rows(),
            functions,
            losses,
            ..all.summary
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use terminal::Progress;

    #[test]
    fn skimming_changes_no_figure() {
        for name in ["v1.cltrace", "v1-optional.cltrace"] {
            let path = format!("{}/../../tests/traces/{name}", env!("CARGO_MANIFEST_DIR"));
            let progress = Progress::hidden();
            let trace = Trace::open(&[path.into()], &[], &progress).unwrap();
            let both = [
                Summary::of(&trace, &Window::default(), &progress),
                Summary::sharing_the_pass(&trace, &Window::default(), &progress, |_| {}),
            ];
            let [skimmed, whole] = both.map(|it| serde_json::to_value(it.unwrap()).unwrap());
            assert!(whole["calls"].as_u64() > Some(5000));
            assert_eq!(skimmed, whole);
        }
    }
}
