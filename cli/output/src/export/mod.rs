//! Exports a trace in the formats of other tools. Each format has a file here.

mod chrome;
mod columns;
mod csv;
pub mod destination;
mod parquet;
mod perfetto;
mod source;
mod sqlite;
mod table;
mod timeline;

pub use table::TableKind;

use analysis::filter::TimeRange;
use anyhow::{Result, ensure};
use destination::Destination;
use model::{Loss, Trace};
use source::ExportSource;
use std::path::Path;
use terminal::Progress;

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

/// What to convert, and to what.
pub struct ExportRequest<'a> {
    pub format: Format,
    pub range: &'a TimeRange,
    pub only: Option<TableKind>,
}

impl ExportRequest<'_> {
    pub fn check(&self) -> Result<()> {
        let is_one_table = matches!(self.format, Format::Csv | Format::Parquet);
        ensure!(self.only.is_none() || is_one_table, "--table is only for CSV and Parquet");
        self.range.check()
    }

    /// Writes the export, and returns the trace's losses.
    pub fn write(&self, trace: &Trace, to: &Destination, progress: &Progress) -> Result<Vec<Loss>> {
        let source = &ExportSource { trace, range: self.range, progress };
        match self.format {
            Format::Chrome => chrome::export(source, to.writer()?),
            Format::Perfetto => perfetto::export(source, to.writer()?),
            Format::Sqlite => sqlite::export(source, to.by_name(sqlite::open)?),
            Format::Csv => csv::export(source, self.only, to.writer()?),
            Format::Parquet => parquet::export(source, self.only, to.writer()?),
        }
    }
}
