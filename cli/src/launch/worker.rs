//! Does what is left after the application in a process of its own. That work reads the whole trace
//! and may run out of memory, crash or be interrupted, and `run` must still end as the application did.

use super::signals;
use crate::model::names;
use anyhow::{Context, Result, bail};
use collector::format::wire;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

pub const SUBCOMMAND: &str = "run-worker";

/// It travels on stdin, where nothing limits its length.
#[derive(Serialize, Deserialize)]
pub enum Job {
    FoldSpools(OsString),
    /// Adds what only this machine knows: source lines, and why drivers fail to load.
    Embed(OsString),
    Summarise(Subject),
}

/// What the closing summary is about.
#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub path: OsString,
    pub shown: OsString,
    pub program: Option<OsString>,
    /// The value of `--capture`.
    pub capture: Option<OsString>,
    /// The user has been told why the trace may lack calls.
    pub is_spoilt: bool,
}

/// Fails with what the job failed with, or with how the worker died.
pub fn run(job: &Job) -> Result<()> {
    // This is the running binary, even if an upgrade has replaced its file meanwhile.
    let mut command = Command::new("/proc/self/exe");
    command.arg(SUBCOMMAND).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut worker = command.spawn().context("cannot start a process for it")?;
    let _redirection = signals::Redirection::to(&worker);
    // If it dies early, its status tells more than the broken pipe.
    let _ = worker.stdin.take().map(|mut stdin| stdin.write_all(&wire::encode(job)));
    let ended = worker.wait_with_output()?;
    match ended.status.signal() {
        Some(signal) => bail!("its process was killed by {}", names::signal(signal)),
        None if !ended.stdout.is_empty() => bail!("{}", String::from_utf8_lossy(&ended.stdout)),
        None if !ended.status.success() => bail!("its process failed ({})", ended.status),
        None => Ok(()),
    }
}

/// The worker's end. An error goes back on stdout.
pub fn serve(work: impl FnOnce(Job) -> Result<()>) -> Result<()> {
    // SAFETY: the calls only change this process's own attributes.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        // A core file here would pass for the application's.
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    // When the machine runs out of memory, this is the process to end.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    if let Err(error) = work(wire::decode(&bytes).context("the job is damaged")?) {
        write!(std::io::stdout(), "{error:#}")?;
    }
    Ok(())
}
