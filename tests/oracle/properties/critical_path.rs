//! The commands on `explain`'s critical path are those on the true one.

use crate::order::{Link, Moment, Stage as At, causes, moments, slot};
use crate::schedule::{Schedule, TIE, covered};
use crate::script::Script;
use crate::stage::{Stage, rows, site_of};
use crate::support::number;
use anyhow::{Result, ensure};
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

/// All true critical paths. There are several where a moment has two causes at once.
struct Paths {
    /// The commands on any of them.
    commands: HashSet<usize>,
    /// Each link of theirs: its span, and the command if the link is that command's running.
    links: Vec<([u64; 2], Option<usize>)>,
    /// The latest time at which one passes along something that no trace shows, such as a semaphore.
    /// Before that, cltrace can only guess.
    horizon: u64,
}

/// `is_guessed` if `explain` says that it had to guess where one thread waited for another.
fn true_paths(script: &Script, schedule: &Schedule, is_guessed: bool) -> Paths {
    let time = |moment| schedule.time(moment).unwrap();
    let mut all: Vec<_> = (0..script.steps.len()).flat_map(|it| moments(script, it)).collect();
    all.sort_by_key(|&it| time(it));
    let between = |from, until| {
        let later = all[all.partition_point(|&it| time(it) < from)..].iter().copied();
        later.take_while(move |&it| time(it) <= until)
    };
    let is_in_trace = |it: &Moment| script.steps[it.0].calls_opencl();
    let end = all.iter().copied().rfind(is_in_trace).map_or(0, time);
    let mut open: Vec<_> = between(end.saturating_sub(TIE), end).filter(is_in_trace).collect();
    let mut paths = Paths { commands: HashSet::new(), links: Vec::new(), horizon: 0 };
    let mut seen = HashSet::new();
    while let Some(moment) = open.pop() {
        if !seen.insert(slot(moment)) {
            continue;
        }
        let (index, at) = moment;
        let command = (at == At::End).then_some(index);
        paths.commands.extend(command);
        let mut causes = causes(script, moment);
        let last = causes.iter().map(|&(cause, _)| time(cause)).max();
        let mut is_hidden = last.is_none();
        let mut meanwhile = between(last.unwrap_or(0), time(moment));
        match at {
            // A device that runs one command at a time would have given the same trace.
            At::Start => {
                causes.extend(meanwhile.filter(|it| it.1 == At::End).map(|it| (it, Link::Direct)))
            }
            // So would a lock that another thread held during this one's pause.
            At::Begin if is_guessed => {
                is_hidden |=
                    meanwhile.any(|it| script.steps[it.0].actor != script.steps[index].actor);
            }
            _ => {}
        }
        for (cause, link) in causes.into_iter().filter(|&(it, _)| Some(time(it) + TIE) >= last) {
            is_hidden |= !matches!(link, Link::Direct | Link::BlockingWrite);
            paths.links.push(([time(cause), time(moment)], command));
            open.push(cause);
        }
        paths.horizon = paths.horizon.max(if is_hidden { time(moment) } else { 0 });
    }
    paths
}

/// For each site, the least and the most time that its commands can have on the path.
fn bounds(script: &Script, schedule: &Schedule, is_guessed: bool) -> BTreeMap<usize, [u64; 2]> {
    let (paths, mut bounds) = (true_paths(script, schedule, is_guessed), BTreeMap::new());
    for (index, step) in script.steps.iter().enumerate() {
        let Some(span @ [start, end]) = schedule.span(index) else { continue };
        let [least, most] = bounds.entry(step.site).or_insert([0, 0]);
        let is_critical = paths.commands.contains(&index);
        *most += if is_critical {
            end - start
        } else {
            end.min(paths.horizon + TIE).saturating_sub(start)
        };
        if is_critical && start > paths.horizon {
            let others = paths.links.iter().filter(|it| it.1 != Some(index)).map(|it| it.0);
            *least += (end - start - covered(others, span)).saturating_sub(TIE);
        }
    }
    bounds
}

pub fn is_the_true_one(script: &Script) -> Result<usize> {
    let (stage, traced) = Stage::on_mock(script)?;
    let (_, explained) = stage.read(&["explain"])?;
    let is_guessed =
        explained["caveats"].to_string().contains("a guess that the path passes between");
    // The tracer's own time can tip the balance between two paths. Then either is right.
    let untraced = stage.logged(script, stage.untraced())?;
    let [traced, untraced] = [traced, untraced].map(|it| bounds(script, &it, is_guessed));

    let is_command =
        |row: &&Value| ["kernel", "transfer", "command"].iter().any(|it| row["kind"] == *it);
    let mut facts = 0;
    for ((site, one), other) in traced.into_iter().zip(untraced.into_values()) {
        let (least, most) = (one[0].min(other[0]), one[1].max(other[1]));
        let at_site =
            rows(&explained["critical_path"]).filter(|row| site_of(&row["location"]) == Some(site));
        let time: u64 = at_site.filter(is_command).map(|row| number(&row["total_ns"])).sum();
        ensure!(
            (least..=most + TIE).contains(&time),
            "the commands of site {site} have {least} to {most} ns on the path, but `explain` says {time}"
        );
        facts += usize::from(least > 0);
    }
    Ok(facts)
}
