//! Walks a trace in time order, keeping only what is alive in memory. Every reader gets its items
//! from here, whether the trace is complete or still grows.

use super::device_clock::{Bounds, DeviceTime};
use super::merge::Merge;
use super::objects::Objects;
use super::process_walker::ProcessWalker;
use super::{CallTimes, DeviceKey, Loss, Process, ProgressSink, Trace, TraceItem, Visitor, skim};
use anyhow::Result;
use collector::read::{Item, Skim};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// How much of a trace a pass works out.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    All,
    Skimmed,
    Times,
}

#[derive(Default)]
pub(super) struct Walker {
    /// By the processes' indices.
    pub processes: Vec<ProcessWalker>,
    /// How many calls have been shown.
    pub calls: u64,
}

impl Walker {
    /// Takes on the processes of a trace. If it has grown, those that are known keep their state.
    pub fn follow(&mut self, trace: &Trace) {
        let known = self.processes.drain(..).map(|it| (it.state.process.recording.id, it));
        let mut known: FxHashMap<_, _> = known.collect();
        for (process, objects) in trace.by_table(Objects::new) {
            let walker = known.remove(&process.recording.id);
            let mut walker = walker.unwrap_or_else(|| ProcessWalker::new(process, objects));
            walker.state.process = process.clone();
            self.processes.push(walker);
        }
    }

    /// Shows all that `merge` has. `progress` gets the bytes done and the bytes in all.
    pub fn run(
        &mut self,
        trace: &Trace,
        merge: &mut Merge,
        progress: &dyn Fn(u64, u64),
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        let mut reported = self.calls;
        while let Some(cursor) = merge.advance() {
            if let Item::Skimmed(call) = cursor.item {
                self.calls += 1;
                visitor.skimmed(CallTimes::of(cursor.process, cursor.tid, cursor.start, call));
                merge.skim_on(|call| {
                    self.calls += 1;
                    visitor.skimmed(call);
                });
            } else {
                self.processes[cursor.process.index].take(
                    cursor,
                    &mut self.calls,
                    trace,
                    visitor,
                )?;
            }
            if self.calls >= reported + 4096 {
                reported = self.calls;
                progress(merge.progress.0, merge.progress.1);
            }
        }
        Ok(())
    }

    /// Shows what never ended, and the end of each process.
    pub fn finish(self, trace: &Trace, visitor: &mut impl Visitor) -> Result<()> {
        self.processes.into_iter().try_for_each(|process| process.finish(trace, visitor))
    }
}

impl Trace {
    /// `debug_directories` are further places to look for the binaries that made the calls.
    pub fn open(
        paths: &[PathBuf],
        debug_directories: &[PathBuf],
        progress: &dyn ProgressSink,
    ) -> Result<Self> {
        let mut trace = Self::read(paths, debug_directories, progress)?;
        if trace.processes.iter().any(|process| process.recording.device_timing.is_some()) {
            trace.fit_device_clocks(progress)?;
        }
        Ok(trace)
    }

    /// Shows every item to `visitor`. Returns all that the trace lacks, with what came to light on
    /// the way.
    pub fn walk(
        &self,
        progress: &dyn ProgressSink,
        mut visitor: impl FnMut(TraceItem) -> Result<()>,
    ) -> Result<Vec<Loss>> {
        self.pass(Detail::All, progress, &mut visitor)
    }

    /// The same, faster, for a reader that needs no values of kernels' arguments.
    pub fn skim(
        &self,
        progress: &dyn ProgressSink,
        visitor: &mut impl Visitor,
    ) -> Result<Vec<Loss>> {
        self.pass(Detail::Skimmed, progress, visitor)
    }

    /// This takes a pass of its own, to gather what bounds each clock.
    fn fit_device_clocks(&mut self, progress: &dyn ProgressSink) -> Result<()> {
        let mut all = FxHashMap::<DeviceKey, Bounds>::default();
        let mut gather = |item: TraceItem| {
            if let TraceItem::Command(command) = item
                && let Some(reading) = command.reading
            {
                let (queued, [entry, exit]) = (DeviceTime(reading.times.queued), command.enqueue);
                let bounds =
                    all.entry(command.device_key()).or_insert_with(|| Bounds::new((queued, entry)));
                let latest = if reading.times.has_queued { exit } else { reading.read };
                let ended = DeviceTime(reading.times.earliest_end());
                bounds.add(queued, [entry, latest], ended, reading.read);
                bounds.offsets.add(&reading.times);
            }
            Ok(())
        };
        self.pass(Detail::Times, progress, &mut gather)?;
        self.clocks = all.into_iter().map(|(device, bounds)| (device, bounds.fit())).collect();
        Ok(())
    }

    fn skims(&self) -> Vec<Skim> {
        // In a flight recorder it matters which thread set a kernel's arguments last.
        let choose = |(process, skim): (&Arc<Process>, _)| {
            if process.recording.is_overwritten() { Skim::default() } else { skim }
        };
        self.by_table(skim::of).map(choose).collect()
    }

    fn pass(
        &self,
        detail: Detail,
        progress: &dyn ProgressSink,
        visitor: &mut impl Visitor,
    ) -> Result<Vec<Loss>> {
        let skims = if detail == Detail::All { Vec::new() } else { self.skims() };
        let (mut merge, mut walker) = (Merge::new(self), Walker::default());
        merge.skims = &skims;
        walker.follow(self);
        walker
            .processes
            .iter_mut()
            .for_each(|it| it.state.wants_only_times = detail == Detail::Times);
        let stage = if detail == Detail::Times { "aligning clocks" } else { "reading" };
        walker.run(self, &mut merge, &|done, all| progress.progress(stage, done, all), visitor)?;
        walker.finish(self, visitor)?;
        Ok(self.losses.iter().cloned().chain(merge.losses).collect())
    }
}

/// A walk can be moved to another thread, and a trace can be shared between several.
const _: fn() = || {
    fn assert<T: Send>() {}
    assert::<(Walker, &Trace, super::Command)>();
};
