//! The subcommands, a file each.

mod check;
mod convert;
mod diff;
mod dump;
mod extract;
mod inputs;
mod lib_path;
mod recover;
mod run;
mod summary;

use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an application and record its OpenCL calls
    Run(run::Run),
    /// Print where libcltrace.so is, for LD_PRELOAD
    LibPath,
    /// Print every call and command, in time order
    Dump(dump::Dump),
    /// Show where the time went
    Summary(summary::Summarise),
    /// Say what is wrong and what is slow, at which line, and what to do
    Check(check::Check),
    /// Compare two traces by kernel, transfer, function and total time
    Diff(diff::Diff),
    /// Write a trace in another tool's format
    Convert(convert::Convert),
    /// Write a trace's program sources, IL, binaries, build options and logs to files
    Extract(extract::Extract),
    /// Fold the .spool files of crashed processes into their trace, to leave one file
    Recover(recover::Recover),
}

impl Command {
    pub fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => return command.execute(),
            Self::Check(command) => return command.execute(),
            Self::Diff(command) => return command.execute(),
            Self::LibPath => lib_path::execute()?,
            Self::Dump(command) => command.execute()?,
            Self::Summary(command) => command.execute()?,
            Self::Convert(command) => command.execute()?,
            Self::Extract(command) => command.execute()?,
            Self::Recover(command) => command.execute()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
