//! Puts calls, commands and losses into one table, for the formats that hold only one.

use super::columns::RecordBatch;
use super::source::ExportSource;
use crate::batch::{Batch, RowIndex};
use crate::pipeline::{self, Batcher};
use crate::schema::Column;
use crate::schema::tables::*;
use anyhow::Result;
use model::{Loss, TraceItem};

/// One kind of row, for a format that holds one table.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TableKind {
    Calls,
    Commands,
    Ranges,
}

/// The columns of a table. If it has several kinds of row, a `type` column distinguishes them.
pub fn columns(only: Option<TableKind>) -> Vec<Column> {
    let all = match only {
        None => {
            [&[Column::record_type], CALLS, COMMANDS, LOSSES, LOCATION, AFTER_LOCATION].concat()
        }
        Some(TableKind::Calls) => [CALLS, LOCATION].concat(),
        Some(TableKind::Commands) => [COMMANDS, LOCATION, AFTER_LOCATION].concat(),
        Some(TableKind::Ranges) => RANGES.into(),
    };
    let firsts = all.iter().enumerate().filter(|(index, column)| !all[..*index].contains(column));
    firsts.map(|(_, column)| *column).collect()
}

/// Passes batches of the table's rows through `encode` to `write`, as [`pipeline::run`] does.
pub fn export<O: Default + Send>(
    source: &ExportSource,
    only: Option<TableKind>,
    encode: impl Fn(&RecordBatch, &mut O) -> Result<()> + Sync,
    mut write: impl FnMut(&O) -> Result<()> + Send,
) -> Result<Vec<Loss>> {
    let produce = |rows: &mut Batcher<RowIndex>| {
        source.walk(|item| match (item, only) {
            (TraceItem::Call(..), None | Some(TableKind::Calls))
            | (TraceItem::Command(_), None | Some(TableKind::Commands))
            | (TraceItem::Range(..), Some(TableKind::Ranges)) => {
                rows.store(item).map_or(Ok(()), |row| rows.push(row))
            }
            _ => Ok(()),
        })
    };
    let transpose = |batch: &Batch<RowIndex>, (records, output): &mut (RecordBatch, O)| {
        records.clear();
        batch.rows.iter().for_each(|row| records.push(&batch.record(row)));
        encode(records, output)
    };
    let losses = pipeline::run(produce, transpose, |(_, output)| write(output))?;
    if only.is_none() && !losses.is_empty() {
        let mut output = O::default();
        encode(&RecordBatch::of(losses.iter()), &mut output)?;
        write(&output)?;
    }
    Ok(losses)
}
