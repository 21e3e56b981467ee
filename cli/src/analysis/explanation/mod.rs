//! What bounds a run, and what a change would gain. `docs/explain.md` has the model.

pub mod changes;
pub mod path;

use super::check::finding::Report;
use super::check::{Checker, Choice};
use super::distribution::share;
use super::phases::Steady;
use super::schedule::critical_path::Part;
use super::schedule::scenario::Scenario;
use super::schedule::what_if::WhatIf;
use super::schedule::{Activity, Recorder, Schedule};
use super::summary::Summary;
use super::window::{Description, STEADY, Window};
use crate::model::{ProgressSink, Time, Trace, TraceItem};
use crate::units;
use anyhow::Result;
use changes::Change;
use path::{Kind, Row};
use serde::Serialize;

/// A stretch of the run, or all marked ranges of one name.
#[derive(Serialize)]
pub struct Phase {
    pub name: String,
    /// `start-up`, `steady`, `shutdown`, `run` where there is no loop, or `range`.
    pub kind: &'static str,
    /// Null for ranges.
    pub start_ns: Option<Time>,
    pub end_ns: Option<Time>,
    pub total_ns: u64,
    /// Those of the loop, or the number of ranges.
    pub steps: Option<u64>,
    pub median_step_ns: Option<u64>,
    pub slowest_step_ns: Option<u64>,
    pub busy_share: Option<f64>,
}

/// The names of the fields are keys of `explain --json`.
#[derive(Serialize)]
pub struct Explanation {
    pub wall_ns: u64,
    pub verdict: String,
    /// The kind with the most time on the path, in all and in the steady loop.
    pub bound_by: Option<Kind>,
    pub steady_bound_by: Option<Kind>,
    pub phases: Vec<Phase>,
    pub critical_path: Vec<Row>,
    pub off_the_path: Vec<Row>,
    pub changes: Vec<Change>,
    pub what_if: Vec<String>,
    pub predicted_ns: Option<u64>,
    /// The same, or else the wall time, less the tracer's own work.
    pub untraced_ns: u64,
    /// In a job, the slowest, whose path this is.
    pub rank: Option<u32>,
    pub window: Option<Description>,
    pub errors: usize,
    pub caveats: Vec<String>,
    /// The path in the order of time: a position in `critical_path`, a start and an end.
    #[serde(skip)]
    pub stretches: Vec<(usize, u64, u64)>,
}

/// All that one pass over a trace gives.
pub struct Pass {
    pub summary: Summary,
    /// Its advice is not priced yet, and its findings list no objects.
    pub report: Report,
    pub schedule: Schedule,
}

fn phases(summary: &Summary, [first, last]: [Time; 2], window: &Window) -> Vec<Phase> {
    let stretch = |kind: &'static str, start: Time, end: Time| {
        let (name, total_ns, (steps, median_step_ns, slowest_step_ns, busy_share)) =
            (kind.into(), window.overlap(start, end), Default::default());
        Phase {
            name,
            kind,
            start_ns: Some(start),
            end_ns: Some(end),
            total_ns,
            steps,
            median_step_ns,
            slowest_step_ns,
            busy_share,
        }
    };
    let [first, last] =
        summary.window.as_ref().map_or([first, last], |it| [it.start_ns, it.end_ns]);
    let mut all = match &summary.steady {
        None => vec![stretch("run", first, last)],
        Some(it @ Steady { start_ns, end_ns, .. }) => vec![
            stretch("start-up", first, *start_ns),
            Phase {
                steps: Some(it.steps),
                median_step_ns: Some(it.median_step_ns),
                slowest_step_ns: Some(it.slowest_step_ns),
                busy_share: it.busy_share,
                ..stretch(STEADY, *start_ns, *end_ns)
            },
            stretch("shutdown", *end_ns, last),
        ],
    };
    all.retain(|phase| phase.total_ns > 0);
    all.extend(summary.ranges.iter().map(|row| Phase {
        name: row.range.to_string(),
        kind: "range",
        start_ns: None,
        end_ns: None,
        total_ns: row.time.total_ns,
        steps: Some(row.count),
        median_step_ns: row.time.median_ns,
        slowest_step_ns: row.time.max_ns,
        busy_share: None,
    }));
    all
}

/// As "kernels (81%), then transfers (12%)".
fn bounds(kinds: &[(Kind, u64)]) -> String {
    let all = kinds.iter().map(|(_, time)| time).sum();
    let named = kinds
        .iter()
        .enumerate()
        .take_while(|(rank, (_, time))| *rank == 0 || (*rank == 1 && *time >= all / 10));
    let named = named
        .map(|(_, (kind, time))| format!("{} ({:.0}%)", kind.words(), 100.0 * share(*time, all)));
    named.collect::<Vec<_>>().join(", then ")
}

/// A kernel that is ready, and then waits so long for an idle device, is probably being compiled.
const COMPILING: u64 = 20_000_000;

fn late_starts(schedule: &Schedule, path: &[Row], wall_ns: u64) -> Option<String> {
    let is_before_kernel = |part: &Part| matches!(*part, Part::Latency(it) if schedule.sources[it].activity == Activity::Kernel);
    let late = path.iter().filter(|row| {
        row.total_ns / COMPILING >= row.count && row.parts.iter().any(is_before_kernel)
    });
    let total: u64 = late.map(|row| row.total_ns).sum();
    (total > wall_ns / 10).then(|| {
        format!(
            "kernels that were ready waited {} to start; some drivers, such as PoCL, compile a kernel at its first launch, so record a second run, which finds it in their cache",
            units::duration(total)
        )
    })
}

fn caveats(summary: &Summary, schedule: &Schedule, handovers: u64, path: &[Row]) -> Vec<String> {
    let untimed = path.iter().any(|row| row.kind == Kind::Untimed);
    let is_sampled = summary.kernels.iter().any(|row| row.estimated);
    let serial = schedule.serial_devices().next();
    let own = [
        late_starts(schedule, path, summary.wall_ns),
        schedule.rank.map(|rank| format!("this is the path of rank {rank}, the slowest of {}; its waiting for other ranks counts as host code", summary.ranks.len())),
        (!summary.losses.is_empty()).then(|| "the trace is incomplete, so what is missing counts as host code".into()),
        is_sampled.then(|| "only a sample of the launches was timed; each other one is taken to last as long as the latest that was".into()),
        (untimed && !is_sampled).then(|| "some commands have no times, so the waits for them cannot be taken apart".into()),
        (summary.threads > summary.processes).then(|| match handovers {
            0 => "the trace has none of the application's locks: a thread's waiting for another counts as host code".into(),
            _ => format!("the trace has none of the application's locks: it is a guess that the path passes between threads, as it does {}", units::counted(handovers, "time")),
        }),
        serial.map(|device| format!("{device} never ran two kernels at once, and predictions assume that it cannot")),
    ];
    own.into_iter().flatten().chain(summary.caveats.iter().cloned()).collect()
}

impl Explanation {
    /// It also prices the report's advice.
    pub fn of(
        summary: &Summary,
        report: &mut Report,
        schedule: &Schedule,
        window: &Window,
        what_if: &[WhatIf],
    ) -> Result<Self> {
        schedule.price(report, window)?;
        let steady = summary.steady.as_ref().map_or([Time(0); 2], |it| [it.start_ns, it.end_ns]);
        let found = schedule.critical_path([window, &window.cut(steady[0], steady[1])])?;
        let critical_path = path::on(schedule, &found);
        let mut changed = Scenario::within(window);
        what_if.iter().try_for_each(|change| change.apply(schedule, &mut changed))?;
        let gains = schedule.gains(&[Scenario { tracer: 0.0, ..changed.clone() }, changed])?;
        let [untraced_ns, predicted] =
            [gains[0], gains[1]].map(|gain| (summary.wall_ns as f64 - gain) as u64);

        let [all, in_loop] = [|it: &Row| it.total_ns, |it: &Row| it.steady_ns]
            .map(|figure| path::by_kind(&critical_path, figure));
        let (subject, took) =
            (if window.is_whole() { "run" } else { "window" }, units::duration(summary.wall_ns));
        let mut verdict = match all.is_empty() {
            true => format!("The {subject} has no OpenCL call that took any time."),
            false => format!("The {subject} took {took}, and is bound by {}.", bounds(&all)),
        };
        let looped = in_loop.iter().map(|(_, time)| time).sum::<u64>();
        if looped > 0 && share(looped, summary.wall_ns) < 0.95 {
            verdict += &format!(
                " Its steady loop took {}, and is bound by {}.",
                units::duration(looped),
                bounds(&in_loop)
            );
        }
        Ok(Self {
            wall_ns: summary.wall_ns,
            verdict,
            bound_by: all.first().map(|it| it.0),
            steady_bound_by: in_loop.first().map(|it| it.0),
            phases: phases(summary, schedule.extent, window),
            off_the_path: path::off(schedule, &found),
            changes: changes::rank(schedule, &critical_path, report, window)?,
            caveats: caveats(summary, schedule, found.handovers, &critical_path),
            stretches: path::in_time(&critical_path, &found),
            critical_path,
            what_if: what_if.iter().map(|change| change.text.clone()).collect(),
            predicted_ns: (!what_if.is_empty()).then_some(predicted),
            untraced_ns,
            rank: schedule.rank,
            window: summary.window.clone(),
            errors: report.with(super::check::finding::Severity::Error).count(),
        })
    }
}

impl Pass {
    /// `other` sees each item too.
    pub fn over(
        trace: &Trace,
        window: &Window,
        progress: &dyn ProgressSink,
        mut other: impl FnMut(TraceItem),
    ) -> Result<Self> {
        let mut checker = Checker::new(trace, Choice::all(), window).without_items();
        let mut recorder = Recorder::new(trace, window);
        let summary = Summary::sharing_the_pass(trace, window, progress, |item| {
            checker.add(item);
            recorder.add(item);
            other(item);
        })?;
        let (report, schedule) = (checker.finish(summary.losses.clone()), recorder.finish()?);
        Ok(Self { summary, report, schedule })
    }
}
