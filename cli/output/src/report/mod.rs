//! `cltrace report`: the whole run as one page.
//!
//! The one pass over the trace is that of `summary` and `check`. It also makes the [`collection`]
//! from which the [`timeline`] is built, while another thread explains the run. The scripts in
//! `page/` draw it all; `page/data.d.ts` describes what they get.

mod choice;
mod collection;
mod details;
mod document;
mod files;
pub mod kernels;
mod log;
mod plots;
mod slice;
mod sources;
mod tiles;
mod timeline;
mod tracks;
mod waits;

use crate::{json_finding, listing, sanitized};
use analysis::explanation::{AnalysisPass, Explanation};
use analysis::window::Window;
use anyhow::Result;
use collection::Collection;
use model::{Loss, Trace};
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;
use terminal::{Progress, escape};
use timeline::Timeline;

/// Writes the report. `paths` appear in the `convert` command that the page suggests for more detail.
pub fn write(
    trace: &Trace,
    window: &Window,
    paths: &[PathBuf],
    progress: &Progress,
    out: impl Write,
) -> Result<Vec<Loss>> {
    // The last calls of a window may lie anywhere.
    let last_calls = window.is_whole().then(|| trace.time_before_last_calls(choice::LAST_CALLS));
    let mut collection = Collection::new(choice::Chooser::new(last_calls.unwrap_or_default()));
    let (mut plots, mut sources) = (plots::Plots::default(), sources::ProgramSources::default());
    let AnalysisPass { mut summary, report: mut findings, schedule } =
        AnalysisPass::over(trace, window, progress, |item, has_new_finding| {
            sources.add(item);
            if !window.has(item) {
                return collection.pass_over(item);
            }
            plots.add(item, &mut collection.held);
            collection.add(item, has_new_finding);
        })?;

    let (explanation, timeline) = std::thread::scope(|scope| {
        let (summary, findings) = (&summary, &mut findings);
        let explaining = std::thread::Builder::new().spawn_scoped(scope, move || {
            Explanation::of(trace, summary, findings, &schedule, window, &[])
        })?;
        let timeline = Timeline::of(collection, summary, window.is_marked());
        let explanation = explaining.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        anyhow::Ok((explanation?, timeline?))
    })?;

    let processes = trace.processes.iter().map(|process| {
        let who = &process.recording.process;
        json!({
            "pid": process.pid,
            "rank": process.recording.rank,
            "host": escape::line(&who.host),
            "program": escape::line(who.exe.rsplit(|&byte| byte == b'/').next().unwrap_or_default()),
            "text": listing::process(process),
        })
    });
    let argv = trace.runs.first().map(|run| &run.argv);
    let argv = argv.or(trace.processes.first().map(|process| &process.recording.process.argv));
    let crashes = trace.runs.iter().filter(|run| run.status != Some(0)).map(listing::run);
    let all_contexts = summary.contexts.len();
    summary.contexts.truncate(plots::MAX_CONTEXTS);
    let faults = findings.findings.iter().filter_map(|it| it.diagnostic.in_kernel.as_deref());
    let kernel_files = sources.files_of(faults.map(|it| &it.kernel[..]).collect());
    let data = json!({
        "release": env!("CARGO_PKG_VERSION"),
        "traces": shell_words::join(paths.iter().map(|path| path.to_string_lossy())),
        "command_line": argv.map(|argv| listing::command_line(argv)),
        "started_unix_ms": trace.processes.first().map(|process| process.start_unix / 1_000_000),
        "alarms": crashes.chain(summary.losses.iter().map(ToString::to_string)).collect::<Vec<_>>(),
        "window": summary.window.as_ref().map(ToString::to_string),
        "sanitized": findings.sanitized.as_ref().map(sanitized::coverage),
        "kernel_files": kernel_files,
        "caveats": crate::summary::caveats(&summary),
        "processes": processes.collect::<Vec<_>>(),
        "findings": findings.findings.iter().map(json_finding::finding).collect::<Vec<_>>(),
        "all_contexts": all_contexts,
        "plots": plots.describe(&summary),
        "sources": sources,
        "files": files::of(trace, &summary, &explanation, &findings),
        "path": explanation.stretches,
        "explanation": explanation,
        "summary": summary,
    });
    document::write(out, &(data, &timeline), &timeline.tiles.packed)?;
    Ok(summary.losses)
}
