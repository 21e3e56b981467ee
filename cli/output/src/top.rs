//! Formats one screen of `top`.

use crate::listing;
use analysis::activity::{Activity, ActivityTotals};
use collector::read::ProcessStatus;
use model::Live;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;
use terminal::table::table;
use terminal::{escape, units};

/// The rows that are busiest now, and then those that have been.
fn busiest(
    all: &BTreeMap<Arc<str>, ActivityTotals>,
    most: usize,
) -> impl Iterator<Item = (&Arc<str>, &ActivityTotals)> {
    let mut rows: Vec<_> = all.iter().collect();
    rows.sort_by_key(|(_, it)| std::cmp::Reverse((it.recent.time, it.recent.count, it.total.time)));
    rows.into_iter().take(most)
}

/// `seconds` is the time since the last screen, if there was one. `looked` is when the trace was read.
/// The result fits into about `rows` lines.
pub fn screen(
    activity: &Activity,
    live: &Live,
    seconds: Option<f64>,
    looked: Instant,
    rows: usize,
) -> String {
    let rate = |amount: u64, show: fn(u64) -> String| {
        seconds.map_or("-".into(), |seconds| show((amount as f64 / seconds).round() as u64))
    };
    let mark = |tally: &ActivityTotals| String::from(if tally.is_estimated { "~" } else { "" });
    let busy = |tally: &ActivityTotals| {
        seconds.map_or("-".into(), |seconds| {
            mark(tally) + &units::percent(tally.recent.time as f64 / 1e9 / seconds)
        })
    };
    let processes = &live.trace.processes;
    let running = processes
        .iter()
        .filter(|process| process.recording.status == ProcessStatus::Running)
        .count();
    let program = processes
        .first()
        .map_or("no call yet".into(), |it| listing::command_line(&it.recording.process.argv));
    let mut text = format!(
        "{running} of {} running: {program}\n",
        units::counted(processes.len() as u64, "process")
    );
    text += &format!(
        "calls: {} a second, {} in all, {} failed\n",
        rate(activity.calls.recent.count, units::count),
        units::count(activity.calls.total.count),
        units::count(activity.failed)
    );
    text += &format!(
        "device memory: {}, at most {}\n",
        units::bytes(activity.memory()),
        units::bytes(activity.peak_memory)
    );
    let caveats =
        live.trace.caveats().into_iter().chain(live.trace.losses.iter().map(ToString::to_string));
    text.extend(
        caveats.take(2).map(|caveat| format!("note: {}\n", escape::line(caveat.as_bytes()))),
    );

    let in_flight = live.open_calls().take(rows / 4).map(|(call, _)| {
        vec![
            call.function().into(),
            call.site().to_string(),
            call.tid.to_string(),
            units::duration(
                call.process.age_of(call.start).saturating_sub(looked.elapsed().as_nanos() as u64),
            ),
        ]
    });
    let in_flight = table(2, "in flight|at|thread|for", in_flight);
    let transfers = busiest(&activity.transfers, rows / 6).map(|(name, it)| {
        vec![
            name.to_string(),
            busy(it),
            rate(it.recent.count, units::count),
            rate(it.recent.bytes, units::bytes),
            units::bytes(it.total.bytes),
        ]
    });
    let rest = table(1, "transfer|busy|a second|bytes a second|in all", transfers) + &in_flight;
    let room = rows.saturating_sub(text.lines().count() + rest.lines().count() + 2).max(1);
    let kernels = busiest(&activity.kernels, room).map(|(name, it)| {
        vec![
            collector::kernel_name::short(name).into(),
            busy(it),
            rate(it.recent.count, units::count),
            units::count(it.total.count),
            mark(it) + &units::duration(it.total.time),
        ]
    });
    text + &table(1, "kernel|busy|a second|launches|in all", kernels) + &rest
}
