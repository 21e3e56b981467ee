//! Feeds the items of one pass to each analysis of a [`Summary`], and collects their results.

use super::{Summary, UnfinishedCall};
use crate::contexts::Contexts;
use crate::devices::Devices;
use crate::endings::{self, EndTime, KernelInFlight};
use crate::functions::Functions;
use crate::kernels::Kernels;
use crate::lines::Lines;
use crate::overhead::Overhead;
use crate::processes::{self, Processes};
use crate::ranges::Ranges;
use crate::ranks::{self, Ranks};
use crate::transfers::Transfers;
use crate::waits::Waits;
use crate::window::Window;
use anyhow::Result;
use model::{
    Call, Command, Loss, Outcome, ProcessState, Shard, SkimmedCalls, Time, Trace, TraceItem,
    Visitor, Work,
};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// The most unfinished calls that are listed one by one.
const MAX_UNFINISHED: usize = 100;

#[derive(Default)]
pub struct Analyses {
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
    ends: Arc<[EndTime]>,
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
            TraceItem::Program(..) | TraceItem::Capture(_) | TraceItem::Verdict(..) => {}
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
        self.functions.absorb(other.functions);
        self.kernels.absorb(other.kernels);
        self.transfers.absorb(other.transfers);
        self.devices.absorb(other.devices);
        self.waits.absorb(other.waits);
        self.contexts.absorb(other.contexts);
        self.ranges.absorb(other.ranges);
        self.ranks.absorb(other.ranks);
        self.overhead.absorb(other.overhead);
        self.lines.absorb(other.lines);
        self.processes.absorb(other.processes);
        self.threads.extend(other.threads);

        let (summary, more) = (&mut self.summary, other.summary);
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
    pub fn new(window: &Window, ends: &Arc<[EndTime]>) -> Self {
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
            summary.unfinished.push(UnfinishedCall {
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
        let end = EndTime { time: end.time.max(own.last), ..end };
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
        summary.in_flight.extend(kernels.map(|it| KernelInFlight {
            kernel: it.label.clone(),
            pid: process.pid,
            call: it.id,
        }));
        summary.in_flight.truncate(MAX_UNFINISHED);
    }

    fn add_command(&mut self, command: &Command) {
        self.summary.commands += 1;
        if let Err(untimed) = &command.times {
            match self.summary.untimed.get_mut(&*untimed.reason()) {
                Some(count) => *count += 1,
                None => _ = self.summary.untimed.insert(untimed.reason().into(), 1),
            }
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

    pub fn finish(self, trace: &Trace, losses: Vec<Loss>) -> Summary {
        let by_process = self.processes.rows(trace, &self.window);
        let spans = by_process.iter().map(|row| row.span);
        let span @ [first, last] =
            spans.reduce(|[a, b], [c, d]| [a.min(c), b.max(d)]).unwrap_or_default();
        let wall_ns = self.window.overlap(first, last);
        let (devices, idle_gaps) = self.devices.rows(trace, &self.window, wall_ns);
        let functions = self.functions.rows();
        let (ranks, mut caveats) = (self.ranks.rows(), trace.caveats());
        caveats.extend(trace.sanitizer_caveat());
        if trace.processes.iter().any(|process| process.is_partial()) {
            caveats.push(
                "the wall time includes what was left out, so the busy shares are too low".into(),
            );
        }
        let cost = self.overhead.total(&devices, wall_ns);
        let timing_overhead_ns = cost.known;
        caveats.extend(cost.caveat(wall_ns));
        let (slowest_rank, window) = (ranks::slowest(&ranks), self.window.describe(first, last));
        let looping = processes::with_the_loop(&by_process, |row| {
            trace.processes[row.index].recording.rank == slowest_rank
        });
        Summary {
            wall_ns,
            steady: looping.and_then(|row| row.steady.clone()),
            looping: looping.and_then(|row| by_process.iter().position(|it| it.index == row.index)),
            span,
            by_process,
            window,
            sites: self.lines,
            timing_overhead_ns,
            ranges: self.ranges.rows(),
            slowest_rank,
            ranks,
            hosts: trace.hosts(),
            caveats,
            processes: trace.processes.len(),
            threads: self.threads.len(),
            calls: functions.iter().map(|row| row.count).sum(),
            failed: functions.iter().map(|row| row.failed).sum(),
            devices,
            waiting: self.waits.finish(),
            kernels: self.kernels.rows(),
            transfers: self.transfers.rows(),
            idle_gaps,
            peak_memory_bytes: self.contexts.peak_memory,
            contexts: self.contexts.rows(),
            functions,
            losses,
            ..self.summary
        }
    }
}
