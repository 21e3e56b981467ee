//! The text of `explain`, which fits on one screen.

use super::escape;
use super::place::Sources;
use super::table::{cut, or_dash, table};
use crate::analysis::explanation::path::Row;
use crate::analysis::explanation::{Explanation, Phase};
use crate::model::Trace;
use crate::units;

const MOST_PHASES: usize = 6;
const MOST_PARTS: usize = 9;
const MOST_CHANGES: usize = 3;

fn percent(part: u64, whole: u64) -> String {
    units::percent(part as f64 / whole.max(1) as f64)
}

fn phase(it: &Phase, wall: u64) -> Vec<String> {
    let name =
        if it.kind == "range" { format!("range {}", cut(&it.name, 40)) } else { it.name.clone() };
    let steps = [
        or_dash(it.steps, units::count),
        or_dash(it.median_step_ns, units::duration),
        or_dash(it.slowest_step_ns, units::duration),
    ];
    let totals = [name, units::duration(it.total_ns), percent(it.total_ns.min(wall), wall)];
    totals.into_iter().chain(steps).chain([or_dash(it.busy_share, units::percent)]).collect()
}

/// With what tells it from another row of the same name and line.
fn title(row: &Row, all: &[Row]) -> String {
    let twins = || all.iter().filter(|it| it.what == row.what && it.place == row.place);
    let program = row
        .program
        .filter(|_| twins().any(|it| it.program != row.program))
        .map(|it| format!(" of {it}"));
    let size =
        row.size.filter(|_| twins().count() > 1).map(|it| format!(", size {}", units::count(it)));
    [Some(row.what.clone()), program, size].into_iter().flatten().collect()
}

fn path(it: &Explanation) -> String {
    let looped = it.critical_path.iter().map(|row| row.steady_ns).sum::<u64>();
    let cells = |what: String, place: &str, [total, steady]: [u64; 2]| {
        let in_loop =
            (looped > 0).then(|| or_dash((steady > 0).then_some(steady), |it| percent(it, looped)));
        [what, place.into(), units::duration(total), percent(total, it.wall_ns)]
            .into_iter()
            .chain(in_loop)
            .collect::<Vec<_>>()
    };
    // What leads the loop is shown even where starting up takes far longer.
    let weight = |row: &&Row| {
        (row.total_ns as f64 / it.wall_ns as f64)
            .max(row.steady_ns as f64 / looped.max(1) as f64 / 2.0)
    };
    let mut rows: Vec<_> = it.critical_path.iter().collect();
    rows.sort_by(|one, other| weight(other).total_cmp(&weight(one)));
    let rest = rows.split_off(rows.len().min(MOST_PARTS));
    rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns));
    let shown = rows
        .into_iter()
        .map(|row| cells(title(row, &it.critical_path), &row.place, [row.total_ns, row.steady_ns]));
    let sums =
        rest.iter().fold([0; 2], |sums, row| [sums[0] + row.total_ns, sums[1] + row.steady_ns]);
    let rest = (!rest.is_empty())
        .then(|| cells(units::counted(rest.len() as u64, "smaller part"), "", sums));
    table(
        2,
        &format!("critical path|at|time|share{}", if looped > 0 { "|of the loop" } else { "" }),
        shown.chain(rest),
    )
}

fn changes(it: &Explanation, trace: &Trace) -> Vec<String> {
    let (mut lines, mut sources) = (Vec::new(), Sources::of(trace));
    for (number, change) in (1..).zip(it.changes.iter().take(MOST_CHANGES)) {
        let (saving, share) =
            (units::duration(change.saving_ns), percent(change.saving_ns, it.wall_ns));
        lines.push(format!("{number}. saves about {saving} ({share}): {}", change.description));
        let quoted = change.site.as_ref().and_then(|site| sources.line(site.location().frame()));
        lines.push(format!(
            "   at {}{}",
            change.place,
            quoted.map_or(String::new(), |line| format!(": {}", cut(&line, 80)))
        ));
        lines.extend(change.help.iter().map(|help| format!("   {help}")));
    }
    lines
}

pub fn full(it: &Explanation, trace: &Trace) -> String {
    let text = |lines: Vec<String>| {
        lines.iter().map(|line| escape::line(line.as_bytes()) + "\n").collect::<String>()
    };
    let mut head: Vec<_> =
        it.verdict.split_inclusive(". ").map(|sentence| sentence.trim_end().into()).collect();
    head.extend(it.window.iter().map(|window| format!("This is {window}.")));
    head.extend((it.errors > 0).then(|| {
        format!("`cltrace check` finds {} in it.", units::counted(it.errors as u64, "error"))
    }));

    let off =
        it.off_the_path.iter().filter(|row| row.total_ns >= it.wall_ns / 100).take(MOST_CHANGES);
    let off = off
        .map(|row| format!("{} of {} at {}", units::duration(row.total_ns), row.what, row.place));
    let off = off
        .reduce(|all, one| format!("{all}; {one}"))
        .map(|all| format!("off the path, so not worth tuning: {all}"));
    let mut tail: Vec<_> = off.into_iter().chain([String::new()]).collect();
    match it.predicted_ns {
        Some(predicted) => tail.push(format!(
            "with {}: about {} ({:+.1}%), or {} without the tracer",
            it.what_if.join(" and "),
            units::duration(predicted),
            100.0 * (predicted as f64 / it.wall_ns.max(1) as f64 - 1.0),
            units::duration(it.untraced_ns),
        )),
        None => tail.extend(changes(it, trace)),
    }
    tail.extend(it.caveats.iter().map(|caveat| format!("note: {caveat}")));
    let phases = it
        .phases
        .iter()
        .take(MOST_PHASES)
        .filter(|_| it.phases.len() > 1 || it.steady_bound_by.is_some());
    let phases = table(
        1,
        "phase|time|share|steps|median|slowest|device busy",
        phases.map(|one| phase(one, it.wall_ns)),
    );
    text(head) + &phases + &path(it) + &text(tail)
}
