//! `cltrace summary`.

use super::inputs::Inputs;
use analysis::summary::Summary;
use analysis::window_flags::WindowFlags;
use anyhow::Result;
use std::io::Write;
use terminal::Progress;

#[derive(clap::Args)]
pub struct Summarise {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    selection: WindowFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Summarise {
    pub fn execute(self) -> Result<()> {
        let progress = Progress::new();
        let trace = self.inputs.open_quietly(&progress)?;
        let summary = Summary::of(&trace, &self.selection.window(&trace, &progress)?, &progress)?
            .with_lines();
        drop(progress);
        terminal::warn_of(&summary.losses);
        let text = match self.json {
            true => serde_json::to_string_pretty(&summary)? + "\n",
            false => output::summary::full(&summary, &trace),
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}
