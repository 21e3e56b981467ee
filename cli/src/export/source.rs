//! The part of a trace that is exported.

use crate::analysis::filter::TimeRange;
use crate::model::{Loss, ProgressSink, Trace, TraceItem};
use anyhow::Result;

pub struct Source<'a> {
    pub trace: &'a Trace,
    pub range: &'a TimeRange,
    pub progress: &'a dyn ProgressSink,
}

impl Source<'_> {
    /// Returns what the trace lacks.
    pub fn walk(&self, mut observer: impl FnMut(TraceItem) -> Result<()>) -> Result<Vec<Loss>> {
        let show = |it: TraceItem| if self.range.holds(it) { observer(it) } else { Ok(()) };
        self.trace.list(self.range.until, self.progress, show)
    }
}
