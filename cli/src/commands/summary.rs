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

impl Summarise {
    pub fn execute(self) -> Result<()> {
        let progress = Progress::new();
        let summary = Summary::of(&Trace::open(&self.traces, &[], &progress)?, &progress)?;
        drop(progress);
        output::warn_of(&summary.losses);
        let text = match self.json {
            true => serde_json::to_string_pretty(&summary)? + "\n",
            false => output::summary::full(&summary),
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}
