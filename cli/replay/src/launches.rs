//! Finds the launches that a user names in a trace: those that `--capture` stored, or any of a whole run.

use crate::capture::{Capture, Gatherer};
use crate::extract::Extractor;
use crate::whole;
use anyhow::{Context, Result, ensure};
use collector::format::capture::Launch;
use collector::kernel_name;
use collector::selector::Selector;
use model::Trace;
use std::collections::BTreeMap;
use std::path::Path;
use terminal::{Progress, units};

/// So many are named where one was asked for in vain.
const FEW: usize = 20;

pub fn is_whole(trace: &Trace) -> bool {
    trace.processes.iter().any(|process| process.recording.contents.is_some())
}

fn of_whole_run(
    path: &Path,
    trace: &Trace,
    wanted: &Selector,
    scratch: &Path,
    progress: &Progress,
) -> Result<Vec<Capture>> {
    let (mut found, mut counts) = (Vec::new(), BTreeMap::new());
    for script in &whole::scripts(path, trace, progress)? {
        let is_wanted = |it: &crate::script::Launch| wanted.picks(&it.name, it.ordinal);
        let mut extractor = Extractor::new(trace, script);
        for _ in script.launches().filter(|it| is_wanted(it)) {
            found.extend(extractor.next(scratch, is_wanted)?);
        }
        counts.extend(
            script.launches().map(|it| (kernel_name::short(&it.name).into_owned(), it.ordinal)),
        );
    }
    let kernels = counts
        .iter()
        .take(FEW)
        .map(|(name, &count)| format!("{name} ({})", units::counted(count, "launch")));
    ensure!(
        !found.is_empty(),
        "{path:?} has no such launch; it has {}",
        kernels.collect::<Vec<_>>().join(", ")
    );
    Ok(found)
}

/// Their memory goes to files under `scratch`.
pub fn find(
    path: &Path,
    trace: &Trace,
    wanted: Option<&Selector>,
    scratch: &Path,
    progress: &Progress,
) -> Result<Vec<Capture>> {
    if is_whole(trace) {
        let wanted = wanted.with_context(|| {
            format!("{path:?} holds a whole run: give --all, or --launch KERNEL[:N]")
        })?;
        return of_whole_run(path, trace, wanted, scratch, progress);
    }
    let is_wanted =
        |launch: &Launch| wanted.is_none_or(|it| it.matches(&launch.name, launch.ordinal));
    let store = |launch: &Launch| is_wanted(launch).then_some(scratch);
    let mut gatherer = Gatherer::new(&store);
    terminal::warn_of(&trace.walk(progress, |item| gatherer.add(item))?);
    let (found, others): (Vec<_>, Vec<_>) =
        gatherer.captures.into_iter().partition(|it| is_wanted(&it.launch));
    let name =
        |it: &Capture| format!("{}:{}", kernel_name::short(&it.launch.name), it.launch.ordinal);
    let others: Vec<_> = others.iter().take(FEW).map(name).collect();
    ensure!(
        !found.is_empty() || others.is_empty(),
        "{path:?} has no such launch; it has {}",
        others.join(", ")
    );
    ensure!(
        !found.is_empty(),
        "{path:?} has no captured launch; record one with `cltrace run --capture KERNEL[:N]`, or all with --capture-all"
    );
    Ok(found)
}
