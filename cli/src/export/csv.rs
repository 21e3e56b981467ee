//! CSV, as RFC 4180 has it.

use super::table::{Cell, Column, Sheet};
use anyhow::Result;
use std::fs::File;
use std::io::BufWriter;

pub struct Csv(csv::Writer<BufWriter<File>>);

impl Csv {
    pub fn new(out: BufWriter<File>, columns: &[Column]) -> Result<Self> {
        let mut sheet = Self(csv::Writer::from_writer(out));
        sheet.add(columns.iter().map(|(name, _)| Cell::Text((*name).into())).collect())?;
        Ok(sheet)
    }
}

fn text(cell: Cell) -> String {
    match cell {
        Cell::Null => String::new(),
        Cell::Integer(number) => number.to_string(),
        Cell::Real(number) => number.to_string(),
        // A spreadsheet would take these for formulas, even within quotes.
        Cell::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Cell::Text(text) => text,
    }
}

impl Sheet for Csv {
    fn add(&mut self, row: Vec<Cell>) -> Result<()> {
        self.0.write_record(row.into_iter().map(text)).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause.into(),
            other => anyhow::anyhow!("{other:?}"),
        })
    }

    fn finish(mut self) -> Result<()> {
        Ok(self.0.flush()?)
    }
}
