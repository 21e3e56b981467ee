//! The result of `summary`: where the time went, by kernel, transfer, function, line and device.

mod analyses;

use crate::contexts::ContextTotals;
use crate::devices::{DeviceTotals, IdleGap};
use crate::endings::{self, KernelInFlight};
use crate::functions::FunctionTotals;
use crate::kernels::KernelTotals;
use crate::lines::{self, LineTotals, Lines};
use crate::phases::SteadyLoop;
use crate::processes::ProcessSummary;
use crate::ranges::RangeTotals;
use crate::ranks::RankTotals;
use crate::transfers::TransferTotals;
use crate::waits::Waiting;
use crate::window::{Window, WindowDescription};
use analyses::Analyses;
use anyhow::Result;
use model::{Detail, Host, Identity, Loss, Time, Trace, TraceItem, Visitor};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use terminal::Progress;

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
    pub unfinished: Vec<UnfinishedCall>,
    /// The first kernels that had not been seen to end.
    pub in_flight: Vec<KernelInFlight>,
    pub commands: u64,
    /// The commands that have no times, by reason.
    pub untimed: BTreeMap<String, u64>,
    pub devices: Vec<DeviceTotals>,
    pub waiting: Waiting,
    pub builds: u64,
    pub build_ns: u64,
    pub kernels: Vec<KernelTotals>,
    pub transfers: Vec<TransferTotals>,
    pub idle_gaps: Vec<IdleGap>,
    pub peak_memory_bytes: u64,
    pub contexts: Vec<ContextTotals>,
    pub functions: Vec<FunctionTotals>,
    pub losses: Vec<Loss>,
    pub ranges: Vec<RangeTotals>,
    pub ranks: Vec<RankTotals>,
    pub slowest_rank: Option<u32>,
    pub hosts: Vec<Host>,
    pub caveats: Vec<String>,
    /// Each distinct device and driver that was in a context, whether it ran commands or not.
    pub drivers: BTreeSet<Identity>,
    /// What timing commands has probably added to the wall time.
    pub timing_overhead_ns: u64,
    /// The loop that the run spends longest in.
    pub steady: Option<SteadyLoop>,
    /// Null for the whole run.
    pub window: Option<WindowDescription>,
    pub lines: Vec<LineTotals>,
    /// The totals by site, which [`Self::with_lines`] resolves to source lines.
    #[serde(skip)]
    sites: Lines,
    /// The start and the end of the whole run.
    #[serde(skip)]
    pub span: [Time; 2],
    #[serde(skip)]
    pub by_process: Vec<ProcessSummary>,
    /// The position in `by_process` of the process that has the loop [`Self::steady`].
    #[serde(skip)]
    pub looping: Option<usize>,
}

/// A call that had not returned.
#[derive(Serialize)]
pub struct UnfinishedCall {
    pub id: u64,
    pub pid: u32,
    pub tid: u32,
    pub function: String,
    pub outcome: &'static str,
    /// For how long its thread was in it. Null if the thread went on, as after an exception.
    pub duration_ns: Option<u64>,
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
        Ok(all.finish(trace, losses))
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
        Ok(all.finish(trace, losses))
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
