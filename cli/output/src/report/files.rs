//! Collects the user's source files, with the cost of each line.

use crate::place::SourceFiles;
use analysis::check::finding::CheckReport;
use analysis::explanation::{Explanation, TimeCategory};
use analysis::summary::Summary;
use model::{Site, Trace};
use serde::Serialize;
use std::collections::BTreeMap;
use terminal::escape;

/// The most bytes of all files.
const BUDGET: usize = 4 << 20;

#[derive(Default, Serialize)]
struct LineCost {
    device_ns: u64,
    waiting_ns: u64,
    /// The line's time on the critical path, without the host code before it.
    path_ns: u64,
}

#[derive(Serialize)]
pub struct SourceFile {
    path: String,
    /// None if the file is missing, has changed since the run, or exceeds the budget.
    text: Option<String>,
    lines: BTreeMap<u32, LineCost>,
}

/// The costliest first.
pub fn of(
    trace: &Trace,
    summary: &Summary,
    explanation: &Explanation,
    report: &CheckReport,
) -> Vec<SourceFile> {
    let mut files = BTreeMap::<String, BTreeMap<u32, LineCost>>::new();
    let mut add = |site: &Site, [device, waiting, path]: [u64; 3]| {
        let frame = Some(site.location().frame()).filter(|it| !it.is_library())?;
        let (file, line) = frame.file.clone().zip(frame.line)?;
        let cost = files.entry(file).or_default().entry(line).or_default();
        let sums = [&mut cost.device_ns, &mut cost.waiting_ns, &mut cost.path_ns];
        sums.into_iter()
            .zip([device, waiting, path])
            .for_each(|(sum, more)| *sum = sum.saturating_add(more));
        Some(())
    };
    for row in &summary.lines {
        add(&row.site, [row.device_ns, row.waiting_ns, 0]);
    }
    for row in &explanation.critical_path {
        let time = if row.kind == TimeCategory::Host { 0 } else { row.total_ns };
        row.site.iter().for_each(|site| _ = add(site, [0, 0, time]));
    }
    for finding in &report.findings {
        add(&finding.site, [0; 3]);
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_by_key(|(_, lines)| {
        std::cmp::Reverse(lines.values().map(|it| it.path_ns.max(it.device_ns)).max())
    });
    let (sources, mut room) = (SourceFiles::of(trace), BUDGET);
    let with_text = |(path, lines): (String, _)| {
        let text = sources
            .whole(path.as_ref(), room)
            .inspect(|text| room = room.saturating_sub(text.len()));
        SourceFile { text: text.as_deref().map(escape::lines), path, lines }
    };
    files.into_iter().map(with_text).collect()
}
