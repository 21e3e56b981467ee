//! Writes the sentences that name the bottleneck of a run, of its loop and of each process.

use super::category::TimeCategory;
use crate::distribution::share;
use serde::Serialize;
use terminal::units;

/// A loop, or the untraced run, gets no sentence of its own if it takes more than this share of the time.
const NEARLY_ALL: f64 = 0.95;

/// Kinds with their nanoseconds, the largest first.
pub type CategoryTotals = Vec<(TimeCategory, u64)>;

/// The verdict on one of several processes. The names of the fields are keys of `explain --json`.
#[derive(Serialize)]
pub struct ProcessVerdict {
    pub pid: u32,
    pub program: String,
    pub wall_ns: u64,
    pub verdict: String,
    pub bound_by: Option<TimeCategory>,
    pub steady_bound_by: Option<TimeCategory>,
}

pub fn total(kinds: &CategoryTotals) -> u64 {
    kinds.iter().map(|(_, time)| time).sum()
}

/// The time that is attributed to the tracer.
pub fn of_tracer(kinds: &CategoryTotals) -> u64 {
    kinds.iter().find(|(kind, _)| *kind == TimeCategory::Tracer).map_or(0, |(_, time)| *time)
}

/// The kinds without the tracer, unless there is nothing else.
fn untraced(kinds: &CategoryTotals) -> impl Iterator<Item = &(TimeCategory, u64)> {
    kinds.iter().filter(|(kind, _)| *kind != TimeCategory::Tracer || kinds.len() == 1)
}

pub fn bound_by(kinds: &CategoryTotals) -> Option<TimeCategory> {
    untraced(kinds).next().map(|(kind, _)| *kind)
}

/// As "took 2 s, and is bound by kernels (81%), then transfers (12%)".
pub fn bounds(kinds: &CategoryTotals) -> String {
    let (all, own) = (total(kinds), untraced(kinds).map(|(_, time)| time).sum());
    let named = untraced(kinds)
        .enumerate()
        .take_while(|(rank, (_, time))| *rank == 0 || (*rank == 1 && *time >= own / 10));
    let named = named
        .map(|(_, (kind, time))| format!("{} ({:.0}%)", kind.words(), 100.0 * share(*time, own)));
    let named = named.collect::<Vec<_>>().join(", then ");
    let without = (share(own, all) < NEARLY_ALL)
        .then(|| format!(", or about {} without the tracer", units::duration(own)));
    format!("took {}{}, and is bound by {named}", units::duration(all), without.unwrap_or_default())
}

/// The sentence on a loop, with a space before it. Empty if there is nothing to add.
pub fn of_loop(subject: &str, in_loop: &CategoryTotals, wall_ns: u64) -> String {
    match total(in_loop) {
        looped if looped == 0 || share(looped, wall_ns) >= NEARLY_ALL => String::new(),
        _ => format!(" {subject} {}.", bounds(in_loop)),
    }
}

impl ProcessVerdict {
    /// None if it has no time in the window. `stop` is the sentence on what it left unfinished.
    pub fn new(
        pid: u32,
        program: String,
        [all, in_loop]: &[CategoryTotals; 2],
        stop: Option<&str>,
    ) -> Option<Self> {
        let (wall_ns, steady_bound_by) = (total(all), bound_by(in_loop));
        let bound_by = Some(bound_by(all)?);
        let mut verdict = format!("Process {pid} ({program}) {}.", bounds(all));
        verdict += &of_loop("Its steady loop", in_loop, wall_ns);
        verdict.extend(stop.map(|sentence| format!(" {sentence}")));
        Some(Self { pid, program, wall_ns, verdict, bound_by, steady_bound_by })
    }
}

/// Less time than this before the first call and after the last is not worth a sentence.
const LEAST_OUTSIDE_NS: u64 = 500_000_000;

/// A sentence on the application's time that the wall time leaves out, if that is a fifth of all or more.
pub fn of_time_outside(trace: &model::Trace, wall_ns: u64) -> Option<String> {
    let is_whole = trace.losses.is_empty() && !trace.processes.iter().any(|it| it.is_partial());
    let ([run], true) = (&trace.runs[..], is_whole) else { return None };
    let outside = run.duration.checked_sub(wall_ns)?;
    (wall_ns > 0 && outside >= LEAST_OUTSIDE_NS.max(wall_ns / 4)).then(|| {
        let time = units::duration(outside);
        format!(" The application ran for another {time}, before its first OpenCL call or after its last.")
    })
}
