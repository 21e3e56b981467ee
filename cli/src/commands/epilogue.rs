//! What `run` and `debug` say once the application has ended.

use crate::analysis::check::{Checker, Choice};
use crate::analysis::summary::Summary;
use crate::launch::application::Recording;
use crate::launch::program;
use crate::model::{Event, Trace};
use crate::output::{self, Progress, escape, findings, say};
use crate::replay::capture::{Capture, Gatherer};
use crate::units;
use anyhow::Result;
use collector::format::capture::Side;
use collector::selector::Selector;
use collector::{cluster, options};

/// So many kernels are named where one was asked for in vain.
const FEW: usize = 10;

fn captures(wanted: &[Selector], found: &[Capture], summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    for capture in found {
        lines.push(match (capture.lack(Side::Before), capture.lack(Side::After)) {
            (Some(lack), _) => {
                format!("warning: the inputs of {} were not captured: {lack}", capture.title())
            }
            (_, Some(lack)) => format!("captured {} without its outputs: {lack}", capture.title()),
            _ => format!(
                "captured {}, with {} of memory",
                capture.title(),
                units::bytes(capture.bytes())
            ),
        });
        lines.extend(
            capture.omissions().iter().map(|omission| format!("warning: not captured: {omission}")),
        );
    }
    for selector in wanted
        .iter()
        .filter(|it| !found.iter().any(|found| it.picks(&found.launch.name, found.launch.ordinal)))
    {
        let kernels = summary
            .kernels
            .iter()
            .take(FEW)
            .map(|row| format!("{} ({})", row.kernel, units::counted(row.count, "launch")));
        let kernels = kernels.reduce(|all, one| format!("{all}, {one}")).unwrap_or("none".into());
        lines.push(format!(
            "warning: no launch matched --capture {selector}; the kernels were: {kernels}"
        ));
    }
    lines
}

pub fn report(recording: &Recording) -> Result<()> {
    let Recording { path, shown, settings, .. } = recording;
    let progress = Progress::new();
    let trace = Trace::open(std::slice::from_ref(path), &[], &progress)?;
    let (mut checker, mut gatherer) =
        (Checker::new(&trace, Choice::errors()), Gatherer::new(&|_| None));
    let summary = Summary::sharing_the_pass(&trace, &progress, |event| {
        checker.add(event);
        if let Event::Capture(part) = event {
            // Nothing is stored, so nothing can fail.
            let _ = gatherer.add_part(part);
        }
    })?;
    let errors = findings::errors(&checker.finish(summary.losses.clone()));
    drop(progress);

    output::warn_of(&summary.losses);
    match summary.calls {
        0 if summary.losses.is_empty() => say(&format!(
            "no OpenCL call was recorded: {}",
            program::explain_silence(recording.program.as_deref())
        )),
        // All ranks write to one terminal.
        _ if cluster::rank().is_some() => say(&output::summary::headlines(&summary)[0]),
        _ => output::summary::headlines(&summary)
            .iter()
            .chain(&summary.caveats)
            .for_each(|line| say(line)),
    }
    errors.iter().for_each(|line| say(line));
    if !errors.is_empty() {
        let name = escape::command_line(&[shown.as_os_str().as_encoded_bytes()]);
        say(&format!("`cltrace check {name}` says more"));
    }
    let wanted =
        settings.get(&options::CAPTURE).and_then(|list| Selector::list(list.to_str()?).ok());
    captures(&wanted.unwrap_or_default(), &gatherer.captures, &summary)
        .iter()
        .for_each(|line| say(line));
    say(&format!("trace: {} ({})", shown.display(), units::bytes(path.metadata()?.len())));
    Ok(())
}
