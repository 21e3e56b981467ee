//! The part of a trace that is exported.

use analysis::filter::TimeRange;
use anyhow::Result;
use model::{Loss, Trace, TraceItem};
use terminal::Progress;

pub struct ExportSource<'a> {
    pub trace: &'a Trace,
    pub range: &'a TimeRange,
    pub progress: &'a Progress,
}

impl ExportSource<'_> {
    /// Passes the items in the time range to `observer`, and returns the trace's losses.
    pub fn walk(&self, mut observer: impl FnMut(TraceItem) -> Result<()>) -> Result<Vec<Loss>> {
        let show = |it: TraceItem| if self.range.holds(it) { observer(it) } else { Ok(()) };
        self.trace.list(self.range.until, self.progress, show)
    }
}
