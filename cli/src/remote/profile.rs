//! `profile --remote`. All the work is done on the server, and the files come back.

use super::exchange::{Transfers, exchange};
use super::launch::Launch;
use super::protocol::{Profiling, ToAgent};
use super::{Remote, RemoteLaunch};
use crate::launch::after_run::{self, Job};
use crate::launch::application::Application;
use crate::launch::page::WantedPage;
use crate::launch::signals;
use crate::profiling::files::{Files, PAGE};
use crate::profiling::{self, Options};
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};
use collector::read::Trace;
use machine::worker::Connection;
use output::export::destination::Destination;
use replay::scratch::Scratch;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use terminal::say;

fn store(files: &Files, extension: &str, contents: &[u8]) -> Result<()> {
    let page = files.page.clone().filter(|_| extension == PAGE);
    let path = page.clone().unwrap_or_else(|| files.trace.with_extension(extension));
    Destination::fill(&path, |to| {
        let mut writer = to.writer()?;
        Ok(writer.write_all(contents).and_then(|()| writer.flush())?)
    })?;
    page.inspect(|it| say(&format!("page: {}", it.display())));
    Ok(())
}

fn job(options: Options, files: &Files) -> Profiling {
    Profiling {
        options,
        launch: None,
        runs_once: false,
        trace: files.trace.clone().into(),
        page: files.page.clone().map(Into::into),
        has_colour: AutoStream::choice(&std::io::stdout()) != ColorChoice::Never,
    }
}

fn request(
    remote: &Remote,
    job: Profiling,
    files: &Files,
    transfers: Transfers,
) -> Result<ExitCode> {
    // A page that cannot be written is refused before the work is done.
    if let Some(page) = &files.page {
        Destination::open(page).with_context(|| format!("cannot write {page:?}"))?;
    }
    let store = |extension: &str, contents: &[u8]| store(files, extension, contents);
    let transfers = Transfers { others: Some(&store), ..transfers };
    let outcome = exchange(remote, &ToAgent::Profile(job.into()), transfers)?;
    outcome.trace.map(|it| it.announce()).transpose()?;
    Ok(outcome.status.into())
}

/// Sends a trace of this machine to the server.
pub fn of_trace(remote: &Remote, options: Options, files: &Files) -> Result<ExitCode> {
    let trace = &files.trace;
    // This reader starts no thread, as the relay of signals requires.
    Trace::open(trace, &|_, _| {}).with_context(|| format!("cannot read {trace:?}"))?;
    ensure!(
        collector::spool::find(trace).is_empty(),
        "a part of {trace:?} is in .spool files; run `cltrace recover` on it first"
    );
    // The server may lack the application, so a copy gets the source lines.
    let scratch = Scratch::new()?;
    let copy = scratch.path().join("trace");
    std::io::copy(&mut std::fs::File::open(trace)?, &mut std::fs::File::create(&copy)?)
        .with_context(|| format!("cannot copy the trace to {copy:?}"))?;
    after_run::run(&Job::Embed(copy.clone().into()))?;
    let transfers = Transfers { upload: Some(&copy), ..Transfers::default() };
    request(remote, job(options, files), files, transfers)
}

pub fn of_application(
    server: &RemoteLaunch,
    options: Options,
    application: Application,
    runs_once: bool,
    page: Option<WantedPage>,
) -> Result<ExitCode> {
    let (launch, download) = Launch::new(&application, server.remote_dir.as_deref())?;
    let trace = download.shown.clone();
    let files = Files { page: page.map(|it| it.beside(&trace)), trace, on_server: None };
    let job = Profiling { launch: Some(launch), runs_once, ..job(options, &files) };
    let transfers = Transfers { download: Some(download), ..Transfers::default() };
    request(&server.remote, job, &files, transfers)
}

/// The worker on the server.
pub fn serve(mut agent: Connection) -> Result<ExitCode> {
    let (job, stored): (Profiling, OsString) = agent.receive().context("the job is damaged")?;
    signals::parent_signals_the_group();
    if job.has_colour { ColorChoice::AlwaysAnsi } else { ColorChoice::Never }.write_global();
    let page = job.page.map(Into::into);
    let files = Files { trace: job.trace.into(), page, on_server: Some(stored.clone().into()) };
    let Some(launch) = job.launch else { return profiling::of_trace(&job.options, &files) };
    let application = launch.prepare(stored.as_ref())?;
    profiling::of_application(&job.options, application, job.runs_once, |_| Ok(files))
}
