//! `cltrace explain`.

use super::inputs::Inputs;
use analysis::explanation::{AnalysisPass, Explanation};
use analysis::schedule::what_if::WhatIf;
use analysis::window_flags::WindowFlags;
use anyhow::Result;
use std::io::Write;
use terminal::Progress;

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    selection: WindowFlags,
    /// Predict the wall time after kernel:NAME=FACTOR, transfer=FACTOR, build=FACTOR, host=FACTOR or wait:FILE:LINE=0
    #[arg(long, value_name = "CHANGE")]
    what_if: Vec<WhatIf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn execute(self) -> Result<()> {
        let progress = Progress::new();
        let trace = self.inputs.open_quietly(&progress)?;
        let window = self.selection.window(&trace, &progress)?;
        let AnalysisPass { summary, mut report, schedule } =
            AnalysisPass::over(&trace, &window, &progress, |_, _| {})?;
        let explanation =
            Explanation::of(&trace, &summary, &mut report, &schedule, &window, &self.what_if)?;
        drop(progress);
        terminal::warn_of(&summary.losses);
        let text = match self.json {
            true => serde_json::to_string_pretty(&explanation)? + "\n",
            false => output::explanation::full(&explanation, &trace),
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}
