//! Formats the text output of `explain`, which fits on one screen.

use crate::place::SourceFiles;
use analysis::explanation::{Explanation, PathEntry, Phase, TimeCategory, profile_hint};
use model::Trace;
use terminal::table::{cut, or_dash, table};
use terminal::{escape, units};

const MOST_PROCESSES: usize = 4;
const MOST_PHASES: usize = 7;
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

/// A row's name, with its program or size if another row has the same name and line.
fn title(row: &PathEntry, all: &[PathEntry]) -> String {
    let twins = || all.iter().filter(|it| it.what == row.what && it.place == row.place);
    let program = row
        .program
        .filter(|_| twins().any(|it| it.program != row.program))
        .map(|it| format!(" of {it}"));
    let size =
        row.size.filter(|_| twins().count() > 1).map(|it| format!(", size {}", units::count(it)));
    [Some(row.what.clone()), program, size].into_iter().flatten().collect()
}

/// The rows' total time without the tracer's: in the whole run, and in the loop.
fn sums<'a>(rows: impl Iterator<Item = &'a PathEntry>) -> [u64; 2] {
    let untraced = rows.filter(|row| row.kind != TimeCategory::Tracer);
    untraced.fold([0; 2], |sums, row| [sums[0] + row.total_ns, sums[1] + row.steady_ns])
}

fn path(it: &Explanation) -> String {
    // Shares are relative to the untraced run, so the tracer has none.
    let [whole, looped] = sums(it.critical_path.iter());
    let cells = |what: String, place: &str, time: u64, [total, steady]: [u64; 2]| {
        let share = |part: u64, of: u64| or_dash((part > 0).then_some(part), |it| percent(it, of));
        [what, place.into(), units::duration(time), share(total, whole)]
            .into_iter()
            .chain((looped > 0).then(|| share(steady, looped)))
            .collect::<Vec<_>>()
    };
    // The largest parts of the loop are shown even if start-up takes far longer.
    let weight = |row: &&PathEntry| {
        (row.total_ns as f64 / whole.max(1) as f64)
            .max(row.steady_ns as f64 / looped.max(1) as f64 / 2.0)
    };
    let mut rows: Vec<_> = it.critical_path.iter().collect();
    rows.sort_by(|one, other| weight(other).total_cmp(&weight(one)));
    let rest = rows.split_off(rows.len().min(MOST_PARTS));
    rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns));
    let shown = rows.into_iter().map(|row| {
        cells(title(row, &it.critical_path), &row.place, row.total_ns, sums([row].into_iter()))
    });
    let rest = (!rest.is_empty()).then(|| {
        let (what, time) = (
            units::counted(rest.len() as u64, "smaller part"),
            rest.iter().map(|row| row.total_ns).sum(),
        );
        cells(what, "", time, sums(rest.into_iter()))
    });
    table(
        2,
        &format!("critical path|at|time|share{}", if looped > 0 { "|of the loop" } else { "" }),
        shown.chain(rest),
    )
}

fn changes(it: &Explanation, trace: &Trace) -> Vec<String> {
    let (mut lines, mut sources) = (Vec::new(), SourceFiles::of(trace));
    for (number, change) in (1..).zip(it.changes.iter().take(MOST_CHANGES)) {
        let saving = change.saving_in_words(it.untraced_ns);
        lines.push(format!("{number}. saves {saving}: {}", change.description));
        let quoted = change.site.as_ref().and_then(|site| sources.line(site.location().frame()));
        lines.push(format!(
            "   at {}{}",
            change.place,
            quoted.map_or(String::new(), |line| format!(": {}", cut(&line, 80)))
        ));
        lines.extend((change.other_places > 0).then(|| {
            format!("   and at {}", units::counted(change.other_places as u64, "other place"))
        }));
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
    head.extend(it.processes.iter().take(MOST_PROCESSES).map(|it| format!("  {}", it.verdict)));
    let more = it.processes.len().checked_sub(MOST_PROCESSES).filter(|&more| more > 0);
    head.extend(more.map(|more| format!("  and {more} more, which --json lists")));
    head.extend(it.window.iter().map(|window| format!("This is {window}.")));
    head.extend((it.errors > 0).then(|| {
        format!("`cltrace check` finds {} in it.", units::counted(it.errors as u64, "error"))
    }));

    // Work that is on the path for a good part of its time is still worth tuning.
    let is_mostly_off = |row: &&PathEntry| {
        let on = it.critical_path.iter().filter(|on| on.what == row.what && on.place == row.place);
        on.map(|on| on.total_ns).sum::<u64>() < row.total_ns / 4
    };
    let off = it.off_the_path.iter().take_while(|row| row.total_ns >= (it.wall_ns / 100).max(1));
    let off = off.filter(is_mostly_off).take(MOST_CHANGES);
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
    // Advice of `check` may have taken the place of the change that names the profiler.
    if [it.bound_by, it.steady_bound_by].contains(&Some(TimeCategory::Kernel)) {
        let kernel = it.critical_path.iter().find(|row| row.kind == TimeCategory::Kernel);
        let hint = kernel.and_then(|row| {
            Some(profile_hint(&collector::kernel_name::short(row.name.as_deref()?)))
        });
        tail.extend(hint.filter(|_| !tail.iter().any(|line| line.contains("cltrace profile"))));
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
