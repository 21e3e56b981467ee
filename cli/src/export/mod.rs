//! Writes a trace in the formats of other tools, a file for each.

mod chrome;
mod csv;
pub mod destination;
mod parquet;
mod perfetto;
mod sqlite;
mod table;
mod timeline;

pub use table::Only;

use crate::analysis::filter::TimeRange;
use crate::model::{Loss, ProgressSink, Trace, TraceItem};
use anyhow::{Result, ensure};
use destination::Destination;
use std::path::Path;
use table::Flat;
use timeline::Timeline;

/// A format to convert to.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A timeline in Chrome's trace JSON (.json)
    Chrome,
    /// A timeline in Perfetto's own format, which suits large traces (.pftrace)
    Perfetto,
    /// A database with the tables calls, commands, processes, ranges and losses (.sqlite)
    Sqlite,
    /// One table, for spreadsheets (.csv)
    Csv,
    /// One table, for DuckDB, Spark or pandas (.parquet)
    Parquet,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Chrome),
            "pftrace" | "perfetto-trace" => Some(Self::Perfetto),
            "sqlite" | "sqlite3" | "db" => Some(Self::Sqlite),
            "csv" => Some(Self::Csv),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

/// Takes a trace's events one at a time.
trait Exporter {
    fn event(&mut self, event: TraceItem) -> Result<()>;

    fn finish(self: Box<Self>, losses: &[Loss]) -> Result<()>;
}

/// What to convert, and to what.
pub struct Request<'a> {
    pub format: Format,
    pub range: &'a TimeRange,
    pub only: Option<Only>,
}

impl Request<'_> {
    pub fn check(&self) -> Result<()> {
        let is_one_table = matches!(self.format, Format::Csv | Format::Parquet);
        ensure!(self.only.is_none() || is_one_table, "--table is only for CSV and Parquet");
        self.range.check()
    }

    /// Returns what the trace lacks.
    pub fn write(
        &self,
        trace: &Trace,
        to: &Destination,
        progress: &dyn ProgressSink,
    ) -> Result<Vec<Loss>> {
        let Self { range, only, .. } = *self;
        let mut exporter: Box<dyn Exporter> = match self.format {
            Format::Chrome => {
                Box::new(Timeline::new(chrome::Chrome::new(to.writer()?)?, trace, range)?)
            }
            Format::Perfetto => {
                Box::new(Timeline::new(perfetto::Perfetto::new(to.writer()?), trace, range)?)
            }
            Format::Sqlite => Box::new(to.by_name(|path| sqlite::Sqlite::new(path, trace))?),
            Format::Csv => {
                Box::new(Flat::new(only, |columns| csv::Csv::new(to.writer()?, columns))?)
            }
            Format::Parquet => {
                Box::new(Flat::new(only, |columns| parquet::Parquet::new(to.writer()?, columns))?)
            }
        };
        let losses = trace.walk(progress, |event| {
            if range.holds(event) { exporter.event(event) } else { Ok(()) }
        })?;
        exporter.finish(&losses)?;
        Ok(losses)
    }
}
