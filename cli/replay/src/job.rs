//! What a worker is told to do, and what it says afterwards. Both pass through files.

use crate::capture::Capture;
use crate::recipe::Recipe;
use anyhow::{Context, Result};
use collector::format::capture::Launch;
use collector::format::wire;
use machine::opencl::DeviceName;
use model::names;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// The hidden subcommand that runs a worker.
pub const SUBCOMMAND: &str = "replay-worker";

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub recipe: Recipe,
    pub launch: Launch,
    /// The regions that get no contents.
    pub left_blank: Vec<bool>,
    /// None is the simulator, which finds accesses out of bounds without guard zones.
    pub device: Option<DeviceName>,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Runs it, saves its outputs as `replayed`, and times so many further runs. None is as many as are
    /// quick, up to ten.
    Time(Option<u32>),
    /// Runs it on the inputs `poisoned`, and saves its outputs as this stage.
    RunPoisoned(String),
    /// Runs it until each of these regions has differed from `replayed`, and saves those as `varied`.
    Vary(Vec<usize>),
    /// Finds out the regions' addresses, and launches nothing.
    TellAddresses,
}

/// How far a worker has come. It saves this before each step that may be its last.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    /// The driver has got as far as the launch.
    pub has_launched: bool,
    pub has_finished: bool,
    pub error: Option<String>,
    /// The types of the kernel's parameters, as the driver names them.
    pub types: Vec<String>,
    pub has_variables: bool,
    /// The regions beyond which it wrote, each with the first such byte.
    pub overruns: Vec<(usize, i64)>,
    /// In nanoseconds.
    pub times: Vec<u64>,
    /// Those of the regions, as a kernel sees them.
    pub addresses: Vec<u64>,
}

impl Job {
    pub fn new(capture: &Capture, recipe: Recipe) -> Self {
        let left_blank = vec![false; capture.launch.regions.len()];
        Self {
            recipe,
            launch: capture.launch.clone(),
            left_blank,
            device: None,
            task: Task::Time(Some(0)),
        }
    }

    /// Returns the command line of a worker that does it.
    pub fn post(&self, directory: &Path) -> Result<[OsString; 3]> {
        std::fs::write(directory.join("job"), wire::encode(self))?;
        Progress::default().save(directory)?;
        Ok([std::env::current_exe()?.into(), SUBCOMMAND.into(), directory.into()])
    }

    pub fn read(directory: &Path) -> Result<Self> {
        wire::decode(&std::fs::read(directory.join("job"))?).context("the job is damaged")
    }
}

fn progress_file(directory: &Path) -> PathBuf {
    directory.join("progress")
}

impl Progress {
    pub fn save(&self, directory: &Path) -> Result<()> {
        Ok(std::fs::write(progress_file(directory), wire::encode(self))?)
    }

    /// What a worker has left. If it died, that is its error.
    pub fn after(directory: &Path, status: ExitStatus) -> Result<Self> {
        let mut progress: Self =
            wire::decode(&std::fs::read(progress_file(directory))?).unwrap_or_default();
        if !progress.has_finished && progress.error.is_none() {
            let how = status.signal().map_or(status.to_string(), names::signal);
            let when =
                if progress.has_launched { "while the kernel ran" } else { "before the launch" };
            progress.error = Some(format!("the process ended with {how} {when}"));
        }
        Ok(progress)
    }
}
