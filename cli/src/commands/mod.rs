//! The subcommands, a file each.

mod array_output;
mod bisect;
mod check;
mod closing_summary;
mod completions;
mod convert;
mod debug;
mod diff;
mod doctor;
mod dump;
mod explain;
mod extract;
mod help;
mod info;
mod inputs;
mod lib_path;
mod man;
mod pause;
mod profile;
mod recover;
mod replay;
mod replay_debugging;
mod report;
mod reproduce;
mod run;
mod sanitize;
mod summary;
mod top;
mod tune;
mod worker;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use collector::spool::Order;
use std::process::ExitCode;

const ABOUT: &str = "Trace, profile and debug OpenCL applications";

const EPILOGUE: &str = "\
Start with `cltrace run -- APP`, and give the trace that it names to `explain`, `check` or `report`.

`run` ends as the application did. Other commands exit with 0, with 1 if they found something, and \
with 2 for bad usage or unreadable input.";

#[derive(clap::Parser)]
#[command(name = "cltrace", version, about = ABOUT, after_help = EPILOGUE, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// Exits if the arguments are wrong, or ask for help.
    pub fn from_arguments() -> Self {
        let matches = help::grouped(Self::command()).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }
}

/// The commands that are meant for users. Generators of completions would offer the hidden ones too.
fn interface() -> clap::Command {
    let whole = Cli::command();
    clap::Command::new("cltrace")
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .after_help(EPILOGUE)
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run an application and record its OpenCL calls
    Run(run::Run),
    /// Run an application with checks in its kernels, for overruns, races and NaNs
    Sanitize(sanitize::Sanitize),
    /// Print where libcltrace.so is, for LD_PRELOAD
    LibPath,
    /// Print every call and command, in time order
    Dump(dump::Dump),
    /// Say what bounds the run, and which changes would gain most
    Explain(explain::Explain),
    /// Say why a kernel is slow, line by line
    Profile(profile::Profile),
    /// Show where the time went
    Summary(summary::Summarise),
    /// Say what is wrong and what is slow, at which line, and what to do
    Check(check::Check),
    /// Write the whole run as one HTML page
    Report(report::Report),
    /// Compare two traces by kernel, transfer, function and total time
    Diff(diff::Diff),
    /// Stop an application at its OpenCL calls, and step into its kernels
    Debug(debug::Debug),
    /// Run a captured launch or run again: time, compare, sanitize, watch or step it
    Replay(replay::Replay),
    /// Find the fastest variant of a captured launch that gives the same results
    Tune(tune::Tune),
    /// Find the first launch at which two devices give different results
    Bisect(bisect::Bisect),
    /// Write a captured run or launch as a C program, for a bug report
    Reproduce(reproduce::Reproduce),
    /// Watch a trace that is being recorded
    Top(top::Top),
    /// Pause a recording
    Pause(pause::Switch),
    /// Resume a recording
    Resume(pause::Switch),
    /// List the loader, drivers, platforms and devices
    Info(info::Info),
    /// Say why a program may not run or not be traced on this machine
    Doctor(doctor::Doctor),
    /// Write a trace in another tool's format
    Convert(convert::Convert),
    /// Write a trace's program sources, IL, binaries, build options and logs to files
    Extract(extract::Extract),
    /// Fold the .spool files of crashed processes into their trace, to leave one file
    Recover(recover::Recover),
    /// Print the script that completes cltrace's commands in a shell
    Completions(completions::Completions),
    /// Write the man pages into a directory
    Man(man::Man),
    #[command(name = machine::worker::SUBCOMMAND, hide = true)]
    Worker { role: machine::worker::Role },
}

impl Command {
    pub fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => return command.execute(),
            Self::Sanitize(command) => return command.execute(),
            Self::Check(command) => return command.execute(),
            Self::Profile(command) => return command.execute(),
            Self::Diff(command) => return command.execute(),
            Self::Debug(command) => return command.execute(),
            Self::Replay(command) => return command.execute(),
            Self::Tune(command) => return command.execute(),
            Self::Bisect(command) => return command.execute(),
            Self::Reproduce(command) => command.execute()?,
            Self::Info(command) => return command.execute(),
            Self::Doctor(command) => return command.execute(),
            Self::Worker { role } => return worker::execute(role),
            Self::Top(command) => command.execute()?,
            Self::Pause(command) => command.execute(Order::Pause)?,
            Self::Resume(command) => command.execute(Order::Resume)?,
            Self::LibPath => lib_path::execute()?,
            Self::Dump(command) => command.execute()?,
            Self::Explain(command) => command.execute()?,
            Self::Summary(command) => command.execute()?,
            Self::Report(command) => command.execute()?,
            Self::Convert(command) => command.execute()?,
            Self::Extract(command) => command.execute()?,
            Self::Recover(command) => command.execute()?,
            Self::Completions(command) => command.execute()?,
            Self::Man(command) => command.execute()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
