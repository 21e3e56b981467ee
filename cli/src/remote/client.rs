//! Asks a server to run an application, or one of cltrace's own commands.

use super::exchange::{Transfers, exchange};
use super::launch::Launch;
use super::protocol::ToAgent;
use super::{Remote, RemoteLaunch};
use crate::launch::application::{Application, Recording};
use crate::launch::signals;
use anyhow::Result;
use collector::format::metadata::Run;
use std::process::ExitCode;

/// Runs one of cltrace's own commands on the server.
pub fn ask(remote: &Remote, args: Vec<String>) -> Result<ExitCode> {
    Ok(exchange(remote, &ToAgent::Subcommand(args), Transfers::default())?.status.into())
}

/// The inner error is the exit status for an application that could not be started.
pub fn run(
    server: &RemoteLaunch,
    application: Application,
) -> Result<Result<(Run, Recording), u8>> {
    let (launch, trace) = Launch::new(&application, server.remote_dir.as_deref())?;
    let files = Transfers { download: Some(trace), ..Transfers::default() };
    let outcome = exchange(&server.remote, &ToAgent::Run(launch), files)?;
    let Some((run, mut output)) = outcome.run.zip(outcome.trace) else {
        return Ok(Err(outcome.status));
    };
    signals::keep_status(signals::shell_status(run.status, run.signal));
    let (settings, is_damaged) = (application.settings, !output.follow());
    Ok(Ok((run, Recording { output, program: None, settings, is_damaged, warnings: Vec::new() })))
}
