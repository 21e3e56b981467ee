//! Reads NVIDIA's hardware counters for a launch.
//!
//! Nsight Compute profiles no OpenCL kernel, but the driver's binary is PTX, which runs under CUDA after
//! a few changes. So a worker runs it there, beneath `ncu`, and its outputs are held against OpenCL's.

mod cuda;
mod job;
mod module;
mod ncu;
mod outputs;
mod report;
mod text;
mod worker;

pub use outputs::Agreement;
pub use report::{Counters, LineCounters, Stall};
pub use worker::serve;

use crate::nvidia::{self, Build};
use crate::tool;
use anyhow::{Context, Result, bail};
use job::Job;
use kernel::hardware::Architecture;
use replay::scratch::Scratch;
use replay::session::LaunchSession;
use std::path::PathBuf;

/// `CL_DEVICE_UUID_KHR`. CUDA has the same number for a device, but may list devices in another order.
const DEVICE_UUID: u32 = 0x106A;

/// Where Nsight Compute's report is kept.
pub struct ReportFile {
    pub path: PathBuf,
    /// The name under which the user gets it. That is another if it is written on a server.
    pub shown: PathBuf,
}

/// Profiles the session's launch. An error says why there are no counters.
pub fn counters(session: &mut LaunchSession, report: &ReportFile) -> Result<Counters> {
    let Architecture::Nvidia(_) = session.architecture()? else {
        bail!(
            "cltrace reads only NVIDIA's counters, and the device is {}",
            session.device().name.device
        );
    };
    job::check(session.slice())?;
    let ncu = tool::find_cuda("ncu").context("Nsight Compute's ncu is not installed")?;
    let (build, scratch) = (Build::new(session)?, Scratch::new()?);
    let launch = session.slice().launch.clone();
    let registers = build.registers(&launch.name);
    let local = nvidia::local_size(session, registers)?;
    let local =
        local.context("the launch gives no local size, and the driver's choice cannot be told")?;
    let mut module = module::adapt(&build.ptx, &launch.name, &launch.arguments)?;
    module.ptx =
        module::with_source_files(&module.ptx, &build.sources, &scratch.path().join("source"))?;
    let (uuid, has_printf) = (session.device_info(DEVICE_UUID)?, module.has_printf);
    let job = Job::new(session.slice(), module, &local, uuid, build.register_limit())?;

    let draft = scratch.path().join("report.ncu-rep");
    let outcome = ncu::profile(&ncu, &job, session.inputs(), &draft)?;
    let agreement = outputs::judge(session, &outcome.outputs, job.ptx.contains("atom."))?;
    let (totals, lines) = ncu::export(&ncu, &draft)?;
    let mut counters = Counters::read(&totals, &lines, &build.sources, agreement)?;
    if let Some(own) = registers.filter(|&it| it != outcome.registers) {
        counters.notes.push(format!(
            "the kernel has {} registers under CUDA, and {own} under OpenCL",
            outcome.registers
        ));
    }
    counters.notes.extend(has_printf.then(|| "the counters leave out the work of `printf`".into()));
    if let Some(why) = session.program()?.why_no_source().filter(|_| counters.lines.is_empty()) {
        counters.notes.push(format!("no lines: {why}"));
    }
    match std::fs::copy(&draft, &report.path) {
        Ok(_) => counters.report = Some(report.shown.clone()),
        Err(error) => {
            counters.notes.push(format!("cannot write {}: {error}", report.path.display()))
        }
    }
    Ok(counters)
}
