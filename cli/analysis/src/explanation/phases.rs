//! Builds the table of phases: start-up, the loop, shutdown and the marked ranges.

use crate::distribution::share;
use crate::summary::Summary;
use crate::window::{STEADY, Window};
use model::Time;
use serde::Serialize;

/// A stretch of the run, or all marked ranges of one name.
#[derive(Default, Serialize)]
pub struct Phase {
    pub name: String,
    /// `start-up`, `steady`, `shutdown` or `range`. It is `run` if there is no loop, and
    /// `other_processes` for the time before and after the process that has the loop.
    pub kind: &'static str,
    /// Null for ranges.
    pub start_ns: Option<Time>,
    pub end_ns: Option<Time>,
    pub total_ns: u64,
    /// The number of steps of the loop, or the number of ranges.
    pub steps: Option<u64>,
    pub median_step_ns: Option<u64>,
    pub slowest_step_ns: Option<u64>,
    /// The device's busy time, as a share of the time that the loop would take untraced.
    pub busy_share: Option<f64>,
}

/// `tracer` is the time that tracing added to the loop.
pub fn of(summary: &Summary, window: &Window, tracer: u64) -> Vec<Phase> {
    let stretch = |kind: &'static str, start: Time, end: Time| {
        let [start, end] = window.bounds(start, end).unwrap_or([start; 2]);
        Phase {
            name: kind.replace('_', " "),
            kind,
            start_ns: Some(start),
            end_ns: Some(end),
            total_ns: window.overlap(start, end),
            ..Phase::default()
        }
    };
    let ([first, last], process) =
        (summary.span, summary.looping.map(|it| &summary.by_process[it]));
    let mut all = match summary.steady.as_ref().zip(process) {
        None => vec![stretch("run", first, last)],
        Some((it, process)) => vec![
            stretch("other_processes", first, process.span[0]),
            stretch("start-up", process.span[0], it.start_ns),
            Phase {
                steps: Some(it.steps),
                median_step_ns: Some(it.median_step_ns),
                slowest_step_ns: Some(it.slowest_step_ns),
                busy_share: it.busy_share.map(|busy| {
                    (busy * share(it.total_ns, it.total_ns.saturating_sub(tracer))).min(1.0)
                }),
                ..stretch(STEADY, it.start_ns, it.end_ns)
            },
            stretch("shutdown", it.end_ns, process.span[1]),
            stretch("other_processes", process.span[1], last),
        ],
    };
    all.retain(|phase| phase.total_ns > 0);
    all.extend(summary.ranges.iter().map(|row| Phase {
        name: row.range.to_string(),
        kind: "range",
        total_ns: row.time.total_ns,
        steps: Some(row.count),
        median_step_ns: row.time.median_ns,
        slowest_step_ns: row.time.max_ns,
        ..Phase::default()
    }));
    all
}
