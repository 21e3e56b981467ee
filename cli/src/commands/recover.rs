//! `cltrace recover`.

use anyhow::{Context, Result};
use std::path::PathBuf;
use terminal::{say, units};

#[derive(clap::Args)]
pub struct Recover {
    /// Trace files
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Also put the source lines of its calls into it, for a machine without the binaries
    #[arg(long)]
    source_lines: bool,
}

impl Recover {
    pub fn execute(self) -> Result<()> {
        for path in &self.traces {
            let folded = collector::read::recover(path)
                .with_context(|| format!("cannot recover {path:?}"))?;
            if self.source_lines {
                crate::embed::source_lines(path)
                    .with_context(|| format!("cannot add to {path:?}"))?;
            }
            say(&format!("folded {} into {path:?}", units::counted(folded as u64, "spool")));
        }
        Ok(())
    }
}
