//! The columns of the tabular exports. They are the keys of `dump --json`, and as much a promise.

use super::Exporter;
use crate::model::{Loss, TraceItem};
use crate::output::json::{Keys, Record};
use Type::{Integer, Real, Text};
use anyhow::Result;
use serde_json::Value;

/// What a column holds. Arrays and objects are text, in JSON.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Integer,
    Real,
    Text,
}

pub type Column = (&'static str, Type);

#[rustfmt::skip]
pub const CALLS: &[Column] = &[
    ("pid", Integer), ("tid", Integer), ("id", Integer), ("function", Text), ("start_ns", Integer),
    ("end_ns", Integer), ("status", Text), ("args", Text), ("result", Text), ("outcome", Text),
    ("return_address", Text), ("process", Integer),
];

/// Of calls and commands. These come after all others, which keep their positions.
pub const LOCATION: &[Column] = &[
    ("location", Text),
    ("caller", Text),
    ("module_offset", Text),
    ("stack", Text),
    ("rank", Integer),
];

/// Of commands, after their location.
pub const AFTER_LOCATION: &[Column] =
    &[("range", Text), ("scalar_registers", Integer), ("sub_group_size", Integer)];

#[rustfmt::skip]
pub const COMMANDS: &[Column] = &[
    ("pid", Integer), ("call", Integer), ("queue", Text), ("command", Text), ("kernel", Text),
    ("bytes", Integer), ("queued_ns", Integer), ("submit_ns", Integer), ("start_ns", Integer),
    ("end_ns", Integer), ("reason", Text), ("direction", Text), ("device", Text),
    ("device_name", Text), ("context", Text), ("process", Integer), ("program", Text),
    ("build_options", Text), ("args", Text), ("global_size", Text), ("local_size", Text),
    ("global_offset", Text), ("local_memory_bytes", Integer), ("private_memory_bytes", Integer),
    ("registers", Integer), ("spill_bytes", Integer), ("occupancy", Real), ("occupancy_limit", Text),
];

#[rustfmt::skip]
pub const PROCESSES: &[Column] = &[
    ("pid", Integer), ("host", Text), ("argv", Text), ("cwd", Text), ("exe", Text), ("env", Text),
    ("process", Integer), ("parent_pid", Integer), ("start_ns", Integer), ("start_unix_ns", Integer),
    ("state", Text), ("rank", Integer),
];

#[rustfmt::skip]
pub const RANGES: &[Column] = &[
    ("pid", Integer), ("tid", Integer), ("name", Text), ("start_ns", Integer), ("end_ns", Integer),
    ("depth", Integer), ("process", Integer), ("rank", Integer),
];

pub const LOSSES: &[Column] = &[("pid", Integer), ("reason", Text), ("calls", Integer)];

/// The value in one column of one row.
pub enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
}

/// A record as a row.
pub fn row<T: Record>(record: &T, columns: &[Column]) -> Result<Vec<Cell>> {
    let mut keys = serde_json::to_value(Keys(record))?;
    keys["type"] = T::TYPE.into();
    let cell = |(name, ty): &Column| match (keys.get_mut(name).map(Value::take), ty) {
        (None | Some(Value::Null), _) => Cell::Null,
        (Some(value), Integer) => value.as_i64().map_or(Cell::Null, Cell::Integer),
        (Some(value), Real) => value.as_f64().map_or(Cell::Null, Cell::Real),
        (Some(Value::String(text)), Text) => Cell::Text(text),
        (Some(value), Text) => Cell::Text(value.to_string()),
    };
    Ok(columns.iter().map(cell).collect())
}

/// One kind of row, for a format that holds one table.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Only {
    Calls,
    Commands,
}

/// A format that holds one table.
pub trait Sheet {
    fn add(&mut self, row: Vec<Cell>) -> Result<()>;
    fn finish(self) -> Result<()>;
}

/// Puts calls, commands and losses into one table, which a `type` column tells apart.
pub struct Flat<S> {
    sheet: S,
    only: Option<Only>,
    columns: Vec<Column>,
}

impl<S: Sheet> Flat<S> {
    pub fn new(only: Option<Only>, open: impl FnOnce(&[Column]) -> Result<S>) -> Result<Self> {
        let mut columns = match only {
            None => [&[("type", Text)], CALLS, COMMANDS, LOSSES].concat(),
            Some(Only::Calls) => CALLS.into(),
            Some(Only::Commands) => COMMANDS.into(),
        };
        columns.extend(LOCATION);
        columns.extend(AFTER_LOCATION.iter().filter(|_| only != Some(Only::Calls)));
        let mut seen = std::collections::HashSet::new();
        columns.retain(|(name, _)| seen.insert(*name));
        Ok(Self { sheet: open(&columns)?, only, columns })
    }
}

impl<S: Sheet> Exporter for Flat<S> {
    fn event(&mut self, event: TraceItem) -> Result<()> {
        match (event, self.only) {
            (TraceItem::Call(call, _), None | Some(Only::Calls)) => {
                self.sheet.add(row(call, &self.columns)?)
            }
            (TraceItem::Command(command), None | Some(Only::Commands)) => {
                self.sheet.add(row(command, &self.columns)?)
            }
            _ => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>, losses: &[Loss]) -> Result<()> {
        for loss in losses.iter().filter(|_| self.only.is_none()) {
            self.sheet.add(row(loss, &self.columns)?)?;
        }
        self.sheet.finish()
    }
}
