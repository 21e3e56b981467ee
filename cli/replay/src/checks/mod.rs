//! Runs the interpreter as `cltrace sanitize` runs an application, so that each of its launches is checked.

mod launch;

use crate::engine::Runner;
use crate::scratch;
use anyhow::Result;
use collector::format::verdict::Verdict;
use collector::options;
use collector::rewriting::Selection;
use collector::sanitizer::Checks;
use machine::choice::Device;
use machine::worker::{Role, Worker};
use model::Identity;
use rewriter::Rewriter;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

/// Serves any number of interpreters, one at a time.
pub struct Checker {
    rewriter: Rewriter,
    library: PathBuf,
    pub(crate) checks: Checks,
    verdicts: Arc<Mutex<Vec<Verdict>>>,
}

impl Checker {
    /// `library` is the path of `libcltrace.so`.
    pub fn start(library: &Path, checks: Checks) -> Result<Self> {
        let selection =
            Selection { checks, kernels: Vec::new(), captures: false, reports_every_launch: true };
        let (rewriter, verdicts) = (Rewriter::open(&selection)?, Arc::<Mutex<Vec<_>>>::default());
        scratch::remove_at_exit(rewriter.directory())?;
        let sink = verdicts.clone();
        rewriter.serve(move |_, verdict| _ = sink.lock().map(|mut all| all.push(verdict)))?;
        Ok(Self { rewriter, library: library.into(), checks, verdicts })
    }

    /// Starts an interpreter whose launches are checked. What its kernels print is discarded.
    pub fn runner(&self, device: &Device, recorded: &Identity) -> Result<Runner> {
        self.runner_with(device, recorded, |_| {})
    }

    /// `prepare` may change how the interpreter's process is started.
    pub fn runner_with(
        &self,
        device: &Device,
        recorded: &Identity,
        prepare: impl FnOnce(&mut Command),
    ) -> Result<Runner> {
        let mut command = Worker::command(Role::Interpreter);
        for setting in options::SETTINGS {
            command.env_remove(setting.variable());
        }
        let preloaded =
            std::env::var_os("LD_PRELOAD").into_iter().chain([self.library.clone().into()]);
        let mut trace = collector::cluster::escape(self.rewriter.directory().as_os_str());
        trace.push("/%p.cltrace");
        command
            .stdout(Stdio::null())
            .env("LD_PRELOAD", preloaded.collect::<Vec<_>>().join(OsStr::new(":")))
            .env_remove(options::CONFIG_VARIABLE)
            .env(options::OUTPUT.variable(), trace)
            .env(options::DEVICE_TIMING.variable(), "off")
            .envs([self.rewriter.variable()]);
        prepare(&mut command);
        Runner::start_checked(command, device, recorded)
    }

    /// The verdicts since the last call. That of a launch has come once the interpreter has answered a later
    /// request.
    pub fn take_verdicts(&self) -> Vec<Verdict> {
        self.verdicts.lock().map(|mut all| std::mem::take(&mut *all)).unwrap_or_default()
    }
}
