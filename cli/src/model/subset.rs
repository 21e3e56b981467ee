//! Walks some of a trace's processes alone, so that each of several threads can take a part of a job.

use super::objects::Objects;
use super::process_walker::{Annotated, ProcessWalker, Recorded};
use super::walker::{Detail, RecordSink, Records};
use super::{Process, SkimmedCalls, Trace, TraceItem, Visitor};
use anyhow::Result;
use std::sync::Arc;

struct Subset<'a, V> {
    trace: &'a Trace,
    /// With their processes' indices, in the order of those.
    walkers: Vec<(usize, ProcessWalker)>,
    visitor: V,
}

fn position(walkers: &[(usize, ProcessWalker)], process: &Process) -> usize {
    walkers.partition_point(|(index, _)| *index < process.index)
}

impl<V: Visitor> RecordSink for Subset<'_, V> {
    #[inline]
    fn call(&mut self, call: Recorded, id: u64) -> Result<()> {
        let at = position(&self.walkers, call.process);
        self.walkers[at].1.take_call(call, id, self.trace, &mut self.visitor)
    }

    #[inline]
    fn annotation(&mut self, annotated: Annotated) -> Result<()> {
        let at = position(&self.walkers, annotated.process);
        self.walkers[at].1.take_annotation(annotated, self.trace, &mut self.visitor)
    }

    fn skimmed(&mut self, _: &SkimmedCalls) {}
}

impl Trace {
    /// Shows the items of the processes that `is_wanted` picks, without the most frequent calls, which
    /// only set arguments, flush or read times. The ids count the calls of those processes alone.
    /// `progress` gets the bytes done and the bytes in all.
    pub fn skim(
        &self,
        is_wanted: impl Fn(&Process) -> bool,
        progress: impl Fn(u64, u64),
        mut show: impl FnMut(TraceItem),
    ) -> Result<()> {
        let wanted = self.by_table(Objects::new).filter(|(process, _)| is_wanted(process));
        let (processes, walkers): (Vec<Arc<Process>>, _) = wanted
            .map(|(it, objects)| (it.clone(), (it.index, ProcessWalker::new(it, objects, true))))
            .unzip();
        let visitor = |item: TraceItem| {
            show(item);
            Ok(())
        };
        let mut subset = Subset { trace: self, walkers, visitor };
        Records::of(self, &processes, Detail::Skimmed).feed(&mut subset, progress)?;
        subset.walkers.into_iter().try_for_each(|(_, it)| it.finish(self, &mut subset.visitor))
    }
}
