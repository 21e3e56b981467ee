//! `cltrace convert`.

use super::inputs::Inputs;
use analysis::filter::TimeRange;
use anyhow::{Context, Result};
use output::export::destination::Destination;
use output::export::{ExportRequest, Format, TableKind};
use std::path::PathBuf;
use terminal::Progress;

#[derive(clap::Args)]
pub struct Convert {
    #[command(flatten)]
    inputs: Inputs,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The format [default: by the extension of OUT]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<Format>,
    /// For CSV and Parquet: only this kind of row, with only its columns
    #[arg(long, ignore_case = true)]
    table: Option<TableKind>,
    #[command(flatten)]
    range: TimeRange,
}

impl Convert {
    pub fn execute(self) -> Result<()> {
        let output = &self.output;
        let format = self.to.or_else(|| Format::of(output)).with_context(|| {
            format!(
                "cannot tell a format from the name {output:?}; end it with .json, .pftrace, \
                 .sqlite, .csv or .parquet, or give --to"
            )
        })?;
        let request = ExportRequest { format, range: &self.range, only: self.table };
        request.check()?;
        let progress = Progress::new();
        let trace = self.inputs.open(&progress)?;
        let losses = Destination::fill(output, |to| request.write(&trace, to, &progress))?;
        drop(progress);
        terminal::warn_of(&losses);
        Ok(())
    }
}
