//! `cltrace summary`.

use crate::analysis::summary::Summary;
use crate::model::Trace;
use crate::output::{self, Progress};
use anyhow::Result;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Summarise {
    /// Trace files
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Reads traces to the end, and warns of what they lack.
pub fn summarise(traces: &[PathBuf]) -> Result<Summary> {
    let progress = Progress::new();
    let summary = Summary::of(&Trace::open(traces, &progress)?, &progress)?;
    drop(progress);
    output::warn_of(&summary.losses);
    Ok(summary)
}

impl Summarise {
    pub fn execute(self) -> Result<()> {
        let summary = summarise(&self.traces)?;
        let text = match self.json {
            true => serde_json::to_string_pretty(&summary)? + "\n",
            false => output::summary::full(&summary),
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}
