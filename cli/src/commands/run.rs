//! `cltrace run`.

use crate::analysis::check::{Checker, Choice};
use crate::analysis::summary::Summary;
use crate::launch::environment::Environment;
use crate::launch::flags::SettingFlags;
use crate::launch::output::NewTrace;
use crate::launch::{args_file, library, program, signals};
use crate::model::Trace;
use crate::output::{self, Progress, escape, findings, listing, say};
use crate::units;
use anyhow::{Context, Result};
use collector::format::frame::Piece;
use collector::format::{ProcessId, note};
use collector::options;
use collector::record::TraceFile;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Run {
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

impl Run {
    pub fn execute(mut self) -> Result<ExitCode> {
        let mut argv = std::mem::take(&mut self.command);
        for path in &self.args_file {
            let arguments = args_file::read(path, self.null);
            argv.extend(arguments.with_context(|| format!("arguments file {path:?}"))?);
        }
        let name = argv.first().context("there is no program to run; name one after --")?;
        let mut environment = Environment::with_files(&self.env_file)?;
        let config = self.config.or_else(|| environment.config());
        let mut settings = environment.settings(&self.flags, config.as_deref())?;
        let file = program::find(name, environment.get("PATH"));

        let inputs = self.args_file.iter().chain(&self.env_file).chain(&config).chain(&file);
        let library = library::path()?;
        let trace = NewTrace::create(settings.get(&options::OUTPUT), name, inputs)?;
        settings.set(&options::OUTPUT, trace.path.clone().into());
        environment.prepare_for_tracing(&library, &settings, config.as_deref(), file.as_deref())?;

        let started = Instant::now();
        let mut command = Command::new(name);
        let child = match signals::spawn(command.args(&argv[1..]).env_clear().envs(&environment.0))
        {
            Ok(child) => child,
            Err(error) => {
                let (status, cause) =
                    program::explain_failure(&error, file.as_deref(), &argv, &environment);
                say(&format!("cannot run {name:?}: {cause}"));
                return Ok(ExitCode::from(status));
            }
        };
        let (path, shown) = trace.keep();
        let pid = child.id();
        let status = signals::wait(child)?;
        let run = note::Run {
            pid,
            argv: argv.iter().map(note::bytes).collect(),
            status: status.code(),
            signal: status.signal(),
            duration: started.elapsed().as_nanos() as u64,
        };
        // From here on nothing may change the exit status.
        if let Err(error) = finish(&path, &run) {
            say(&format!(
                "warning: cannot finish {shown:?}: {error:#}; keep any .spool file with it"
            ));
        }
        if let Err(error) = report(&path, &shown, &run, file.as_deref()) {
            say(&format!("{error:#}"));
        }
        Ok(ExitCode::from(run.signal.map_or(run.status.unwrap_or(0), |signal| 128 + signal) as u8))
    }
}

/// Leaves the trace as one file that says how the application ended.
fn finish(path: &Path, run: &note::Run) -> Result<()> {
    collector::read::recover(path)?;
    let mut origin = Piece { process: ProcessId::generate(), ..Piece::default() };
    Ok(TraceFile::open(path)?.append_notes(&mut origin, &[note::Note::Run(run.clone())])?)
}

fn report(path: &Path, shown: &Path, run: &note::Run, program: Option<&Path>) -> Result<()> {
    say(&listing::run(run));
    let progress = Progress::new();
    let trace = Trace::open(&[path.into()], &[], &progress)?;
    let mut checker = Checker::new(&trace, Choice::errors());
    let summary = Summary::sharing_the_pass(&trace, &progress, |event| checker.add(event))?;
    let errors = findings::errors(&checker.finish(summary.losses.clone()));
    drop(progress);
    output::warn_of(&summary.losses);
    match summary.calls {
        0 if summary.losses.is_empty() => {
            say(&format!("no OpenCL call was recorded: {}", program::explain_silence(program)))
        }
        _ => output::summary::headlines(&summary).iter().for_each(|line| say(line)),
    }
    errors.iter().for_each(|line| say(line));
    if !errors.is_empty() {
        let name = escape::command_line(&[shown.as_os_str().as_encoded_bytes()]);
        say(&format!("`cltrace check {name}` says more"));
    }
    say(&format!("trace: {} ({})", shown.display(), units::bytes(path.metadata()?.len())));
    Ok(())
}
