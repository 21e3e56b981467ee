//! `cltrace report`.

use super::inputs::Inputs;
use crate::export::destination::Destination;
use crate::output::{self, Progress};
use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    inputs: Inputs,
    /// The HTML file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Report {
    pub fn execute(self) -> Result<()> {
        let (output, progress) = (&self.output, Progress::new());
        let trace = self.inputs.open(&progress)?;
        let write = || {
            let destination = Destination::open(output)?;
            let losses = crate::report::write(
                &trace,
                &self.inputs.traces,
                &progress,
                destination.writer()?,
            )?;
            destination.commit().map(|()| losses)
        };
        let losses = write().with_context(|| format!("cannot write {output:?}"))?;
        drop(progress);
        output::warn_of(&losses);
        Ok(())
    }
}
