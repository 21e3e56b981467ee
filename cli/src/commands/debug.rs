//! `cltrace debug`.

use super::closing_summary;
use crate::debugger::{Breakpoint, Channel, Console, SavedModes, Session};
use crate::launch::application::{self, Request};
use anyhow::{Result, ensure};
use collector::{control, options};
use machine::channel::Directory;
use output::listing;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::sync::Mutex;
use terminal::say;

#[derive(clap::Args)]
pub struct Debug {
    /// Stop at a function or a glob, kernel:NAME[:N], or error [default: the first call]
    #[arg(short, long = "break", value_name = "WHAT")]
    breakpoints: Vec<Breakpoint>,
    /// Take the commands from FILE, one a line, or from stdin for -; at its end the application runs on
    #[arg(long, value_name = "FILE")]
    commands: Option<PathBuf>,
    #[command(flatten)]
    request: Request,
}

impl Debug {
    pub fn execute(self) -> Result<ExitCode> {
        static BUSY: Mutex<()> = Mutex::new(());
        let (mut application, directory) = (self.request.resolve()?, Directory::new()?);
        for setting in
            [options::FUNCTIONS, options::START_AFTER, options::STOP_AFTER, options::KEEP_LAST]
        {
            ensure!(
                application.settings.get(&setting).is_none(),
                "the debugger needs every call, so it cannot have {}",
                setting.name
            );
        }
        let console = Console::new(self.commands.as_deref(), false)?;
        let stdin = if console.takes_stdin() { Stdio::null() } else { Stdio::inherit() };
        let modes = console.is_interactive().then(SavedModes::now);
        let session = Session::new(Channel::open(&directory)?, console, self.breakpoints);

        // Without -o, the trace is temporary: only the debugger reads it.
        let keeps_trace = application.settings.get(&options::OUTPUT).is_some();
        if !keeps_trace {
            let trace = collector::cluster::escape(directory.path().join("trace").as_os_str());
            application.settings.set(&options::OUTPUT, trace);
        }
        application.settings.set(&options::STACKS, "on".into());
        application.environment.variables.insert(control::VARIABLE.into(), directory.path().into());
        let started = match application.start(|command| _ = command.stdin(stdin))? {
            Ok(started) => started,
            Err(status) => return Ok(status.into()),
        };
        let (trace, pid) = (started.recording.output.path.clone(), started.child.id());
        std::thread::spawn(move || {
            session
                .serve(&trace, pid, &BUSY)
                .unwrap_or_else(|error| say(&format!("{error:#}; the application runs on")));
        });

        let (run, recording) = started.wait()?;
        std::mem::forget(BUSY.lock());
        drop(modes);
        say(&listing::run(&run));
        if keeps_trace {
            closing_summary::report(&recording);
        }
        Ok(application::exit_code(&run))
    }
}
