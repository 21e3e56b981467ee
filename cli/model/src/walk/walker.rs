//! Walks a trace in time order, keeping only what is alive in memory. Every reader gets its items
//! from here, whether the trace is complete or still grows.

use super::merge::Merge;
use super::numbering::Numbering;
use super::process_walker::{Annotated, ProcessWalker, Recorded};
use super::skim::{self, Skimming};
use crate::symbols::Binaries;
use crate::values::objects::Objects;
use crate::{Loss, SkimmedCalls, Time, Trace, TraceItem, Visitor};
use anyhow::{Result, anyhow};
use collector::read::{self, Item};
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use terminal::Progress;

/// How much of the model a walk builds.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    All,
    /// The most frequent calls go to [`Visitor::skimmed`]. Kernels' arguments are unknown, and the
    /// graph knows less of what is flushed and what has ended.
    Skimmed,
    /// There is no graph, and the ledger does not count events.
    WithoutGraph,
}

/// Takes the records of a trace in their order.
pub(crate) trait RecordSink {
    fn call(&mut self, call: Recorded, id: u64) -> Result<()>;
    fn annotation(&mut self, annotation: Annotated) -> Result<()>;
    fn skimmed(&mut self, calls: &SkimmedCalls);

    /// Whether the sink needs no record after this time. It is checked only occasionally.
    fn is_done(&self, _: Time) -> bool {
        false
    }
}

/// The records of a trace, from some point on.
pub(crate) struct Records<'a> {
    pub merge: Merge<'a>,
    pub numbering: Numbering<'a>,
    skimmed: Receiver<SkimmedCalls>,
}

impl<'a> Records<'a> {
    pub fn new(trace: &'a Trace, detail: Detail) -> Self {
        let (results, skimmed) = channel();
        let skimming = (detail == Detail::Skimmed).then(|| Skimming {
            skims: skim::choose(trace, skim::is_minor),
            results: Some(results),
        });
        let merge = Merge::new(&trace.processes, skimming);
        Self { merge, numbering: Numbering::default(), skimmed }
    }

    /// `progress` gets the bytes done and the bytes in all.
    pub fn feed(&mut self, sink: &mut impl RecordSink, progress: impl Fn(u64, u64)) -> Result<()> {
        let mut reported = 0;
        while let Some(cursor) = self.merge.advance() {
            let now = cursor.start;
            match cursor.item {
                Item::Call => sink.call(Recorded::at(cursor), self.numbering.next(cursor))?,
                Item::Annotation(ticks) => sink.annotation(Annotated::at(cursor, ticks))?,
                Item::Skimmed(_) => self.numbering.pass(cursor),
            }
            let (done, total) = self.merge.progress;
            if done >= reported + (256 << 10) {
                reported = done;
                progress(done, total);
                self.skimmed.try_iter().for_each(|calls| sink.skimmed(&calls));
                if sink.is_done(now) {
                    break;
                }
            }
        }
        self.skimmed.try_iter().for_each(|calls| sink.skimmed(&calls));
        Ok(())
    }

    /// All losses of the trace, including those that were found while reading.
    pub fn losses(self, trace: &Trace) -> Vec<Loss> {
        trace.losses.iter().cloned().chain(self.merge.losses).collect()
    }
}

/// The walkers of some processes, in the order of their indices.
#[derive(Default)]
pub struct Walker(pub(crate) Vec<ProcessWalker>);

impl Walker {
    /// Creates a walker for each process. If the trace has grown, known processes keep their state.
    pub(crate) fn follow(&mut self, trace: &Trace, detail: Detail) {
        let known = self.0.drain(..).map(|it| (it.state.process.recording.id, it));
        let mut known: FxHashMap<_, _> = known.collect();
        self.0.reserve_exact(trace.processes.len());
        for (process, objects) in trace.by_table(Objects::new) {
            let new = || ProcessWalker::new(process, objects, detail != Detail::WithoutGraph);
            let mut walker = known.remove(&process.recording.id).unwrap_or_else(new);
            walker.state.process = process.clone();
            self.0.push(walker);
        }
    }

    /// Shows what never ended, and the end of each process.
    pub fn finish(self, trace: &Trace, visitor: &mut impl Visitor) -> Result<()> {
        self.0.into_iter().try_for_each(|process| process.finish(trace, visitor))
    }
}

/// Shows records to a visitor, on the thread that merges them.
pub(crate) struct Showing<'a, V> {
    pub walker: &'a mut Walker,
    pub trace: &'a Trace,
    pub visitor: &'a mut V,
    /// Items that begin after this time need not be delivered.
    pub until: Option<Time>,
}

impl<V: Visitor> RecordSink for Showing<'_, V> {
    #[inline(always)]
    fn call(&mut self, call: Recorded, id: u64) -> Result<()> {
        self.walker.0[call.process.index].take_call(call, id, self.trace, self.visitor)
    }

    #[inline(always)]
    fn annotation(&mut self, it: Annotated) -> Result<()> {
        self.walker.0[it.process.index].take_annotation(it, self.trace, self.visitor)
    }

    fn skimmed(&mut self, calls: &SkimmedCalls) {
        self.visitor.skimmed(calls);
    }

    fn is_done(&self, now: Time) -> bool {
        let has_more = |until| self.walker.0.iter().any(|process| process.has_begun_by(until));
        self.until.is_some_and(|until| now > until && !has_more(until))
    }
}

impl Trace {
    /// `debug_directories` are further places to look for the binaries that made the calls.
    pub fn open(
        paths: &[PathBuf],
        debug_directories: &[PathBuf],
        progress: &Progress,
    ) -> Result<Self> {
        Self::open_as(paths, paths, debug_directories, progress)
    }

    /// Like [`Self::open`], with a name for each file that its warnings use.
    pub fn open_as(
        paths: &[PathBuf],
        names: &[PathBuf],
        debug_directories: &[PathBuf],
        progress: &Progress,
    ) -> Result<Self> {
        let files =
            read::Trace::open_all(paths, &|done, all| progress.progress("checking", done, all))
                .map_err(|(path, error)| anyhow!(error).context(format!("cannot read {path:?}")))?;
        let files = names.iter().map(PathBuf::as_path).zip(files).collect();
        let mut trace = Self::join(files, &Binaries::new(debug_directories));
        trace.fit_device_clocks(progress);
        trace.origins = Some(Default::default());
        Ok(trace)
    }

    /// Passes every item to `visitor`. Returns all losses of the trace, including those found while reading.
    pub fn walk(
        &self,
        progress: &Progress,
        mut visitor: impl FnMut(TraceItem) -> Result<()>,
    ) -> Result<Vec<Loss>> {
        self.pass(Detail::All, None, progress, &mut visitor)
    }

    /// Like [`Self::walk`], for a reader that only lists items. It builds no graph, and may stop once it
    /// has delivered everything that began by `until`.
    pub fn list(
        &self,
        until: Option<Time>,
        progress: &Progress,
        mut visitor: impl FnMut(TraceItem) -> Result<()>,
    ) -> Result<Vec<Loss>> {
        self.pass(Detail::WithoutGraph, until, progress, &mut visitor)
    }

    pub(crate) fn pass(
        &self,
        detail: Detail,
        until: Option<Time>,
        progress: &Progress,
        visitor: &mut impl Visitor,
    ) -> Result<Vec<Loss>> {
        let (mut records, mut walker) = (Records::new(self, detail), Walker::default());
        walker.follow(self, detail);
        let mut showing = Showing { walker: &mut walker, trace: self, visitor, until };
        records.feed(&mut showing, |done, all| progress.progress("reading", done, all))?;
        walker.finish(self, visitor)?;
        Ok(records.losses(self))
    }
}
