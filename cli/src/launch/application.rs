//! Starts an application under the library, and leaves its trace as one file.

use super::environment::Environment;
use super::flags::SettingFlags;
use super::output::{NewTrace, Output, RunInputs};
use super::{after_run, args_file, library, overrides, program, sanitizer, signals};
use anyhow::{Context, Result, anyhow, bail, ensure};
use collector::file::TraceFile;
use collector::format::metadata::{self, Metadata};
use collector::options::output::is_trace;
use collector::options::{self, Settings};
use collector::rewriting::Selection;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};
use std::time::Instant;
use terminal::say;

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

/// A [`Request`] whose argument, environment and configuration files have been read.
#[derive(Clone)]
pub struct Application {
    /// Never empty.
    pub argv: Vec<OsString>,
    pub environment: Environment,
    pub settings: Settings,
    pub config: Option<PathBuf>,
    /// The files that the trace must not replace.
    pub inputs: Vec<PathBuf>,
    /// What `sanitize` checks. None for any other command.
    pub checks: Option<Selection>,
}

/// An application that has started.
pub struct Started {
    pub child: Child,
    pub recording: Recording,
    argv: Vec<OsString>,
    since: Instant,
    sanitizer: Option<sanitizer::Sanitizer>,
}

pub struct Recording {
    pub output: Output,
    /// The application's file.
    pub program: Option<PathBuf>,
    pub settings: Settings,
    /// The trace is gone or incomplete, and the user has been told why.
    pub is_damaged: bool,
    /// What the trace cannot tell of a sanitized run. The user has yet to be told.
    pub warnings: Vec<String>,
}

impl Request {
    /// The value of `-o` itself.
    pub fn output(&self) -> Option<PathBuf> {
        self.flags.0.get(&options::OUTPUT).map(PathBuf::from)
    }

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
        Ok(Application { argv, environment, settings, config, inputs, checks: None })
    }
}

impl Application {
    /// Replaces this process with the untraced application. If that fails, returns the exit status.
    pub fn exec_untraced(self) -> u8 {
        let Self { argv, environment, .. } = self;
        let error = signals::exec(
            Command::new(&argv[0]).args(&argv[1..]).env_clear().envs(&environment.variables),
        );
        let program = program::find(&argv[0], environment.get("PATH"));
        report_failure(&error, program.as_deref(), &argv, &environment)
    }

    /// The inner error is the exit status for an application that could not be started.
    pub fn start(self, adjust: impl FnOnce(&mut Command)) -> Result<Result<Started, u8>> {
        let Self { argv, mut environment, mut settings, config, mut inputs, checks } = self;
        let prepare = |it| sanitizer::prepare(&it, (&argv, &settings), &mut environment);
        let sanitizer = checks.map(prepare).transpose()?;
        inputs.extend(overrides::prepare(&mut settings, &environment)?);
        let (name, library) = (&argv[0], library::path()?);
        let program = program::find(name, environment.get("PATH"));
        let application = program::behind_linker(program.as_deref(), &argv);
        inputs.extend(program.clone());
        let run_inputs = RunInputs { argv: &argv, files: &inputs };
        let wanted = settings.get(&options::OUTPUT);
        let trace = NewTrace::create(wanted, application.unwrap_or(name), run_inputs)?;
        let traced = application.map(PathBuf::from).or(program.clone());
        settings.set(&options::OUTPUT, collector::cluster::escape(trace.path.as_os_str()));
        environment.prepare_for_tracing(
            &library,
            &settings,
            config.as_deref(),
            traced.as_deref(),
        )?;

        let (since, mut command) = (Instant::now(), Command::new(name));
        adjust(&mut command);
        match signals::spawn(command.args(&argv[1..]).env_clear().envs(&environment.variables)) {
            Ok(child) => {
                let output = trace.keep();
                // Without it the application runs unchecked, and the last line says so.
                let sanitizer = sanitizer.filter(|it| sanitizer::serve(it, &output.path).is_ok());
                let recording = Recording {
                    output,
                    program: traced,
                    settings,
                    is_damaged: false,
                    warnings: Vec::new(),
                };
                Ok(Ok(Started { child, recording, argv, since, sanitizer }))
            }
            Err(error) => Ok(Err(report_failure(&error, program.as_deref(), &argv, &environment))),
        }
    }
}

impl Started {
    /// Waits for the application. Returns how it ended, and records that in the trace.
    pub fn wait(mut self) -> Result<(metadata::Run, Recording)> {
        let pid = self.child.id();
        let status = signals::wait(self.child)?;
        self.recording.warnings = self.sanitizer.map(sanitizer::close).unwrap_or_default();
        let run = metadata::Run {
            pid,
            argv: self.argv.iter().map(metadata::bytes).collect(),
            status: status.code(),
            signal: status.signal(),
            duration: self.since.elapsed().as_nanos() as u64,
            ended: std::time::UNIX_EPOCH.elapsed().ok().map(|since| since.as_nanos() as u64),
        };
        // From here on nothing may change the exit status.
        if let Err(error) = finish(&mut self.recording.output, &run) {
            say(&format!("warning: {error:#}"));
            self.recording.is_damaged = true;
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

fn finish(output: &mut Output, run: &metadata::Run) -> Result<()> {
    let is_there = output.follow();
    let (path, shown) = (&output.path, &output.shown);
    let annotate = |note| TraceFile::open(path)?.annotate(note);
    if !is_there {
        // A process that began later has made a new file, which must not pass for the whole run.
        if is_trace(path) {
            let _ = annotate(Metadata::Unrecorded(
                "the file in which its run began was deleted".into(),
            ));
        }
        bail!(
            "the trace {shown:?} was deleted while it was being recorded, and its calls are lost"
        );
    }
    ensure!(is_trace(path), "the trace {shown:?} was overwritten while it was being recorded");
    let folded = match collector::spool::find(path).is_empty() {
        true => Ok(()),
        false => after_run::run(&after_run::Job::FoldSpools(path.into())).map(drop),
    };
    // Only now, so that whoever follows the trace sees the run end after its last call.
    let noted = annotate(Metadata::Run(run.clone())).map_err(Into::into);
    folded.and(noted).map_err(|error| {
        anyhow!("cannot finish {shown:?}: {error:#}; keep any .spool file with it")
    })
}

pub fn exit_code(run: &metadata::Run) -> ExitCode {
    signals::shell_status(run.status, run.signal).into()
}
