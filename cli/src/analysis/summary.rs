//! Where the time went: every analysis that `summary` shows, from one pass over the trace.

use super::contexts::{self, Contexts};
use super::devices::{self, Devices, Gap};
use super::functions::{self, Functions};
use super::kernels::{self, Kernels};
use super::lines::{self, Lines};
use super::overhead::{self, Overhead};
use super::phases::{LoopFinder, Steady};
use super::ranges::{self, Ranges};
use super::ranks::{self, Ranks};
use super::transfers::{self, Transfers};
use super::waits::{Waiting, Waits};
use super::window::{Description, Window};
use crate::model::{
    Call, Command, Detail, Host, Identity, Loss, Outcome, ProcessState, ProgressSink, Shard,
    SkimmedCalls, Time, Trace, TraceItem, Visitor, Work,
};
use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// The most unfinished calls that are listed one by one.
const MAX_UNFINISHED: usize = 100;

/// The findings. The names of the fields are the keys of `summary --json`.
#[derive(Default, Serialize)]
pub struct Summary {
    /// From the start of the first call to the end of the last call or command.
    pub wall_ns: u64,
    pub processes: usize,
    pub threads: usize,
    pub calls: u64,
    pub failed: u64,
    pub never_returned: u64,
    /// The first calls that had not returned.
    pub unfinished: Vec<Unfinished>,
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
    /// Each sort of device that was in a context, whether it ran commands or not.
    pub drivers: BTreeSet<Identity>,
    /// What timing every command has probably added to the wall time.
    pub timing_overhead_ns: u64,
    /// The loop that the run spends longest in.
    pub steady: Option<Steady>,
    /// Null for the whole run.
    pub window: Option<Description>,
    pub lines: Vec<lines::Row>,
    /// Those that [`Self::with_lines`] has yet to resolve.
    #[serde(skip)]
    sites: Lines,
}

/// A call that had not returned.
#[derive(Serialize)]
pub struct Unfinished {
    pub id: u64,
    pub pid: u32,
    pub tid: u32,
    pub function: String,
    pub outcome: &'static str,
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
    loops: LoopFinder,
    window: Window,
    threads: FxHashSet<(usize, u32)>,
    last_thread: Option<(usize, u32)>,
    first: Option<Time>,
    last: Time,
}

impl Visitor for Analyses {
    #[inline]
    fn item(&mut self, item: TraceItem) -> Result<()> {
        let is_inside = self.window.has(item);
        match item {
            TraceItem::Call(call, state) => {
                self.first = self.first.or(Some(call.start));
                self.last = self.last.max(call.outcome.end().unwrap_or(call.start));
                is_inside.then(|| self.add_call(call, state));
            }
            TraceItem::Command(command) => {
                self.last = command.times.iter().fold(self.last, |last, times| last.max(times.end));
                self.devices.add(command, &self.window);
                self.waits.add_command(command);
                is_inside.then(|| self.add_command(command));
            }
            TraceItem::Allocation(allocation) => {
                self.contexts.add_allocation(allocation, is_inside)
            }
            TraceItem::Range(_, range) => _ = is_inside.then(|| self.ranges.add(range)),
            TraceItem::ProcessEnd(state) => {
                self.summary.drivers.extend(state.hardware.identities())
            }
            TraceItem::Program(..) | TraceItem::Capture(_) => {}
        }
        Ok(())
    }

    fn skimmed(&mut self, calls: &SkimmedCalls) {
        self.functions.add_skimmed(calls);
        self.ranks.add_skimmed(calls);
        self.last = self.last.max(calls.end);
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
            loops,
            window: _,
            threads,
            last_thread: _,
            first,
            last,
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
        self.loops.absorb(loops);
        self.threads.extend(threads);
        (self.first, self.last) = (self.first.into_iter().chain(first).min(), self.last.max(last));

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
    #[inline]
    fn add_call(&mut self, call: &Call, state: &ProcessState) {
        self.functions.add(call);
        self.ranks.add_call(call);
        let thread = (call.process.index, call.tid);
        if self.last_thread != Some(thread) {
            self.last_thread = Some(thread);
            self.threads.insert(thread);
        }
        if let Some(end) = call.outcome.end().filter(|_| call.waits()) {
            self.waits.add_call(call, state, &self.window);
            self.lines.add_wait(call, self.window.overlap(call.start, end));
        }
        self.contexts.add_call(call);
        let summary = &mut self.summary;
        if call.signature.builds() {
            summary.builds += 1;
            summary.build_ns = summary.build_ns.saturating_add(call.duration().unwrap_or(0));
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
            });
        }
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
        if command.work == Work::Compute {
            self.kernels.add(command);
        }
        self.transfers.add(command);
        self.lines.add_command(command);
        self.loops.add(command);
        self.contexts.add_command(command);
        self.ranks.add_command(command);
        self.ranges.add_command(command);
        self.overhead.add(command);
    }
}

impl Summary {
    /// Fills in [`Self::lines`], which takes reading debug information.
    pub fn with_lines(mut self) -> Self {
        Self { lines: std::mem::take(&mut self.sites).rows(), ..self }
    }

    pub fn of(trace: &Trace, window: &Window, progress: &dyn ProgressSink) -> Result<Self> {
        let detail = if window.is_whole() { Detail::Skimmed } else { Detail::All };
        let new = || Analyses { window: window.clone(), ..Analyses::default() };
        let (all, losses) = trace.fold(detail, progress, new)?;
        Ok(Self::conclude(trace, all, losses))
    }

    /// `other` sees each event too.
    pub fn sharing_the_pass(
        trace: &Trace,
        window: &Window,
        progress: &dyn ProgressSink,
        mut other: impl FnMut(TraceItem),
    ) -> Result<Self> {
        let mut all = Analyses { window: window.clone(), ..Analyses::default() };
        let losses = trace.walk(progress, |event| {
            other(event);
            all.item(event)
        })?;
        Ok(Self::conclude(trace, all, losses))
    }

    fn conclude(trace: &Trace, all: Analyses, losses: Vec<Loss>) -> Self {
        let first = all.first.unwrap_or(all.last);
        let wall_ns = all.window.overlap(first, all.last);
        let (devices, idle_gaps) = all.devices.rows(trace, &all.window, wall_ns);
        let functions = all.functions.rows();
        let (ranks, mut caveats) = (all.ranks.rows(), trace.caveats());
        if trace.processes.iter().any(|process| process.is_partial()) {
            caveats.push(
                "the wall time includes what was left out, so the busy shares are too low".into(),
            );
        }
        let timing_overhead_ns = all.overhead.total(&devices, wall_ns);
        caveats.extend(overhead::caveat(timing_overhead_ns, wall_ns));
        let (slowest_rank, window) = (ranks::slowest(&ranks), all.window.describe(first, all.last));
        let owner = |index: usize| {
            (trace.processes[index].pid, trace.processes[index].recording.rank == slowest_rank)
        };
        Self {
            wall_ns,
            steady: all.loops.finish(window.as_ref().map_or(all.last, |it| it.end_ns), owner),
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
    use crate::output::Progress;

    #[test]
    fn skimming_changes_no_figure() {
        for name in ["v1.cltrace", "v1-optional.cltrace"] {
            let path = format!("{}/../tests/traces/{name}", env!("CARGO_MANIFEST_DIR"));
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
