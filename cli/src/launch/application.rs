//! Starts an application under the library, and leaves its trace as one file.

use super::environment::Environment;
use super::flags::SettingFlags;
use super::output::NewTrace;
use super::{args_file, library, program, signals};
use crate::output::say;
use anyhow::{Context, Result};
use collector::format::note;
use collector::options::{self, Settings};
use collector::record::TraceFile;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};
use std::time::Instant;

/// What to run, and how to record it.
#[derive(clap::Args)]
pub struct Request {
    #[command(flatten)]
    flags: SettingFlags,
    /// Read settings from a TOML file [env: CLTRACE_CONFIG]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Add the arguments in FILE to the command, one a line
    #[arg(long, value_name = "FILE")]
    args_file: Vec<PathBuf>,
    /// Arguments in --args-file end with NUL, so they may be empty or hold newlines
    #[arg(short = '0', long, requires = "args_file")]
    null: bool,
    /// Add the NAME=VALUE lines in FILE to the application's environment
    #[arg(long, value_name = "FILE")]
    env_file: Vec<PathBuf>,
    /// The application and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "args_file", value_name = "APP")]
    command: Vec<OsString>,
}

/// A request, with all that its files say.
pub struct Application {
    /// Never empty.
    pub argv: Vec<OsString>,
    pub environment: Environment,
    pub settings: Settings,
    pub config: Option<PathBuf>,
    /// The files that the trace must not replace.
    pub inputs: Vec<PathBuf>,
}

/// An application that has started.
pub struct Started {
    pub child: Child,
    pub recording: Recording,
    argv: Vec<OsString>,
    since: Instant,
}

pub struct Recording {
    pub path: PathBuf,
    /// As the user knows it.
    pub shown: PathBuf,
    /// The application's file.
    pub program: Option<PathBuf>,
    pub settings: Settings,
}

impl Request {
    pub fn resolve(self) -> Result<Application> {
        let mut argv = self.command;
        for path in &self.args_file {
            let arguments = args_file::read(path, self.null);
            argv.extend(arguments.with_context(|| format!("arguments file {path:?}"))?);
        }
        argv.first().context("there is no program to run; name one after --")?;
        let environment = Environment::with_files(&self.env_file)?;
        let config = self.config.or_else(|| environment.config());
        let settings = environment.settings(&self.flags, config.as_deref())?;
        let inputs =
            self.args_file.into_iter().chain(self.env_file).chain(config.clone()).collect();
        Ok(Application { argv, environment, settings, config, inputs })
    }
}

impl Application {
    /// Returns only if it cannot be started, with the exit status for that.
    pub fn become_untraced(self) -> u8 {
        let Self { argv, environment, .. } = self;
        let error = signals::exec(
            Command::new(&argv[0]).args(&argv[1..]).env_clear().envs(&environment.variables),
        );
        let program = program::find(&argv[0], environment.get("PATH"));
        report_failure(&error, program.as_deref(), &argv, &environment)
    }

    /// The inner error is the exit status for an application that could not be started.
    pub fn start(self, adjust: impl FnOnce(&mut Command)) -> Result<Result<Started, u8>> {
        let Self { argv, mut environment, mut settings, config, inputs } = self;
        let (name, library) = (&argv[0], library::path()?);
        let program = program::find(name, environment.get("PATH"));
        let trace =
            NewTrace::create(settings.get(&options::OUTPUT), name, inputs.iter().chain(&program))?;
        settings.set(&options::OUTPUT, collector::cluster::escape(trace.path.as_os_str()));
        environment.prepare_for_tracing(
            &library,
            &settings,
            config.as_deref(),
            program.as_deref(),
        )?;

        let (since, mut command) = (Instant::now(), Command::new(name));
        adjust(&mut command);
        match signals::spawn(command.args(&argv[1..]).env_clear().envs(&environment.variables)) {
            Ok(child) => {
                let (path, shown) = trace.keep();
                Ok(Ok(Started {
                    child,
                    recording: Recording { path, shown, program, settings },
                    argv,
                    since,
                }))
            }
            Err(error) => Ok(Err(report_failure(&error, program.as_deref(), &argv, &environment))),
        }
    }
}

impl Started {
    /// Returns how it ended, which the trace then says too.
    pub fn wait(self) -> Result<(note::Run, Recording)> {
        let (pid, Recording { path, shown, .. }) = (self.child.id(), &self.recording);
        let status = signals::wait(self.child)?;
        let run = note::Run {
            pid,
            argv: self.argv.iter().map(note::bytes).collect(),
            status: status.code(),
            signal: status.signal(),
            duration: self.since.elapsed().as_nanos() as u64,
        };
        // From here on nothing may change the exit status.
        if let Err(error) = finish(path, &run) {
            say(&format!(
                "warning: cannot finish {shown:?}: {error:#}; keep any .spool file with it"
            ));
        }
        Ok((run, self.recording))
    }
}

/// Says why an application did not start, and returns the exit status for that.
fn report_failure(
    error: &std::io::Error,
    program: Option<&Path>,
    argv: &[OsString],
    environment: &Environment,
) -> u8 {
    let (status, cause) = program::explain_failure(error, program, argv, environment);
    say(&format!("cannot run {:?}: {cause}", argv[0]));
    status
}

fn finish(path: &Path, run: &note::Run) -> Result<()> {
    collector::read::recover(path)?;
    Ok(TraceFile::open(path)?.annotate(note::Note::Run(run.clone()))?)
}

/// As a shell would report it.
pub fn exit_code(run: &note::Run) -> ExitCode {
    ExitCode::from(run.signal.map_or(run.status.unwrap_or(0), |signal| 128 + signal) as u8)
}
