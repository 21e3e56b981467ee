//! Runs Nsight Compute's `ncu`: over the worker, and then over its own report.

use super::job::{Job, Outcome, Reply};
use crate::tool;
use anyhow::{Context, Result, bail};
use collector::format::metadata::Bytes;
use machine::worker::{Role, Worker};
use std::path::Path;

/// What the report holds: the set `full`, without its timelines and the links between GPUs.
const SECTIONS: [&str; 11] = [
    "SpeedOfLight",
    "ComputeWorkloadAnalysis",
    "MemoryWorkloadAnalysis",
    "MemoryWorkloadAnalysis_Chart",
    "MemoryWorkloadAnalysis_Tables",
    "SchedulerStats",
    "WarpStateStats",
    "InstructionStats",
    "LaunchStats",
    "Occupancy",
    "SourceCounters",
];

const NO_PERMISSION: &str = "the driver lets only root read the counters; run as root, or load the \
    driver with NVreg_RestrictProfilingToAdminUsers=0";

/// Why `ncu` has failed, from what it printed.
fn cause(printed: &str) -> Option<String> {
    if printed.contains("ERR_NVGPUCTRPERM") {
        return Some(NO_PERMISSION.into());
    }
    let errors: Vec<_> = printed.lines().filter_map(|it| it.strip_prefix("==ERROR== ")).collect();
    (!errors.is_empty()).then(|| format!("ncu failed: {}", errors.join("; ")))
}

/// Runs a job under `ncu`, which writes `report`.
pub fn profile(ncu: &Path, job: &Job, inputs: &[Vec<u8>], report: &Path) -> Result<Outcome> {
    let log_path = report.with_extension("log");
    let log = std::fs::File::create(&log_path)?;
    let mut command = tool::command(ncu);
    // By default `ncu` locks the GPU's clocks, which slows the kernel and the GPU's other users.
    command.args(["--clock-control", "none", "--import-source", "yes"]);
    command.args(SECTIONS.iter().flat_map(|it| ["--section", it]));
    // `ncu` would expand a percent sign in the directory's name.
    command.arg("--export").arg(report.file_name().unwrap_or_default());
    command.current_dir(report.with_file_name("")).stdout(log.try_clone()?).stderr(log);
    let worker = Worker::start(Worker::command_under(command, Role::Cuda)?);
    let Worker { mut process, mut connection } = worker.context("cannot run ncu")?;
    // If the worker ends early, its reply or the log tells more than the broken pipe.
    let _ = (connection.post(job))
        .and_then(|()| inputs.iter().try_for_each(|it| connection.post(&Bytes::from(it.clone()))))
        .and_then(|()| connection.flush());
    let reply: Option<Reply> = connection.receive();
    let status = process.wait()?;
    let printed = String::from_utf8_lossy(&std::fs::read(log_path)?).into_owned();
    match (cause(&printed), reply) {
        (Some(cause), _) => bail!(cause),
        (None, Some(Err(failure))) => bail!("under CUDA, {failure}"),
        (None, Some(Ok(outcome))) if report.exists() => Ok(outcome),
        (None, _) => bail!("ncu wrote no report ({status}): {}", tool::complaint(&printed)),
    }
}

/// A report as CSV: the kernel's metrics, and those of each instruction under its source line.
pub fn export(ncu: &Path, report: &Path) -> Result<(String, String)> {
    let page = |options: &[&str]| {
        let mut command = tool::command(ncu);
        command.arg("--import").arg(report).args(["--csv", "--print-units", "base"]);
        tool::run(command.args(options)).map(|it| it.stdout)
    };
    // A kernel without line information has no such page.
    let lines = page(&["--page", "source", "--print-source", "cuda,sass"]).unwrap_or_default();
    Ok((page(&["--page", "raw"])?, lines))
}
