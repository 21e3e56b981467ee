//! A few thousand rows with all that they refer to, which one thread encodes.

use crate::schema::{FieldWriter, Record};
use model::{CallBuffer, Command, ProcessIds, Range};

/// A position in one of a batch's lists.
#[derive(Clone, Copy)]
pub enum Row {
    Call(usize),
    Command(usize),
    Range(usize),
}

/// `R` is a [`Row`], or what a format wraps one in.
pub struct Batch<R> {
    pub rows: Vec<R>,
    pub calls: CallBuffer,
    pub commands: Vec<Command>,
    pub ranges: Vec<(ProcessIds, Range)>,
}

impl<R> Default for Batch<R> {
    fn default() -> Self {
        let (rows, calls, commands, ranges) = Default::default();
        Self { rows, calls, commands, ranges }
    }
}

impl<R> Batch<R> {
    pub fn record(&self, row: &Row) -> impl Record {
        (self, *row)
    }

    pub(super) fn clear(&mut self) {
        self.rows.clear();
        self.calls.clear();
        self.commands.clear();
        self.ranges.clear();
    }
}

impl<R> Record for (&Batch<R>, Row) {
    #[inline]
    fn fields(&self, out: &mut impl FieldWriter) {
        match *self {
            (batch, Row::Call(index)) => batch.calls.get(index).fields(out),
            (batch, Row::Command(index)) => batch.commands[index].fields(out),
            (batch, Row::Range(index)) => batch.ranges[index].fields(out),
        }
    }
}
