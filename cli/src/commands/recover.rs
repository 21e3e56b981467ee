//! `cltrace recover`.

use crate::output::say;
use crate::units;
use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Recover {
    /// Trace files
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
}

impl Recover {
    pub fn execute(self) -> Result<()> {
        for path in &self.traces {
            let folded = collector::read::recover(path)
                .with_context(|| format!("cannot recover {path:?}"))?;
            say(&format!("folded {} into {path:?}", units::counted(folded as u64, "spool")));
        }
        Ok(())
    }
}
