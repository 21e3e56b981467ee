//! What `run` and `debug` say once the application has ended.

use crate::embed;
use crate::launch::after_run::{self, Job, Subject};
use crate::launch::application::Recording;
use crate::launch::output::Output;
use crate::launch::program;
use analysis::check::{Checker, RuleSelection};
use analysis::summary::Summary;
use analysis::window::Window;
use anyhow::Result;
use collector::format::capture::Side;
use collector::selector::Selector;
use collector::{cluster, options};
use model::{Trace, TraceItem};
use output::findings;
use replay::read::{self, CapturedLaunch, Gatherer};
use std::path::Path;
use terminal::{Progress, escape, say, units};

/// The most captured launches that are listed, and the most kernels in a message that none matched.
const FEW: usize = 10;

fn captures(
    trace: &Path,
    wanted: &[Selector],
    found: &[CapturedLaunch],
    summary: &Summary,
) -> Vec<String> {
    let mut lines = Vec::new();
    for launch in found.iter().take(FEW) {
        let Ok(capture) = launch.slice(trace) else { continue };
        lines.push(match (capture.lack(Side::Before), capture.lack(Side::After)) {
            (Some(lack), _) => {
                format!("warning: the inputs of {} were not captured: {lack}", capture.title())
            }
            (_, Some(lack)) => format!("captured {} without its outputs: {lack}", capture.title()),
            _ => format!(
                "captured {}, with {} of memory",
                capture.title(),
                units::bytes(launch.bytes())
            ),
        });
        lines.extend(
            capture
                .circumstances
                .omissions
                .iter()
                .map(|omission| format!("warning: not captured: {omission}")),
        );
    }
    lines.extend((found.len() > FEW).then(|| format!("and {} more launches", found.len() - FEW)));
    for selector in wanted.iter().filter(|it| {
        !found.iter().any(|found| it.picks(&found.description.name, found.description.ordinal))
    }) {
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

/// Whatever happens to the summary, this returns.
pub fn report(recording: &Recording) {
    let Recording { output: Output { path, shown, .. }, program, settings, is_spoilt } = recording;
    if *is_spoilt && !options::output::is_trace(path) {
        return;
    }
    let subject = Subject {
        path: path.into(),
        shown: shown.into(),
        program: program.clone().map(Into::into),
        capture: settings.get(&options::CAPTURE).map(Into::into),
        is_spoilt: *is_spoilt,
    };
    if let Err(error) = after_run::run(&Job::Summarise(subject)) {
        say(&format!("warning: there is no closing summary: {error:#}"));
    }
    if let Ok(file) = path.metadata() {
        say(&format!("trace: {} ({})", shown.display(), units::bytes(file.len())));
    }
}

/// In the worker's process.
pub fn work(job: Job) -> Result<()> {
    match job {
        Job::FoldSpools(path) => Ok(collector::read::recover(path.as_ref()).map(drop)?),
        Job::Embed(path) => embed::source_lines(path.as_ref()),
        Job::Summarise(subject) => summarise(subject),
    }
}

fn summarise(Subject { path, shown, program, capture, is_spoilt }: Subject) -> Result<()> {
    let progress = Progress::new();
    let mut trace = Trace::open(&[path.clone().into()], &[], &progress)?;
    // On a full disk they are still told here.
    let _ = embed::driver_failures(path.as_ref(), &mut trace);
    let (mut checker, mut gatherer) =
        (Checker::new(&trace, RuleSelection::for_run(), &Window::default()), Gatherer::default());
    let summary = Summary::sharing_the_pass(&trace, &Window::default(), &progress, |event| {
        checker.add(event);
        if let TraceItem::Capture(part) = event {
            gatherer.add_part(part);
        }
    })?;
    let errors = findings::headlines(&checker.finish(summary.losses.clone()));
    drop(progress);

    terminal::warn_of(&summary.losses);
    match summary.calls {
        0 if summary.losses.is_empty() && !is_spoilt => say(&format!(
            "no OpenCL call was recorded: {}",
            program::explain_silence(program.as_ref().map(AsRef::as_ref))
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
        let name = escape::command_line(&[shown.as_encoded_bytes()]);
        say(&format!("`cltrace check {name}` says more"));
    }
    if read::is_whole(&trace) {
        let name = escape::command_line(&[shown.as_encoded_bytes()]);
        say(&format!(
            "`cltrace replay {name} --all` runs it again; see also `bisect` and `reproduce`"
        ));
        return Ok(());
    }
    let wanted = capture.and_then(|list| Selector::list(list.to_str()?).ok());
    captures(shown.as_ref(), &wanted.unwrap_or_default(), &gatherer.finish(), &summary)
        .iter()
        .for_each(|line| say(line));
    Ok(())
}
