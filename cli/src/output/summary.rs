//! The text of `summary`, and the short form that ends `run`.

use super::{escape, units};
use crate::analysis::summary::Summary;
use comfy_table::{CellAlignment, Table, presets};

/// The most unfinished calls that the text names.
const MAX_UNFINISHED: usize = 5;

/// A table whose first `labels` columns are text and whose others are numbers. Without rows it is
/// nothing at all.
fn table(labels: usize, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.map(|row| row.into_iter().map(|cell| escape::line(cell.as_bytes()))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= labels {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    if table.is_empty() { String::new() } else { format!("\n{}\n", table.trim_fmt()) }
}

fn duration(nanoseconds: Option<u64>) -> String {
    nanoseconds.map_or("-".into(), units::duration)
}

/// The lines that say what happened, in all.
fn headlines(summary: &Summary) -> Vec<String> {
    let mut first = format!(
        "{} in {}, from {} of {}",
        units::counted(summary.calls, "OpenCL call"),
        units::duration(summary.wall_ns),
        units::counted(summary.threads as u64, "thread"),
        units::counted(summary.processes as u64, "process"),
    );
    if summary.failed > 0 {
        first += &format!("; {} failed", units::count(summary.failed));
    }
    let mut lines = vec![first];
    lines.extend(summary.unfinished.iter().take(MAX_UNFINISHED).map(|call| {
        let function = escape::line(call.function.as_bytes());
        format!("{}: {function} (call {}, thread {})", call.outcome, call.id, call.tid)
    }));
    if summary.unfinished.len() > MAX_UNFINISHED {
        lines.push("more calls had not returned; `cltrace dump` shows them all".into());
    }
    lines
}

pub fn full(summary: &Summary) -> String {
    let mut text = headlines(summary).join("\n") + "\n";
    if !summary.losses.is_empty() {
        text += "the trace is incomplete, so these figures may be too low\n";
    }
    let functions = summary.functions.iter().map(|row| {
        vec![
            row.function.clone(),
            units::count(row.count),
            if row.failed == 0 { String::new() } else { units::count(row.failed) },
            units::duration(row.time.total_ns),
            units::percent(row.share),
            duration(row.time.median_ns),
            duration(row.time.p99_ns),
            duration(row.time.max_ns),
        ]
    });
    text + &table(
        1,
        &["function", "count", "failed", "total", "share", "median", "p99", "max"],
        functions,
    )
}

/// A few lines.
pub fn brief(summary: &Summary) -> Vec<String> {
    let largest = summary
        .functions
        .iter()
        .take(3)
        .map(|row| format!("{} {}", row.function, units::duration(row.time.total_ns)));
    let mut lines = headlines(summary);
    lines.push(format!("most time in calls: {}", largest.collect::<Vec<_>>().join(", ")));
    lines
}
