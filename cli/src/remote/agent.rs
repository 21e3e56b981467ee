//! The server's end: runs the application or the profiler, and sends the files that this leaves. If the
//! connection drops it carries on, and keeps them.

use super::launch::Launch;
use super::protocol::{Profiling, Sender, ToAgent, ToClient};
use super::relay::{self, Relay};
use crate::launch::after_run::{self, Job};
use crate::launch::signals;
use crate::profiling::files::{COUNTERS, PAGE};
use anyhow::{Context, Result, bail};
use collector::options;
use collector::read::{ProcessStatus, Trace};
use machine::worker::{self, Role, Worker};
use std::ffi::OsStr;
use std::io::ErrorKind::BrokenPipe;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::NamedTempFile;
use terminal::say;

/// A name beside this binary that no other run has.
fn trace_path(program: &OsStr) -> Result<PathBuf> {
    let directory = std::env::current_exe()?.with_file_name("").with_file_name("traces");
    std::fs::create_dir_all(&directory)?;
    let (stem, seconds) =
        (options::trace_stem(program), std::time::UNIX_EPOCH.elapsed()?.as_secs());
    Ok(directory.join(format!("{stem}-{seconds}-{}.cltrace", std::process::id())))
}

fn is_recording(path: &Path) -> bool {
    Trace::open(path, &|_, _| {})
        .is_ok_and(|trace| trace.recordings.iter().any(|it| it.status == ProcessStatus::Running))
}

/// Returns whether the application has left processes that still write beside its trace, and says so.
fn warn_of_survivors(path: &Path, has_writers: bool) -> bool {
    let is_still_running = has_writers || is_recording(path);
    if is_still_running {
        say(&format!(
            "warning: the application has left processes running; their further calls and output go to {}* on the server",
            path.display()
        ));
    }
    is_still_running
}

/// Adds to the trace what only the server knows.
fn complete_trace(path: &Path) {
    after_run::run(&Job::Embed(path.into())).map(drop).unwrap_or_else(|error| {
        say(&format!("warning: cannot put the source lines into the trace: {error:#}"))
    });
}

fn run(launch: Launch, sender: &Sender) -> Result<()> {
    let path = trace_path(&launch.argv[0])?;
    let mut started = match launch.prepare(&path)?.start(relay::connect)? {
        Ok(started) => started,
        Err(status) => return Ok(sender.send(&ToClient::Done(status))?),
    };
    let mut relay = Relay::start(&mut started.child, &path, sender);
    let (ended, has_writers) = relay.send_output(|| started.wait());
    let (run, recording) = ended?;
    terminal::warn_of(&recording.warnings);
    let is_still_running = warn_of_survivors(&path, has_writers);
    complete_trace(&path);
    sender.send(&ToClient::Ended(Some(run)))?;
    sender.send_trace(&path, |piece, _, _| ToClient::Trace(piece))?;
    if relay.finish(0)? && !is_still_running {
        std::fs::remove_file(&path)?;
    }
    Ok(())
}

/// Leaves no file unless the whole trace has come.
fn receive_trace(path: &Path) -> Result<()> {
    let mut file = NamedTempFile::new_in(path.with_file_name(""))?;
    let mut written = Ok(());
    while let Some(ToAgent::Trace(piece)) = worker::receive(&mut std::io::stdin()) {
        if piece.is_empty() {
            return Ok(written.and_then(|()| Ok(_ = file.persist(path)?))?);
        }
        // After an error the rest is still read, because the user's end listens only after sending.
        written = written.and_then(|()| file.write_all(&piece));
    }
    bail!("the connection has dropped")
}

/// The extensions of the pages and reports that the profiler has written beside a trace.
fn results(trace: &Path) -> Result<Vec<String>> {
    let prefix = format!("{}.", trace.file_name().unwrap_or_default().display());
    let entries = trace.with_file_name("").read_dir()?.flatten();
    let extensions =
        entries.filter_map(|it| Some(it.file_name().to_str()?.strip_prefix(&prefix)?.to_owned()));
    Ok(extensions.filter(|it| it == PAGE || it.ends_with(COUNTERS)).collect())
}

/// A worker does the profiling, because the agent's own streams are the connection.
fn profile(job: &Profiling, sender: &Sender) -> Result<()> {
    let path = trace_path(job.launch.as_ref().map_or("profile".as_ref(), |it| &it.argv[0]))?;
    let mut command = Worker::command(Role::RemoteProfiler);
    relay::connect(&mut command);
    match &job.launch {
        // Those that choose a driver or a device must hold for the replay too.
        Some(launch) => _ = command.envs(launch.variables.iter().cloned()),
        None => receive_trace(&path).context("cannot store the trace on the server")?,
    }
    let Worker { mut process, mut connection } = Worker::start(command)?;
    // If it dies early, its status tells more than the broken pipe.
    let _ = connection.send(&(job, path.as_os_str()));
    let mut relay = Relay::start(&mut process, &path, sender);
    let (status, has_writers) = relay.send_output(|| process.wait());
    let status = status.map(|it| signals::shell_status(it.code(), it.signal()))?;

    let is_still_running = job.launch.is_some() && warn_of_survivors(&path, has_writers);
    if job.launch.is_none() {
        // The user has the original.
        std::fs::remove_file(&path)?;
    }
    let trace = path.exists().then_some(&path).inspect(|it| complete_trace(it));
    sender.send(&ToClient::Ended(None))?;
    if let Some(trace) = trace {
        sender.send_trace(trace, |piece, _, _| ToClient::Trace(piece))?;
    }
    let mut done_with = Vec::from_iter(trace.filter(|_| !is_still_running).cloned());
    for extension in results(&path)? {
        let file = path.with_added_extension(&extension);
        sender.send(&ToClient::File { extension, contents: std::fs::read(&file)?.into() })?;
        done_with.push(file);
    }
    if relay.finish(status)? {
        done_with.iter().try_for_each(std::fs::remove_file)?;
    }
    Ok(())
}

fn subcommand(args: &[String], sender: &Sender) -> Result<()> {
    let output = Command::new(std::env::current_exe()?)
        .args(args)
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output()?;
    sender.send(&ToClient::Output(1, output.stdout.into()))?;
    let status = output.status.code().map_or(terminal::BAD_INPUT, |code| code as u8);
    Ok(sender.send(&ToClient::Done(status))?)
}

pub fn serve() -> Result<()> {
    writeln!(std::io::stdout(), "{}", super::connection::READY)?;
    let sender = Sender::new(std::io::stdout());
    let served =
        match worker::receive(&mut std::io::stdin()).context("the connection has dropped")? {
            ToAgent::Run(launch) => run(launch, &sender),
            ToAgent::Profile(job) => profile(&job, &sender),
            ToAgent::Subcommand(args) => subcommand(&args, &sender),
            _ => bail!("the request is damaged"),
        };
    // If the user's end has gone, it has said why.
    if let Some(error) =
        served.err().filter(|it| it.downcast_ref().map(std::io::Error::kind) != Some(BrokenPipe))
    {
        say(&format!("{error:#}"));
        // Once there is a trace, the client is to say where it stays.
        if !relay::has_ended() {
            sender.send(&ToClient::Done(terminal::BAD_INPUT))?;
        }
    }
    Ok(())
}
