//! What `run`, `sanitize` and `debug` say once the application has ended.

use crate::embed;
use crate::launch::after_run::{self, Conclusion, Job, SummaryRequest};
use crate::launch::application::Recording;
use crate::launch::output::Output;
use crate::launch::program;
use analysis::check::finding::Severity;
use analysis::check::{Checker, RuleSelection};
use analysis::summary::Summary;
use analysis::window::Window;
use anyhow::Result;
use collector::format::capture::Side;
use collector::selector::Selector;
use collector::{cluster, options};
use model::{Trace, TraceItem};
use output::export::destination::Destination;
use output::{findings, sanitized};
use replay::read::{self, CapturedLaunch, Gatherer};
use std::path::Path;
use terminal::{Progress, escape, say, units};

/// The most captured launches that are listed, and the most kernels in a message that none matched.
const MAX_LISTED: usize = 10;

fn capture_messages(
    trace: &Path,
    wanted: &[Selector],
    found: &[CapturedLaunch],
    summary: &Summary,
) -> Vec<String> {
    let mut lines = Vec::new();
    for launch in found.iter().take(MAX_LISTED) {
        let Ok(capture) = launch.slice(trace) else { continue };
        let title = capture.title();
        lines.push(match (capture.lack(Side::Before), capture.lack(Side::After)) {
            (Some(lack), _) => format!("warning: the inputs of {title} were not captured: {lack}"),
            (_, Some(lack)) => format!("captured {title} without its outputs: {lack}"),
            _ => format!("captured {title}, with {} of memory", units::bytes(launch.bytes())),
        });
        for omission in &capture.circumstances.omissions {
            lines.push(format!("warning: not captured: {omission}"));
        }
    }
    if found.len() > MAX_LISTED {
        lines.push(format!("and {} more launches", found.len() - MAX_LISTED));
    }
    for selector in wanted.iter().filter(|it| {
        !found.iter().any(|found| it.picks(&found.description.name, found.description.ordinal))
    }) {
        let kernels = summary
            .kernels
            .iter()
            .take(MAX_LISTED)
            .map(|row| format!("{} ({})", row.kernel, units::counted(row.count, "launch")));
        let kernels = kernels.reduce(|all, one| format!("{all}, {one}")).unwrap_or("none".into());
        lines.push(format!(
            "warning: no launch matched --capture {selector}; the kernels were: {kernels}"
        ));
    }
    lines
}

/// Prints the closing summary. A worker makes it, so a failure there is only a warning. The caller
/// prints the conclusion's last line.
pub fn report(recording: &Recording) -> Option<Conclusion> {
    let Recording { output: Output { path, shown, .. }, program, settings, is_damaged, .. } =
        recording;
    if *is_damaged && !options::output::is_trace(path) {
        return None;
    }
    let request = SummaryRequest {
        path: path.into(),
        shown: shown.into(),
        program: program.clone().map(Into::into),
        capture: settings.get(&options::CAPTURE).map(Into::into),
        is_damaged: *is_damaged,
    };
    let conclusion = after_run::run(&Job::Summarise(request))
        .inspect_err(|error| say(&format!("warning: there is no closing summary: {error:#}")));
    if let Ok(file) = path.metadata() {
        say(&format!("trace: {} ({})", shown.display(), units::bytes(file.len())));
    }
    conclusion.ok()
}

/// Does a job, in the worker's process.
pub fn work(job: Job) -> Result<Conclusion> {
    match job {
        Job::FoldSpools(path) => _ = collector::read::recover(path.as_ref())?,
        Job::Embed(path) => embed::source_lines(path.as_ref())?,
        Job::Summarise(request) => return summarise(request),
        Job::Report { trace, page } => write_report(trace.as_ref(), page.as_ref())?,
    }
    Ok(Conclusion::default())
}

fn write_report(path: &Path, page: &Path) -> Result<()> {
    let (paths, progress) = ([path.into()], Progress::new());
    let (trace, window) = (Trace::open(&paths, &[], &progress)?, Window::default());
    Destination::fill(page, |to| {
        output::report::write(&trace, &window, &paths, &progress, to.writer()?)
    })?;
    Ok(())
}

fn summarise(request: SummaryRequest) -> Result<Conclusion> {
    let SummaryRequest { path, shown, program, capture, is_damaged } = request;
    let progress = Progress::new();
    let mut trace = Trace::open(&[path.clone().into()], &[], &progress)?;
    // If the disk is full, the failures are not stored but are still reported below.
    let _ = embed::driver_failures(path.as_ref(), &mut trace);
    let (mut checker, mut gatherer) =
        (Checker::new(&trace, RuleSelection::for_run(), &Window::default()), Gatherer::default());
    let summary = Summary::sharing_the_pass(&trace, &Window::default(), &progress, |event| {
        checker.add(event);
        if let TraceItem::Capture(part) = event {
            gatherer.add_part(part);
        }
    })?;
    let report = checker.finish(summary.losses.clone());
    let errors = findings::headlines(&report);
    let conclusion = Conclusion {
        has_errors: report.with(Severity::Error).next().is_some(),
        last_line: report.sanitized.as_ref().map(sanitized::coverage),
    };
    drop(progress);

    terminal::warn_of(&summary.losses);
    match summary.calls {
        0 if summary.losses.is_empty() && !is_damaged => say(&format!(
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
    output::overrides::lines(&trace).iter().for_each(|line| say(line));
    errors.iter().for_each(|line| say(line));
    let name = escape::command_line(&[shown.as_encoded_bytes()]);
    let faults = || report.findings.iter().filter_map(|it| it.diagnostic.in_kernel.as_deref());
    if !errors.is_empty() || faults().next().is_some() {
        say(&format!("`cltrace check {name}` says more"));
    }
    if read::is_whole(&trace) {
        say(&format!(
            "`cltrace replay {name} --all` runs it again; see also `bisect` and `reproduce`"
        ));
    }
    let wanted = capture.and_then(|list| Selector::list(list.to_str()?).ok());
    if !read::is_whole(&trace) {
        capture_messages(shown.as_ref(), &wanted.unwrap_or_default(), &gatherer.finish(), &summary)
            .iter()
            .for_each(|line| say(line));
    }
    let first = faults().find(|it| it.is_captured).or(faults().next());
    first.map(|it| sanitized::next_step(it, &name)).iter().for_each(|line| say(line));
    Ok(conclusion)
}
