//! `cltrace bisect`.

use super::array_output::ArrayOutput;
use crate::debugger::stepper;
use anyhow::Result;
use replay::numbers::compare::Tolerance;
use replay::whole::RunReplay;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use terminal::Progress;

#[derive(clap::Args)]
pub struct Bisect {
    /// A trace that was recorded with --capture-all. This runs the code that is in it
    trace: PathBuf,
    /// P.D as `info` prints it, or a part of a device's, vendor's or platform's name [default: one like the recorded]
    #[arg(long)]
    device: Option<String>,
    /// The device to compare it with [default: the recording]
    #[arg(long, value_name = "DEVICE")]
    against: Option<String>,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    arrays: ArrayOutput,
    /// Stop at the launch, and do not look for the expression that differs
    #[arg(long)]
    no_line: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Bisect {
    pub fn execute(self) -> Result<ExitCode> {
        let request = RunReplay {
            path: &self.trace,
            device: self.device.as_deref(),
            against: self.against.as_deref(),
            edits: &Default::default(),
            edited: None,
            tolerance: Some(self.tolerance),
            printed: Stdio::null,
        };
        let verdict = request.judge((!self.no_line).then_some(stepper::HOST), &Progress::new())?;
        let status = verdict.print(true, self.json)?;
        self.arrays.save_run(&self.trace, &verdict, true).map(|()| status)
    }
}
