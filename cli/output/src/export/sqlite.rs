//! Exports a trace as an SQLite database.

use super::columns::{Cell, RecordBatch};
use super::source::ExportSource;
use super::table::{self, TableKind};
use crate::batch::{Batch, RowIndex};
use crate::pipeline::{self, Batcher};
use crate::schema::{Column, DataType, tables};
use anyhow::Result;
use model::Loss;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

/// One statement adds this many rows, which spreads the cost of running it.
const ROWS_AT_ONCE: usize = 32;

struct Table {
    name: &'static str,
    columns: Vec<Column>,
}

impl Table {
    fn create(database: &Connection, name: &'static str, columns: Vec<Column>) -> Result<Self> {
        let declare = |&column: &Column| match column.data_type() {
            _ if column == Column::id => "id INTEGER PRIMARY KEY".into(),
            DataType::Integer => format!("\"{}\" INTEGER", column.name()),
            DataType::Real => format!("\"{}\" REAL", column.name()),
            DataType::Text => format!("\"{}\" TEXT", column.name()),
        };
        let declared: Vec<String> = columns.iter().map(declare).collect();
        database.execute_batch(&format!("CREATE TABLE {name} ({})", declared.join(", ")))?;
        Ok(Self { name, columns })
    }

    fn insert(&self, database: &Connection, batch: &RecordBatch) -> Result<()> {
        let mut cursors: Vec<_> = self.columns.iter().map(|&it| batch.cursor(it)).collect();
        let (row, mut done) = (format!("({})", vec!["?"; cursors.len()].join(",")), 0);
        for count in [ROWS_AT_ONCE, 1] {
            // A failed export is thrown away, so no statement needs to be undone.
            let rows = vec![row.as_str(); count].join(",");
            let sql = format!("INSERT OR FAIL INTO {} VALUES {rows}", self.name);
            let mut statement = database.prepare_cached(&sql)?;
            // A statement keeps its bindings when it has run, so bind only the cells that changed.
            let mut bound = vec![Cell::Null; count * cursors.len()];
            while done + count <= batch.rows {
                let mut parameters = (1..).zip(&mut bound);
                for row in done..done + count {
                    for (cursor, (parameter, bound)) in cursors.iter_mut().zip(&mut parameters) {
                        let cell = cursor.next(row);
                        if std::mem::replace(bound, cell) != cell {
                            statement.raw_bind_parameter::<usize, _>(parameter, value(cell))?;
                        }
                    }
                }
                statement.raw_execute()?;
                done += count;
            }
            statement.clear_bindings();
        }
        Ok(())
    }
}

fn value(cell: Cell<'_>) -> ValueRef<'_> {
    match cell {
        Cell::Null => ValueRef::Null,
        Cell::Integer(number) => ValueRef::Integer(number),
        Cell::Real(number) => ValueRef::Real(number),
        Cell::Text(text) => ValueRef::Text(text),
    }
}

/// Opens the empty temporary file at `path`. It is discarded on failure, so it needs no journal.
pub fn open(path: &std::path::Path) -> Result<Connection> {
    let database = Connection::open(path)?;
    // Large pages take fewer system calls.
    database.pragma_update(None, "page_size", 32 << 10)?;
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
    // Write now, because SQLite needs the file's name for its first write.
    Table::create(&database, "processes", tables::PROCESSES.into())?;
    Ok(database)
}

pub fn export(source: &ExportSource, mut database: Connection) -> Result<Vec<Loss>> {
    let processes = RecordBatch::of(source.trace.processes.iter().map(|it| &**it));
    Table { name: "processes", columns: tables::PROCESSES.into() }.insert(&database, &processes)?;
    let all = [
        Table::create(&database, "calls", table::columns(Some(TableKind::Calls)))?,
        Table::create(&database, "commands", table::columns(Some(TableKind::Commands)))?,
        Table::create(&database, "ranges", tables::RANGES.into())?,
    ];
    let produce = |rows: &mut Batcher<RowIndex>| {
        source.walk(|item| rows.store(item).map_or(Ok(()), |row| rows.push(row)))
    };
    let transpose = |batch: &Batch<RowIndex>, records: &mut [RecordBatch; 3]| {
        records.iter_mut().for_each(RecordBatch::clear);
        for row in &batch.rows {
            let table = match row {
                RowIndex::Call(_) => 0,
                RowIndex::Command(_) => 1,
                RowIndex::Range(_) => 2,
            };
            records[table].push(&batch.record(row));
        }
        Ok(())
    };
    // Only an exclusive reference to a connection can go to another thread.
    let writer = &mut database;
    let losses = pipeline::run(produce, transpose, move |records| {
        all.iter().zip(records).try_for_each(|(table, batch)| table.insert(writer, batch))
    })?;
    Table::create(&database, "losses", tables::LOSSES.into())?
        .insert(&database, &RecordBatch::of(losses.iter()))?;
    database.execute_batch("COMMIT")?;
    Ok(losses)
}
