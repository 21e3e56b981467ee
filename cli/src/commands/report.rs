//! `cltrace report`.

use super::inputs::Inputs;
use analysis::window_flags::WindowFlags;
use anyhow::Result;
use output::export::destination::Destination;
use std::path::PathBuf;
use terminal::Progress;

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    selection: WindowFlags,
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
            output::report::write(&trace, &window, &self.inputs.traces, &progress, to.writer()?)
        })?;
        drop(progress);
        terminal::warn_of(&losses);
        Ok(())
    }
}
