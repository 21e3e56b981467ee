//! `cltrace report`.

use super::inputs::Inputs;
use crate::analysis::window::Selection;
use crate::export::destination::Destination;
use crate::output::{self, Progress};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    selection: Selection,
    /// The HTML file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Report {
    pub fn execute(self) -> Result<()> {
        let (output, progress) = (&self.output, Progress::new());
        let trace = self.inputs.open_for_check(&progress)?;
        let window = self.selection.window(&trace, &progress)?;
        let losses = Destination::fill(output, |to| {
            crate::report::write(&trace, &window, &self.inputs.traces, &progress, to.writer()?)
        })?;
        drop(progress);
        output::warn_of(&losses);
        Ok(())
    }
}
