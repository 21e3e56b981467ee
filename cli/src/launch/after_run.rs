//! Runs the work that follows the application's end in a worker process. That work reads the whole trace
//! and may run out of memory, crash or be interrupted, and `run` must still end as the application did.

use super::signals;
use anyhow::{Context, Result, bail};
use machine::worker::{Connection, Role, Worker};
use model::names;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;

#[derive(Serialize, Deserialize)]
pub enum Job {
    FoldSpools(OsString),
    /// Adds what only this machine knows: source lines, and why drivers fail to load.
    Embed(OsString),
    Summarise(SummaryRequest),
    /// Writes the report of a trace.
    Report {
        trace: OsString,
        page: OsString,
    },
}

/// What the closing summary is about.
#[derive(Serialize, Deserialize)]
pub struct SummaryRequest {
    pub path: OsString,
    pub shown: OsString,
    pub program: Option<OsString>,
    /// The value of `--capture`.
    pub capture: Option<OsString>,
    /// The user has been told why the trace may lack calls.
    pub is_damaged: bool,
}

/// What a summary leaves to the command. Other jobs leave nothing.
#[derive(Default, Serialize, Deserialize)]
pub struct Conclusion {
    pub has_errors: bool,
    /// How much of a sanitized run was checked.
    pub last_line: Option<String>,
}

/// Runs a job in a worker. The error is the job's own, or says how the worker died.
pub fn run(job: &Job) -> Result<Conclusion> {
    let Worker { mut process, mut connection } =
        Worker::start(Worker::command(Role::AfterRun)).context("cannot start a process for it")?;
    let _redirection = signals::Redirection::to(&process);
    // If it dies early, its status tells more than the broken pipe.
    let _ = connection.send(job);
    let outcome: Option<Result<Conclusion, String>> = connection.receive();
    let status = process.wait()?;
    match (status.signal(), outcome) {
        (Some(signal), _) => bail!("its process was killed by {}", names::signal(signal)),
        (None, Some(outcome)) => outcome.map_err(anyhow::Error::msg),
        (None, None) => bail!("its process failed ({status})"),
    }
}

/// The worker's end.
pub fn serve(mut parent: Connection, work: impl FnOnce(Job) -> Result<Conclusion>) -> Result<()> {
    // SAFETY: the call only changes this process's limit. A core file would pass for the application's.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
    // When the machine runs out of memory, this is the process to end.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let job = parent.receive().context("the job is damaged")?;
    Ok(parent.send(&work(job).map_err(|error| format!("{error:#}")))?)
}
