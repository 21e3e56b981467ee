//! An application, in the form in which it travels to a server.

use crate::launch::application::Application;
use crate::launch::environment::Environment;
use crate::launch::output::{NewTrace, RunInputs};
use crate::launch::program;
use anyhow::{Result, bail};
use collector::options::{self, SETTINGS, Settings};
use collector::rewriting::Selection;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub argv: Vec<OsString>,
    /// The variables that the user's files add to the server's environment.
    pub variables: Vec<(OsString, OsString)>,
    /// The recording options, by name.
    settings: Vec<(String, OsString)>,
    /// What `sanitize` checks.
    checks: Option<Selection>,
    /// Where to run, and whether it is an error if the server has no such place.
    directory: (OsString, bool),
}

impl Launch {
    /// The user's end. It also starts the file that is to take the trace.
    pub fn new(application: &Application, directory: Option<&Path>) -> Result<(Self, NewTrace)> {
        let Application { argv, environment, settings, inputs, checks, .. } = application;
        // The server's linker is known here only if this machine has one of the same name.
        let name = program::behind_linker(Some(argv[0].as_ref()), argv).unwrap_or(&argv[0]);
        let inputs = RunInputs { argv, files: inputs };
        let trace = NewTrace::create(settings.get(&options::OUTPUT), name, inputs)?;
        let given = SETTINGS.iter().filter(|it| it.name != options::OUTPUT.name);
        let launch = Self {
            argv: argv.clone(),
            checks: checks.clone(),
            variables: environment.from_files.clone(),
            settings: given
                .filter_map(|it| Some((it.name.into(), settings.get(it)?.into())))
                .collect(),
            directory: directory
                .map_or((std::env::current_dir().unwrap_or_default().into(), false), |it| {
                    (it.into(), true)
                }),
        };
        Ok((launch, trace))
    }

    /// The server's end. It enters the application's directory.
    pub fn prepare(self, trace: &Path) -> Result<Application> {
        let (directory, is_required) = self.directory;
        if let Some(error) = std::env::set_current_dir(&directory).err().filter(|_| is_required) {
            bail!("cannot enter {directory:?} on the server: {error}");
        }
        let (mut environment, mut settings) = (Environment::with_files(&[])?, Settings::default());
        environment.variables.extend(self.variables);
        for (name, value) in self.settings {
            if let Some(setting) = SETTINGS.iter().find(|it| it.name == name) {
                settings.set(setting, value);
            }
        }
        settings.set(&options::OUTPUT, collector::cluster::escape(trace.as_os_str()));
        Ok(Application {
            argv: self.argv,
            environment,
            settings,
            config: None,
            inputs: Vec::new(),
            checks: self.checks,
        })
    }
}
