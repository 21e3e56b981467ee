//! Collects the user's source files, with the cost of each line.

use super::sources::source_text;
use crate::place::SourceFiles;
use analysis::check::finding::CheckReport;
use analysis::explanation::{Explanation, TimeCategory};
use analysis::summary::Summary;
use model::{Site, Trace};
use serde::Serialize;
use std::collections::BTreeMap;

/// The most bytes of all files.
const BUDGET: usize = 4 << 20;

#[derive(Default, Serialize)]
struct LineCost {
    device_ns: u64,
    waiting_ns: u64,
    /// The line's time on the critical path, without the host code before it.
    path_ns: u64,
    /// The time of that host code on the path, and its parts by the `FILE:LINE` after which they began.
    host_ns: u64,
    host_since: Vec<(Option<String>, u64)>,
}

#[derive(Serialize)]
pub struct SourceFile {
    path: String,
    /// None if the file is missing, has changed since the run, or exceeds the budget.
    text: Option<String>,
    lines: BTreeMap<u32, LineCost>,
}

type Files = BTreeMap<String, BTreeMap<u32, LineCost>>;

/// Adds the line if it is new. None for a site that is not a line of the user's own code.
fn cost_at<'a>(files: &'a mut Files, site: &Site) -> Option<&'a mut LineCost> {
    let frame = Some(site.location().frame()).filter(|it| !it.is_library())?;
    let (file, line) = frame.file.clone().zip(frame.line)?;
    Some(files.entry(file).or_default().entry(line).or_default())
}

/// The costliest first.
pub fn of(
    trace: &Trace,
    summary: &Summary,
    explanation: &Explanation,
    report: &CheckReport,
) -> Vec<SourceFile> {
    let mut files = Files::new();
    for row in &summary.lines {
        let Some(cost) = cost_at(&mut files, &row.site) else { continue };
        cost.device_ns = cost.device_ns.saturating_add(row.device_ns);
        cost.waiting_ns = cost.waiting_ns.saturating_add(row.waiting_ns);
    }
    for row in &explanation.critical_path {
        let Some(cost) = row.site.as_ref().and_then(|it| cost_at(&mut files, it)) else { continue };
        let is_host = row.kind == TimeCategory::Host;
        cost.host_since.extend(is_host.then(|| (row.after.clone(), row.total_ns)));
        let sum = if is_host { &mut cost.host_ns } else { &mut cost.path_ns };
        *sum = sum.saturating_add(row.total_ns);
    }
    for finding in &report.findings {
        cost_at(&mut files, &finding.site);
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_by_key(|(_, lines)| {
        std::cmp::Reverse(
            lines.values().map(|it| it.path_ns.saturating_add(it.host_ns).max(it.device_ns)).max(),
        )
    });
    let (sources, mut room) = (SourceFiles::of(trace), BUDGET);
    let with_text = |(path, lines): (String, _)| {
        let text = sources
            .whole(path.as_ref(), room)
            .inspect(|text| room = room.saturating_sub(text.len()));
        SourceFile { text: text.as_deref().map(source_text), path, lines }
    };
    files.into_iter().map(with_text).collect()
}
