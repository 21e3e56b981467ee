//! The text of `diff`.

use super::escape;
use super::table::{or_dash, table};
use crate::analysis::comparison::{Comparison, Group, Measure, Row, Verdict};
use crate::units;

fn cells(row: &Row) -> Vec<String> {
    let time =
        |side: Option<Measure>| or_dash(side.and_then(|side| side.total_ns), units::duration);
    let [old, new] = [row.old, row.new].map(|side| units::count(side.map_or(0, |side| side.count)));
    let signed = |change: i64| {
        format!("{}{}", if change < 0 { '-' } else { '+' }, units::duration(change.unsigned_abs()))
    };
    let verdict = match row.verdict {
        _ if row.regression => "REGRESSION",
        _ if row.inconclusive => "inconclusive",
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::Noise => "within noise",
        Verdict::Added => "added",
        Verdict::Removed => "removed",
        Verdict::Untimed => "not timed",
    };
    vec![
        collector::kernel_name::short(&row.name).into(),
        if old == new { old } else { format!("{old} -> {new}") },
        time(row.old),
        time(row.new),
        or_dash(row.change_ns, signed),
        or_dash(row.change_percent, |percent| format!("{percent:+.1}%")),
        units::duration(row.noise_ns),
        verdict.into(),
    ]
}

/// `limit` is that of `--fail-over`.
pub fn full(comparison: &Comparison, limit: Option<f64>) -> String {
    let groups = [
        (Group::Total, "total"),
        (Group::Kernel, "kernel"),
        (Group::Transfer, "transfer"),
        (Group::Function, "function"),
    ];
    let tables = groups.map(|(group, title)| {
        let rows = comparison.rows.iter().filter(|row| row.group == group);
        table(1, &format!("{title}|count|old|new|change||noise|"), rows.map(cells))
    });
    let mut lines: Vec<_> = comparison
        .caveats
        .iter()
        .map(|it| format!("note: {}\n", escape::line(it.as_bytes())))
        .collect();
    lines.extend(limit.map(|limit| {
        format!(
            "{} of more than {limit}%\n",
            units::counted(comparison.regressions as u64, "regression")
        )
    }));
    lines.extend(comparison.runs_needed.map(|runs| {
        let rows = units::counted(comparison.rows.iter().filter(|row| row.inconclusive).count() as u64, "row");
        format!("inconclusive: in {rows} the noise is larger than that; about {runs} runs a side would do, given to --old and --new\n")
    }));
    tables.concat().trim_start().to_owned()
        + if lines.is_empty() { "" } else { "\n" }
        + &lines.concat()
}
