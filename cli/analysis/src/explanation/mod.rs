//! Finds what limits a run's speed, and what a change would save. `docs/explain.md` describes the model.

mod category;
mod caveats;
pub mod changes;
mod ending;
mod path;
mod phases;
mod verdict;

pub use category::TimeCategory;
pub use path::PathEntry;
pub use phases::Phase;

use crate::check::finding::{CheckReport, Severity};
use crate::check::savings::SavingEstimator;
use crate::check::{Checker, RuleSelection};
use crate::processes::ProcessSummary;
use crate::schedule::critical_path::PathScope;
use crate::schedule::scenario::Scenario;
use crate::schedule::what_if::WhatIf;
use crate::schedule::{Baseline, Schedule, ScheduleRecorder};
use crate::summary::Summary;
use crate::window::{Window, WindowDescription};
use anyhow::Result;
use changes::Change;
pub use changes::profile_hint;
use collector::read::ProcessStatus;
use ending::FinalStretch;
use model::{Trace, TraceItem, file_name};
use path::PartNames;
use serde::Serialize;
use terminal::Progress;
use verdict::ProcessVerdict;

/// The result of `explain`. The names of the fields are keys of `explain --json`.
#[derive(Serialize)]
pub struct Explanation {
    pub wall_ns: u64,
    pub verdict: String,
    /// The kind with the most time on the path: in the whole run, and in the steady loop.
    pub bound_by: Option<TimeCategory>,
    pub steady_bound_by: Option<TimeCategory>,
    /// A verdict for each process, the longest first, if there are several and they are not ranks.
    pub processes: Vec<ProcessVerdict>,
    pub phases: Vec<Phase>,
    pub critical_path: Vec<PathEntry>,
    pub off_the_path: Vec<PathEntry>,
    pub changes: Vec<Change>,
    pub what_if: Vec<String>,
    pub predicted_ns: Option<u64>,
    /// `predicted_ns`, or the wall time if there is none, minus the tracer's overhead.
    pub untraced_ns: u64,
    /// In a job, the slowest rank, whose critical path this is.
    pub rank: Option<u32>,
    pub window: Option<WindowDescription>,
    pub errors: usize,
    pub caveats: Vec<String>,
    /// The path in the order of time: a position in `critical_path`, a process's index, a start and an end.
    #[serde(skip)]
    pub stretches: Vec<(usize, usize, u64, u64)>,
}

/// The results of one pass over a trace.
pub struct AnalysisPass {
    pub summary: Summary,
    /// The savings of its advice are not simulated yet, and its findings list no objects.
    pub report: CheckReport,
    pub schedule: Schedule,
}

/// What the critical paths of a run and of its processes show.
struct Paths {
    verdict: String,
    bound_by: [Option<TimeCategory>; 2],
    tracer_in_loop: u64,
    processes: Vec<ProcessVerdict>,
    on: Vec<PathEntry>,
    off: Vec<PathEntry>,
    stretches: Vec<(usize, usize, u64, u64)>,
    handovers: u64,
}

impl Paths {
    fn of(trace: &Trace, summary: &Summary, schedule: &Schedule, window: &Window) -> Result<Self> {
        let rows = &summary.by_process;
        let stop = |row: &ProcessSummary| {
            let is_running = trace.processes[row.index].recording.status == ProcessStatus::Running;
            let stop = FinalStretch::of(row, is_running, schedule.polling.contains(&row.index))?;
            window
                .meets(
                    row.index,
                    row.ending.stuck_call().map_or(row.span[1], |it| it.start),
                    row.span[1],
                )
                .then_some((row.index, stop))
        };
        let parts = PartNames { schedule, stops: rows.iter().filter_map(stop).collect() };
        let steady = |row: &ProcessSummary| {
            row.steady.as_ref().map(|it| (window.cut(it.start_ns, it.end_ns), row.index))
        };
        let (last, looping) =
            (rows.iter().max_by_key(|row| row.span[1]), summary.looping.map(|it| &rows[it]));
        let run = PathScope {
            process: last.filter(|row| row.ending.end.is_some()).map(|row| row.index),
            span: summary.span,
            steady: looping.and_then(steady),
        };
        let apart = if rows.len() > 1 && schedule.rank.is_none() { &rows[..] } else { &[] };
        let scope = |row: &ProcessSummary| PathScope {
            process: Some(row.index),
            span: row.span,
            steady: steady(row),
        };
        let scopes: Vec<_> = apart.iter().map(scope).collect();
        let (found, each) = schedule.critical_paths(window, &run, &scopes)?;

        let ([all, mut in_loop], mut processes) = (parts.by_kind(&found), Vec::new());
        let mut subject = "Its steady loop".to_owned();
        let sentence =
            |row: &ProcessSummary| parts.stops.get(&row.index).map(|it| &it.sentence[..]);
        for (row, path) in apart.iter().zip(&each) {
            let exe = String::from_utf8_lossy(&trace.processes[row.index].recording.process.exe);
            let (program, kinds) = (file_name(&exe).to_owned(), parts.by_kind(path));
            if looping.is_some_and(|it| it.index == row.index) {
                subject = format!("The steady loop of process {} ({program})", row.pid);
                in_loop = kinds[1].clone();
            }
            processes.extend(ProcessVerdict::new(row.pid, program, &kinds, sentence(row)));
        }
        processes.sort_by_key(|it| std::cmp::Reverse(it.wall_ns));
        let whole = if window.is_whole() { "run" } else { "window" };
        let mut verdict = match all.is_empty() {
            true => format!("The {whole} has no OpenCL call that took any time."),
            false if trace.sanitizer_caveat().is_some() => {
                format!("With the checks of `sanitize`, the {whole} {}.", verdict::bounds(&all))
            }
            false => format!("The {whole} {}.", verdict::bounds(&all)),
        };
        verdict.extend(last.and_then(sentence).map(|sentence| format!(" {sentence}")));
        verdict += &verdict::of_loop(&subject, &in_loop, summary.wall_ns);
        verdict
            .extend(verdict::of_time_outside(trace, summary.wall_ns).filter(|_| window.is_whole()));
        let on = path::on(&parts, &found);
        Ok(Self {
            verdict,
            bound_by: [&all, &in_loop].map(verdict::bound_by),
            tracer_in_loop: verdict::of_tracer(&in_loop),
            processes,
            off: path::off(&parts, &found),
            stretches: path::in_time(&on, &found),
            on,
            handovers: found.handovers,
        })
    }
}

impl Explanation {
    /// Explains a run, and fills in the savings of the advice in `report`.
    pub fn of(
        trace: &Trace,
        summary: &Summary,
        report: &mut CheckReport,
        schedule: &Schedule,
        window: &Window,
        what_if: &[WhatIf],
    ) -> Result<Self> {
        let mut changed = Scenario::default();
        what_if.iter().try_for_each(|change| change.apply(schedule, &mut changed))?;
        let paths = Paths::of(trace, summary, schedule, window)?;
        let (tried, mut scenarios) = changes::to_try(schedule, &paths.on);
        scenarios.push(changed.clone());
        let estimator = SavingEstimator::new(schedule);
        let mut gains = estimator.price(report, window, scenarios)?;
        let less = |gain: f64| (summary.wall_ns as f64 - gain) as u64;
        let untraced_ns = less(gains.baseline + gains.scenarios.pop().unwrap_or(0.0));
        let traced =
            (!what_if.is_empty()).then(|| schedule.gains(window, Baseline::Traced, &[changed]));
        Ok(Self {
            wall_ns: summary.wall_ns,
            verdict: paths.verdict,
            bound_by: paths.bound_by[0],
            steady_bound_by: paths.bound_by[1],
            processes: paths.processes,
            phases: phases::of(summary, window, paths.tracer_in_loop),
            off_the_path: paths.off,
            changes: changes::rank(&estimator, report, tried.into_iter().zip(gains.scenarios)),
            caveats: caveats::of(summary, schedule, paths.handovers, &paths.on),
            stretches: paths.stretches,
            critical_path: paths.on,
            what_if: what_if.iter().map(|change| change.text.clone()).collect(),
            predicted_ns: traced.transpose()?.map(|gains| less(gains.scenarios[0])),
            untraced_ns,
            rank: schedule.rank,
            window: summary.window.clone(),
            errors: report.with(Severity::Error).count(),
        })
    }
}

impl AnalysisPass {
    /// `other` is given each item too, with whether that item caused a new finding.
    pub fn over(
        trace: &Trace,
        window: &Window,
        progress: &Progress,
        mut other: impl FnMut(TraceItem, bool),
    ) -> Result<Self> {
        let mut checker = Checker::new(trace, RuleSelection::all(), window).without_items();
        let mut recorder = ScheduleRecorder::new(trace, window);
        let summary = Summary::sharing_the_pass(trace, window, progress, |item| {
            let known = checker.findings_so_far();
            checker.add(item);
            recorder.add(item);
            other(item, checker.findings_so_far() > known);
        })?;
        let (report, schedule) = (checker.finish(summary.losses.clone()), recorder.finish()?);
        Ok(Self { summary: summary.with_lines(), report, schedule })
    }
}
