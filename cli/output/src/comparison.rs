//! Formats the text output of `diff`.

use analysis::comparison::{
    ChangeVerdict, ComparedTotal, Comparison, GateOutcome, Measure, PeakMemory, TotalGroup,
};
use terminal::table::{or_dash, table};
use terminal::{escape, units};

fn cells(row: &ComparedTotal) -> Vec<String> {
    let time =
        |side: Option<Measure>| or_dash(side.and_then(|side| side.total_ns), units::duration);
    let [old, new] = [row.old, row.new].map(|side| units::count(side.map_or(0, |side| side.count)));
    let signed = |change: i64| {
        format!("{}{}", if change < 0 { '-' } else { '+' }, units::duration(change.unsigned_abs()))
    };
    let verdict = match row.verdict {
        _ if row.regression => "REGRESSION",
        _ if row.inconclusive => "inconclusive",
        ChangeVerdict::Slower => "slower",
        ChangeVerdict::Faster => "faster",
        ChangeVerdict::Noise => "within noise",
        ChangeVerdict::Added => "added",
        ChangeVerdict::Removed => "removed",
        ChangeVerdict::Untimed => "not timed",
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

fn memory_cells(peak: &PeakMemory) -> Vec<String> {
    let (sign, size) =
        (if peak.change_bytes < 0 { '-' } else { '+' }, peak.change_bytes.unsigned_abs());
    let verdict = match peak.change_bytes {
        _ if peak.regression => "REGRESSION",
        _ if peak.undecided => "inconclusive",
        0 => "same",
        _ if size <= peak.noise_bytes => "within noise",
        1.. => "larger",
        _ => "smaller",
    };
    vec![
        "peak memory".into(),
        units::bytes(peak.old_bytes),
        units::bytes(peak.new_bytes),
        format!("{sign}{}", units::bytes(size)),
        or_dash(peak.change_percent, |percent| format!("{percent:+.1}%")),
        units::bytes(peak.noise_bytes),
        verdict.into(),
    ]
}

/// The closing lines, which give the reason for the exit status.
fn conclusion(comparison: &Comparison, limit: f64) -> Vec<String> {
    if matches!(comparison.outcome, Some(GateOutcome::Failure | GateOutcome::Invalid)) {
        let obstacles = comparison.obstacles.iter().map(|it| format!("cannot be judged: {it}"));
        let failures = comparison.failures.iter().map(|it| format!("failed: {it}; no old run did"));
        return obstacles.chain(failures).collect();
    }
    let rows = |test: fn(&ComparedTotal) -> bool| {
        let count = comparison.rows.iter().filter(|row| test(row)).count();
        units::counted(count as u64 + u64::from(comparison.peak_memory.undecided), "row")
    };
    let advice = comparison.runs_needed.map_or(String::new(), |runs| {
        format!("; about {runs} runs a side would do, given to --old and --new")
    });
    let regressions = units::counted(comparison.regressions as u64, "regression");
    let mut lines = vec![format!("{regressions} of more than {limit}%")];
    if comparison.outcome == Some(GateOutcome::Undecided) {
        let rows = rows(|row| row.undecided);
        lines.push(format!(
            "inconclusive: in {rows} the change is larger than that, but within the noise{advice}"
        ));
    } else if comparison.inconclusive {
        let rows = rows(|row| row.inconclusive);
        lines.push(format!(
            "inconclusive: no change is larger than that, but in {rows} the noise is{advice}"
        ));
    }
    lines
}

/// `limit` is the percentage of `--fail-over`.
pub fn full(comparison: &Comparison, limit: Option<f64>) -> String {
    let groups = [
        (TotalGroup::Total, "total"),
        (TotalGroup::Kernel, "kernel"),
        (TotalGroup::Transfer, "transfer"),
        (TotalGroup::Function, "function"),
    ];
    let tables = groups.map(|(group, title)| {
        let rows = comparison.rows.iter().filter(|row| row.group == group);
        table(1, &format!("{title}|count|old|new|change||noise|"), rows.map(cells))
    });
    let memory = table(
        1,
        "memory|old|new|change||noise|",
        [memory_cells(&comparison.peak_memory)].into_iter(),
    );
    let notes = comparison.caveats.iter().map(|it| format!("note: {it}"));
    let lines = notes.chain(limit.into_iter().flat_map(|limit| conclusion(comparison, limit)));
    let lines: String = lines.map(|line| format!("{}\n", escape::line(line.as_bytes()))).collect();
    tables.concat().trim_start().to_owned()
        + &memory
        + if lines.is_empty() { "" } else { "\n" }
        + &lines
}
