//! `cltrace report`: the whole run as one page.
//!
//! The first pass over the trace is that of `summary` and `check`, and also makes the [`choice`] of
//! what the timeline shows one by one. The second fills the [`timeline`], while another thread
//! explains the run. The scripts in `page/` draw it all; `page/data.d.ts` describes what they get.

mod choice;
mod document;
mod files;
mod plots;
mod slice;
mod sources;
mod tiles;
mod timeline;
mod waits;

use crate::analysis::explanation::{Explanation, Pass};
use crate::analysis::window::Window;
use crate::model::{Loss, ProgressSink, Trace};
use crate::output::{self, escape, json_finding, listing};
use anyhow::Result;
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

/// The most contexts that are listed.
const MAX_CONTEXTS: usize = 5000;

/// `paths` are for the command that the page offers for more detail.
pub fn write(
    trace: &Trace,
    window: &Window,
    paths: &[PathBuf],
    progress: &dyn ProgressSink,
    out: impl Write,
) -> Result<Vec<Loss>> {
    let (mut chooser, mut plots, mut sources): (choice::Chooser, plots::Plots, sources::Sources) =
        Default::default();
    let Pass { mut summary, report: mut findings, schedule } =
        Pass::over(trace, window, progress, |event| {
            if window.has(event) {
                chooser.add(event);
                plots.add(event);
            }
            sources.add(event);
        })?;

    let linked = findings.findings.iter().map(|finding| finding.call).chain(plots.links.calls());
    let mut timeline =
        timeline::Timeline::new(chooser.finish(linked), &summary, window.is_marked());
    let explanation = std::thread::scope(|scope| {
        let (summary, findings) = (&summary, &mut findings);
        let explaining = std::thread::Builder::new().spawn_scoped(scope, move || {
            Explanation::of(trace, summary, findings, &schedule, window, &[])
        })?;
        // The second pass stays on the thread of the first, where malloc reuses that one's memory.
        let filled = trace.walk(progress, |event| {
            window.has(event).then(|| timeline.add(event));
            Ok(())
        });
        filled.and(explaining.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
    })?;
    timeline.finish(&summary.idle_gaps);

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
    summary.contexts.truncate(MAX_CONTEXTS);
    let data = json!({
        "release": env!("CARGO_PKG_VERSION"),
        "traces": shell_words::join(paths.iter().map(|path| path.to_string_lossy())),
        "command_line": argv.map(|argv| listing::command_line(argv)),
        "started_unix_ms": trace.processes.first().map(|process| process.start_unix / 1_000_000),
        "alarms": crashes.chain(summary.losses.iter().map(listing::loss)).collect::<Vec<_>>(),
        "caveats": output::summary::caveats(&summary),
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
