//! `cltrace pause` and `cltrace resume`.

use anyhow::{Context, Result, ensure};
use collector::read::{ProcessStatus, Trace};
use collector::spool::{self, Order};
use std::path::PathBuf;
use terminal::{say, units};

#[derive(clap::Args)]
pub struct Switch {
    /// Traces that are being recorded on this machine
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
}

impl Switch {
    /// Returns once the processes have obeyed.
    pub fn execute(self, order: Order) -> Result<()> {
        let mut spools = Vec::new();
        for path in &self.traces {
            let trace =
                Trace::open(path, &|_, _| {}).with_context(|| format!("cannot read {path:?}"))?;
            let running =
                trace.recordings.into_iter().filter(|it| it.status == ProcessStatus::Running);
            spools.extend(running.filter_map(|it| it.spool));
        }
        ensure!(
            !spools.is_empty(),
            "no process is recording there: it has ended, or has not made its first OpenCL call"
        );
        let obeyed = spool::give(&spools.iter().map(AsRef::as_ref).collect::<Vec<_>>(), order)
            .context("cannot write to a spool")?;
        ensure!(
            obeyed == spools.len(),
            "{} did not answer, and may be stopped",
            units::counted((spools.len() - obeyed) as u64, "process")
        );
        let verb = if order == Order::Pause { "paused" } else { "resumed" };
        say(&format!("{verb} {}", units::counted(obeyed as u64, "process")));
        Ok(())
    }
}
