//! `summary`, `explain` and the report agree with each other and with the truth, in any window.

use crate::order::Stage as At;
use crate::schedule::{Schedule, TIE, covered};
use crate::script::{Action, Script};
use crate::stage::{Stage, rows};
use crate::support::{Run, TRACE, page_data};
use anyhow::{Context, Result, ensure};
use serde_json::Value;

fn sum<'a>(rows: impl Iterator<Item = &'a Value>, key: &str) -> u64 {
    rows.filter_map(|row| row[key].as_u64()).sum()
}

/// The timeline has whole slices, and the page cuts them when it adds up a stretch.
fn hold_timeline(summary: &Value, page: &Value) -> Result<()> {
    let window = &summary["window"];
    if window["range"] == "round" {
        // It has several stretches, which the JSON does not list.
        return Ok(());
    }
    let bounds =
        [window["start_ns"].as_u64().unwrap_or(0), window["end_ns"].as_u64().unwrap_or(u64::MAX)];
    let cut = |start: &Value, end: &Value| {
        Some(covered([[start.as_u64()?, end.as_u64()?]].into_iter(), bounds))
    };
    let path: u64 = rows(&page[0]["path"]).filter_map(|it| cut(&it[2], &it[3])).sum();
    ensure!(summary["wall_ns"] == path, "the timeline's path has {path} of {}", summary["wall_ns"]);
    let slices = rows(&page[1]["slices"]).filter(|it| it["kind"] == "kernel");
    let drawn: u64 = slices.filter_map(|it| cut(&it["start"], &it["end"])).sum();
    let kernels = sum(rows(&summary["kernels"]), "total_ns");
    ensure!(drawn == kernels, "the kernels took {kernels}, but in the timeline {drawn}");
    Ok(())
}

/// Holds the readers against each other, and returns the summary.
fn agreed_summary(stage: &Stage, window: &[&str]) -> Result<Value> {
    let (_, summary) = stage.read(&[&["summary"], window].concat())?;
    let (_, explained) = stage.read(&[&["explain"], window].concat())?;
    let written = stage.cltrace(&["report", "-o", "page.html", TRACE]).args(window).outcome();
    ensure!(written.status() == 0, "`report` failed: {}", written.stderr());
    let page = page_data(&stage.sandbox.read("page.html"));
    let report = &page[0];

    let wall = summary["wall_ns"].as_u64().context("there is no wall time")?;
    let walls = [
        ("explain's wall time", sum([&explained].into_iter(), "wall_ns")),
        ("explain's path", sum(rows(&explained["critical_path"]), "total_ns")),
        (
            "explain's phases",
            sum(rows(&explained["phases"]).filter(|it| it["kind"] != "range"), "total_ns"),
        ),
        (
            "the report's table of the path",
            sum(rows(&report["explanation"]["critical_path"]), "total_ns"),
        ),
    ];
    for (what, time) in walls {
        ensure!(time == wall, "the wall time is {wall}, but {what} has {time}");
    }
    for key in
        ["wall_ns", "calls", "commands", "waiting", "kernels", "transfers", "functions", "ranges"]
    {
        let [own, reported] = [&summary[key], &report["summary"][key]];
        ensure!(own == reported, "`summary` has {own} as its {key}, but the report {reported}");
    }

    let commands = sum(rows(&summary["kernels"]).chain(rows(&summary["transfers"])), "total_ns");
    let lines = sum(rows(&summary["lines"]), "device_ns");
    ensure!(lines == commands, "the commands took {commands}, but by their lines {lines}");
    for kernel in rows(&summary["kernels"]) {
        let is_its = |row: &&Value| row["kind"] == "kernel" && row["name"] == kernel["kernel"];
        let all = rows(&explained["critical_path"]).chain(rows(&explained["off_the_path"]));
        let time = sum(all.filter(is_its), "total_ns");
        ensure!(Some(time) <= kernel["total_ns"].as_u64(), "`explain` has {time} of {kernel}");
    }
    hold_timeline(&summary, &page)?;
    let threads = summary["waiting"]["threads"].as_u64().unwrap_or(0).max(1);
    let parts = [
        ("the device's work", sum(rows(&summary["devices"]), "busy_ns")),
        ("a thread's waits", sum([&summary["waiting"]].into_iter(), "total_ns") / threads),
    ];
    let in_phases = rows(&explained["phases"]).filter(|it| it["kind"] == "range");
    let ranges = [
        ("the ranges", sum(rows(&summary["ranges"]), "total_ns")),
        ("explain's ranges", sum(in_phases, "total_ns")),
    ];
    // Without a window a range has its whole time, and may outlast the last call.
    for (what, time) in parts.into_iter().chain(ranges.into_iter().filter(|_| !window.is_empty())) {
        ensure!(time <= wall, "the wall time is {wall}, but {what} took {time}");
    }
    Ok(summary)
}

/// Holds the summary of a stretch of time against what the mock did in it.
fn hold_to_truth(
    script: &Script,
    schedule: &Schedule,
    summary: &Value,
    window: [u64; 2],
) -> Result<()> {
    let hold = |what: &str, time: u64, truth: u64, cuts: usize| {
        let is_near = time.abs_diff(truth) <= cuts as u64 * TIE;
        ensure!(is_near, "{what} took {truth}, but `summary` says {time}");
        Ok(())
    };
    let hold_sum = |what: &str, time: u64, is_its: &dyn Fn(Action) -> bool| {
        let steps = script.steps.iter().enumerate().filter(|(_, step)| is_its(step.action));
        let spans: Vec<_> = steps.filter_map(|(index, _)| schedule.span(index)).collect();
        let truth = spans.iter().map(|&span| covered([span].into_iter(), window)).sum();
        // A command's place is known only roughly, and its duration exactly.
        let cuts =
            |edge: u64| spans.iter().filter(move |it| it[0] < edge + TIE && edge < it[1] + TIE);
        hold(what, time, truth, window.into_iter().flat_map(cuts).count())
    };
    let names = script.steps.iter().filter_map(|step| match step.action {
        Action::Launch { kernel, .. } => Some(kernel.name()),
        _ => None,
    });
    for name in names.collect::<std::collections::BTreeSet<_>>() {
        let time = sum(rows(&summary["kernels"]).filter(|it| it["kernel"] == name), "total_ns");
        hold_sum(
            name,
            time,
            &|it| matches!(it, Action::Launch { kernel, .. } if kernel.name() == name),
        )?;
    }
    let transfers = sum(rows(&summary["transfers"]), "total_ns");
    hold_sum("the transfers", transfers, &|it| !matches!(it, Action::Launch { .. }))?;
    if summary["window"].is_null() {
        let times = |is_it: fn(Action) -> bool| {
            let steps = (0..script.steps.len()).filter(move |&it| is_it(script.steps[it].action));
            steps.filter_map(|it| schedule.time((it, At::Begin)))
        };
        let [begins, ends] = [
            times(|it| matches!(it, Action::BeginRange)),
            times(|it| matches!(it, Action::EndRange)),
        ];
        let truth = begins.zip(ends).map(|(begin, end)| end - begin).sum();
        hold("the ranges", sum(rows(&summary["ranges"]), "total_ns"), truth, 1)?;
    }
    let busy = covered((0..script.steps.len()).filter_map(|index| schedule.span(index)), window);
    hold("the device's work", sum(rows(&summary["devices"]), "busy_ns"), busy, 2)
}

pub fn agree_in_any_window(script: &Script) -> Result<usize> {
    let (stage, schedule) = Stage::on_mock(script)?;
    let mut random = fastrand::Rng::with_seed(script.to_string().len() as u64);
    let mut stretch = [(); 2].map(|()| random.u64(..=schedule.end()));
    stretch.sort_unstable();
    let [since, until] = [stretch[0], stretch[1] + 1].map(|time| format!("{time}ns"));
    let (whole, part) = ([].as_slice(), ["--since", &since, "--until", &until]);
    let mut named = Vec::new();
    for (window, bounds) in [(whole, [0, u64::MAX / 2]), (&part, stretch)] {
        let summary = agreed_summary(&stage, window).with_context(|| format!("with {window:?}"))?;
        // A crash loses the times of the last commands.
        if !script.crashes() {
            hold_to_truth(script, &schedule, &summary, bounds)
                .with_context(|| format!("with {window:?}"))?;
        }
        if window.is_empty() {
            named.extend(summary["steady"].is_object().then_some("steady"));
            named.extend(rows(&summary["ranges"]).next().map(|_| "round"));
        }
    }
    if let Some(name) = random.choice(named) {
        agreed_summary(&stage, &["--range", name])
            .with_context(|| format!("with --range {name}"))?;
    }
    Ok(1)
}
