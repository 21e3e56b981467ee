//! Starts a session's interpreter, with the variables that change what its driver does.

use super::LaunchSession;
use crate::engine::Runner;
use anyhow::Result;
use machine::worker::{Role, Worker};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

/// Changes how each interpreter's process is started.
pub type Prepare = Arc<dyn Fn(&mut Command) + Send + Sync>;

#[derive(Default)]
pub(super) struct Environment {
    variables: Vec<(String, OsString)>,
    printed: Option<PathBuf>,
    pub prepare: Option<Prepare>,
}

impl LaunchSession {
    /// Gives later interpreters these variables. `printed` is a file for what the driver and kernels
    /// print, which is complete after [`Runner::silence`] and one more reply.
    pub fn with_environment(self, variables: &[(&str, &OsStr)], printed: Option<&Path>) -> Self {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        let environment = Environment {
            variables: variables.collect(),
            printed: printed.map(Path::to_owned),
            prepare: None,
        };
        Self { environment, ..self }
    }

    pub(super) fn start_runner(&self) -> Result<Runner> {
        let Environment { variables, printed, prepare } = &self.environment;
        let mut command = Worker::command(Role::Interpreter);
        command.envs(variables.iter().cloned()).stdout(Stdio::null());
        if let Some(path) = printed {
            let file = std::fs::File::create(path)?;
            command.stdout(file.try_clone()?).stderr(file);
        }
        let adapt = |command: &mut Command| prepare.iter().for_each(|prepare| prepare(command));
        adapt(&mut command);
        let recorded = &self.slice.script.device;
        let mut runner = match &self.checker {
            Some(checker) => checker.runner_with(&self.device, recorded, adapt)?,
            None => Runner::start_with(command, &self.device, recorded, self.zones)?,
        };
        if printed.is_none() && prepare.is_none() {
            runner.silence()?;
        }
        Ok(runner)
    }
}
