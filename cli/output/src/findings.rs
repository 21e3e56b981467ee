//! Formats the text output of `check`, like a compiler's diagnostics.

use crate::place::{self, SourceFiles};
use crate::sanitized;
use analysis::check::finding::{CheckReport, Finding, Severity};
use analysis::check::rules::{died_in_call, driver_not_loaded};
use analysis::check::sanitized::KernelFault;
use anstyle::{AnsiColor, Style};
use model::{Site, Trace};
use std::collections::BTreeSet;
use std::fmt::Write;
use terminal::{escape, units};

/// The most objects of a finding, and the most errors at the end of `run`, that the text lists.
const FEW: usize = 8;

const BOLD: Style = Style::new().bold();
const MARGIN: Style = AnsiColor::Blue.on_default().bold();

fn label(severity: Severity) -> (&'static str, Style) {
    match severity {
        Severity::Error => ("error", AnsiColor::Red.on_default().bold()),
        Severity::Warning => ("warning", AnsiColor::Yellow.on_default().bold()),
        Severity::Advice => ("advice", AnsiColor::Cyan.on_default().bold()),
    }
}

fn safe(text: &str) -> String {
    escape::line(text.as_bytes())
}

fn show_site(out: &mut String, site: &Site, sources: &mut SourceFiles) {
    let frame = site.location().frame();
    let _ = writeln!(out, "   {MARGIN}-->{MARGIN:#} {}", place::frame(frame));
    if let Some((number, line)) = frame.line.zip(sources.line(frame)) {
        let _ = writeln!(out, "{MARGIN}{number:>5} |{MARGIN:#} {line}");
    }
}

fn remark(out: &mut String, kind: &str, text: &str) {
    let _ = writeln!(out, "      {MARGIN}={MARGIN:#} {BOLD}{kind}{BOLD:#}: {text}");
}

fn show_title(out: &mut String, severity: Severity, rule: &str, message: &str) {
    let (severity, style) = label(severity);
    let _ = writeln!(out, "{style}{severity}[{rule}]{style:#}{BOLD}: {}{BOLD:#}", safe(message));
}

/// The kernel's line with its callers, and then the launch.
fn show_in_kernel(out: &mut String, found: &KernelFault) {
    if let Some(place) = &found.fault.place {
        let [location, function] = [&place.location, &place.function].map(|it| safe(it));
        let _ = writeln!(out, "   {MARGIN}-->{MARGIN:#} {location} in {function}");
        let (number, line) =
            (location.rsplit(':').next().unwrap_or_default(), place.source_line.trim());
        if (1..=place::MAX_LINE).contains(&line.len()) {
            let _ = writeln!(out, "{MARGIN}{number:>5} |{MARGIN:#} {}", safe(line));
        }
        place.in_macro.iter().for_each(|it| _ = writeln!(out, "        in the macro {}", safe(it)));
        for (function, location) in &place.callers {
            let _ = writeln!(out, "        from {} in {}", safe(location), safe(function));
        }
    }
    remark(out, "in", &safe(&sanitized::launch(found)));
}

/// A fault as `sanitize` shows it while the application runs. `site` is that of the launch.
pub fn live(found: &KernelFault, site: Option<&Site>) -> String {
    let mut out = String::from("cltrace: ");
    show_title(&mut out, found.severity(), found.fault.check.name(), &found.fault.message);
    show_in_kernel(&mut out, found);
    site.iter().for_each(|site| show_site(&mut out, site, &mut SourceFiles::since(u64::MAX)));
    found.fault.remedy.iter().for_each(|help| remark(&mut out, "help", &safe(help)));
    out
}

fn show(out: &mut String, finding: &Finding, sources: &mut SourceFiles, trace_name: &str) {
    let diagnostic = &finding.diagnostic;
    show_title(out, diagnostic.severity, finding.rule.id, &finding.message());
    diagnostic.in_kernel.iter().for_each(|found| show_in_kernel(out, found));
    show_site(out, &finding.site, sources);
    for caller in place::callers(finding.site.location()) {
        let _ = writeln!(out, "        from {caller}");
    }
    let times = (finding.count > 1 && finding.items.is_empty())
        .then(|| format!("{} times", units::count(finding.count)));
    match (times, finding.saving.map(|it| units::estimate(it, finding.saving_range))) {
        (Some(times), Some(saving)) => remark(out, "cost", &format!("{saving}, over {times}")),
        (None, Some(saving)) => remark(out, "cost", &saving),
        (Some(times), None) => remark(out, "seen", &times),
        (None, None) => {}
    }
    if finding.items.len() > 1 {
        let named = finding.items.iter().take(FEW).map(|item| match item.bytes {
            Some(bytes) => format!("{} ({})", safe(&item.object), units::bytes(bytes)),
            None => safe(&item.object),
        });
        let more = (finding.items.len() > FEW).then(|| "and more, which --json lists".into());
        remark(out, "note", &named.chain(more).collect::<Vec<_>>().join(", "));
    }
    for line in finding.log.iter().flat_map(|log| log.lines()) {
        let _ = writeln!(out, "      {MARGIN}|{MARGIN:#} {}", safe(line));
    }
    for note in &diagnostic.notes {
        remark(out, "note", &safe(&note.text));
        note.site.iter().for_each(|site| show_site(out, site, sources));
    }
    diagnostic.help.iter().for_each(|help| remark(out, "help", &safe(help)));
    let next_step = diagnostic.in_kernel.as_ref().map(|it| sanitized::next_step(it, trace_name));
    next_step.iter().for_each(|step| remark(out, "help", &safe(step)));
    out.push('\n');
}

/// Hints on how to get better source locations.
fn hints(report: &CheckReport) -> BTreeSet<String> {
    let hint = |finding: &Finding| {
        let location = finding.site.location();
        match (location.frame(), location.is_whole) {
            (it, false) if it.is_wrapper() => Some("some calls come from wrappers that were not inlined; record with --stacks to see their callers".into()),
            (it, false) if it.is_installed() => Some("some calls come from a library; record with --stacks to see the lines of yours that lead to them".into()),
            _ => location.lack.as_deref().map(safe),
        }
    };
    report.findings.iter().filter_map(hint).collect()
}

/// The whole output, with colour codes. The caller's stream strips them if it is not a terminal. `trace_name`
/// names the trace in the commands that it suggests.
pub fn full(
    report: &CheckReport,
    (trace, trace_name): (&Trace, &str),
    shows_negligible: bool,
) -> String {
    let (mut out, mut sources) = (String::new(), SourceFiles::of(trace));
    let (negligible, shown): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|it| !shows_negligible && report.is_negligible(it));
    shown.into_iter().for_each(|finding| show(&mut out, finding, &mut sources, trace_name));
    if !negligible.is_empty() {
        let count = units::counted(negligible.len() as u64, "piece");
        let _ = writeln!(
            out,
            "note: advice that saves less than 1% is left out ({count}); --all-advice shows it"
        );
    }
    for hint in hints(report).iter().take(FEW) {
        let _ = writeln!(out, "note: {hint}");
    }
    for entry in &report.unused_suppressions {
        let _ = writeln!(out, "note: the suppression {} matches no finding", safe(entry));
    }
    let count = |severity| report.with(severity).count() as u64;
    let (errors, warnings, advice) =
        (count(Severity::Error), count(Severity::Warning), count(Severity::Advice));
    out += &format!(
        "{}, {}, {} of advice",
        units::counted(errors, "error"),
        units::counted(warnings, "warning"),
        units::counted(advice, "piece")
    );
    if report.suppressed > 0 {
        out += &format!("; {} suppressed", units::counted(report.suppressed, "finding"));
    }
    if report.probes > 0 {
        out += &format!(
            "; {} only asked what the driver can do",
            units::counted(report.probes, "failed call")
        );
    }
    report.sanitized.iter().for_each(|it| out += &format!("; {}", safe(&sanitized::coverage(it))));
    if !report.unexamined.is_empty() {
        out += &format!("; not examined: {}", safe(&report.unexamined.join("; ")));
    }
    out + "\n"
}

/// A line for each of the first errors, and for each driver that did not load, with its remedy.
pub fn headlines(report: &CheckReport) -> Vec<String> {
    let line = |finding: &Finding| {
        let times = if finding.count > 1 {
            format!(", {} times", units::count(finding.count))
        } else {
            String::new()
        };
        let (severity, _) = label(finding.diagnostic.severity);
        let place = match finding.diagnostic.in_kernel.as_deref() {
            Some(found) => {
                let line = found
                    .fault
                    .place
                    .as_ref()
                    .map_or(String::new(), |it| format!("{}, ", it.location));
                let kernel = collector::kernel_name::short(&found.kernel);
                format!("{line}launch {} of `{kernel}` from {}", found.launch, finding.site)
            }
            None => finding.site.to_string(),
        };
        format!("{severity}[{}] at {place}{times}: {}", finding.rule.id, finding.message())
    };
    let drivers = report.findings.iter().filter(|it| it.rule.id == driver_not_loaded::ID);
    let drivers =
        drivers.take(FEW).flat_map(|it| [line(it)].into_iter().chain(it.diagnostic.help.clone()));
    let more = report.with(Severity::Error).count().checked_sub(FEW).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {more} more"));
    // A crash is the last finding in call order, but the most important, so it is listed first.
    let is_death = |it: &&Finding| it.rule.id == died_in_call::ID;
    let (deaths, others): (Vec<_>, Vec<_>) = report.with(Severity::Error).partition(is_death);
    drivers.chain(deaths.into_iter().chain(others).take(FEW).map(line)).chain(more).collect()
}
