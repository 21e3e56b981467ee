//! An SQLite database.

use super::Exporter;
use super::table::{self, Cell, Column, Type};
use crate::model::{Loss, Trace, TraceItem};
use crate::output::json::Record;
use anyhow::Result;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use std::path::Path;

/// A table, and the statement that adds a row to it.
struct Table {
    columns: Vec<Column>,
    insert: String,
}

impl Table {
    fn create(database: &Connection, name: &str, columns: &[Column]) -> Result<Self> {
        let declare = |(name, ty): &Column| match ty {
            Type::Integer if *name == "id" => "id INTEGER PRIMARY KEY".into(),
            Type::Integer => format!("\"{name}\" INTEGER"),
            Type::Real => format!("\"{name}\" REAL"),
            Type::Text => format!("\"{name}\" TEXT"),
        };
        let declared: Vec<String> = columns.iter().map(declare).collect();
        database.execute_batch(&format!("CREATE TABLE {name} ({})", declared.join(", ")))?;
        Ok(Self {
            columns: columns.into(),
            insert: format!("INSERT INTO {name} VALUES ({})", vec!["?"; columns.len()].join(", ")),
        })
    }

    fn add(&self, database: &Connection, record: &impl Record) -> Result<()> {
        let values = table::row(record, &self.columns)?.into_iter().map(|cell| match cell {
            Cell::Null => Value::Null,
            Cell::Integer(number) => Value::Integer(number),
            Cell::Real(number) => Value::Real(number),
            Cell::Text(text) => Value::Text(text),
        });
        Ok(database.prepare_cached(&self.insert)?.execute(params_from_iter(values)).map(drop)?)
    }
}

pub struct Sqlite {
    database: Connection,
    calls: Table,
    commands: Table,
    ranges: Table,
}

impl Sqlite {
    /// `path` is an empty draft, which is thrown away on failure and so needs no journal.
    pub fn new(path: &Path, trace: &Trace) -> Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
        let processes = Table::create(&database, "processes", table::PROCESSES)?;
        trace.processes.iter().try_for_each(|process| processes.add(&database, &**process))?;
        let calls = Table::create(&database, "calls", &[table::CALLS, table::LOCATION].concat())?;
        let commands = Table::create(
            &database,
            "commands",
            &[table::COMMANDS, table::LOCATION, table::AFTER_LOCATION].concat(),
        )?;
        let ranges = Table::create(&database, "ranges", table::RANGES)?;
        Ok(Self { database, calls, commands, ranges })
    }
}

impl Exporter for Sqlite {
    fn event(&mut self, event: TraceItem) -> Result<()> {
        match event {
            TraceItem::Call(call, _) => self.calls.add(&self.database, call),
            TraceItem::Command(command) => self.commands.add(&self.database, command),
            TraceItem::Range(process, range) => self.ranges.add(&self.database, &(process, range)),
            TraceItem::Allocation(_)
            | TraceItem::Program(..)
            | TraceItem::Capture(_)
            | TraceItem::ProcessEnd(_) => Ok(()),
        }
    }

    fn finish(self: Box<Self>, losses: &[Loss]) -> Result<()> {
        let table = Table::create(&self.database, "losses", table::LOSSES)?;
        losses.iter().try_for_each(|loss| table.add(&self.database, loss))?;
        Ok(self.database.execute_batch("COMMIT")?)
    }
}
