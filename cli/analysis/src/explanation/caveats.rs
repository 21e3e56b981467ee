//! Writes the notes on the assumptions that affect this trace's explanation.

use super::category::TimeCategory;
use super::path::PathEntry;
use crate::schedule::critical_path::PathPart;
use crate::schedule::{Activity, COMPILING, Schedule};
use crate::summary::Summary;
use terminal::units;

fn late_starts(schedule: &Schedule, path: &[PathEntry], wall_ns: u64) -> Option<String> {
    let is_before_kernel = |part: &PathPart| matches!(*part, PathPart::Latency(it) if schedule.sources[it].activity == Activity::Kernel);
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

pub fn of(
    summary: &Summary,
    schedule: &Schedule,
    handovers: u64,
    path: &[PathEntry],
) -> Vec<String> {
    let untimed = path.iter().any(|row| row.kind == TimeCategory::Untimed);
    let is_sampled = summary.devices.iter().any(|row| row.estimated);
    let serial = schedule.serial_devices().next();
    let own = [
        late_starts(schedule, path, summary.wall_ns),
        schedule.rank.map(|rank| format!("this is the path of rank {rank}, the slowest of {}; its waiting for other ranks counts as host code", summary.ranks.len())),
        (!summary.losses.is_empty()).then(|| "the trace is incomplete, so what is missing counts as host code".into()),
        is_sampled.then(|| "untimed commands are taken to last as long as the timed ones like them; timing can lengthen a short command, so the device may have been less busy than it appears".into()),
        (untimed && !is_sampled).then(|| "some commands have no times, so the waits for them cannot be taken apart".into()),
        (summary.threads > summary.processes).then(|| match handovers {
            0 => "the trace has none of the application's locks: a thread's waiting for another counts as host code".into(),
            _ => format!("the trace has none of the application's locks: it is a guess that the path passes between threads, as it does {}", units::counted(handovers, "time")),
        }),
        serial.map(|device| format!("{device} hardly ever ran two kernels at once, and predictions assume that it cannot")),
    ];
    own.into_iter().flatten().chain(summary.caveats.iter().cloned()).collect()
}
