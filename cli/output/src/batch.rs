//! A few thousand rows with all that they refer to, which one thread encodes.

use crate::schema::{FieldWriter, Record};
use model::{CallBuffer, Command, ProcessIds, Range};

/// A position in one of a batch's lists.
#[derive(Clone, Copy)]
pub enum RowIndex {
    Call(usize),
    Command(usize),
    Range(usize),
}

/// `R` is a [`RowIndex`], or what a format wraps one in.
pub struct Batch<R> {
    pub rows: Vec<R>,
    pub calls: CallBuffer,
    pub commands: Vec<Command>,
    pub ranges: Vec<(ProcessIds, Range)>,
}

impl<R> Default for Batch<R> {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            calls: CallBuffer::default(),
            commands: Vec::new(),
            ranges: Vec::new(),
        }
    }
}

impl<R> Batch<R> {
    pub fn record(&self, row: &RowIndex) -> impl Record {
        (self, *row)
    }

    pub(super) fn clear(&mut self) {
        self.rows.clear();
        self.calls.clear();
        self.commands.clear();
        self.ranges.clear();
    }
}

impl<R> Record for (&Batch<R>, RowIndex) {
    #[inline]
    fn fields(&self, out: &mut impl FieldWriter) {
        match *self {
            (batch, RowIndex::Call(index)) => batch.calls.get(index).fields(out),
            (batch, RowIndex::Command(index)) => batch.commands[index].fields(out),
            (batch, RowIndex::Range(index)) => batch.ranges[index].fields(out),
        }
    }
}
