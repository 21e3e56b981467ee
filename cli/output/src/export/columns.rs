//! A batch of a table's rows, held as columns.

use crate::json::{Json, Primitive};
use crate::schema::{Column, DataType, FieldWriter, Record};
use model::Visit;
use strum::EnumCount;

#[derive(Default)]
pub struct Array {
    /// A bit for each row, the lowest first, set unless the value is null. Trailing zeroes may be omitted.
    pub validity: Vec<u8>,
    /// The values that are not null, in Parquet's plain encoding: a number is 8 bytes, and a text
    /// has 4 bytes of length before it.
    pub data: Vec<u8>,
}

/// The value in one column of one row.
#[derive(Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// Valid UTF-8.
    Text(&'a [u8]),
}

/// Reads a column's cells in order.
pub struct Cursor<'a> {
    data_type: DataType,
    validity: &'a [u8],
    data: &'a [u8],
}

impl<'a> Cursor<'a> {
    /// The cell of `row`, which must be the row after the last one that was read.
    #[inline(always)]
    pub fn next(&mut self, row: usize) -> Cell<'a> {
        if self.validity.get(row / 8).is_none_or(|bits| bits >> (row % 8) & 1 == 0) {
            return Cell::Null;
        }
        match self.data_type {
            DataType::Integer => Cell::Integer(i64::from_le_bytes(self.take())),
            DataType::Real => Cell::Real(f64::from_le_bytes(self.take())),
            DataType::Text => {
                let length = u32::from_le_bytes(self.take()) as usize;
                Cell::Text(self.data.split_off(..length).expect("a text follows its length"))
            }
        }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (bytes, rest) = self.data.split_first_chunk().expect("each bit has a value");
        self.data = rest;
        *bytes
    }
}

/// Rows stored as columns. It has every column of the schema, and each table reads only its own.
pub struct RecordBatch {
    arrays: [Array; Column::COUNT],
    pub rows: usize,
}

impl Default for RecordBatch {
    fn default() -> Self {
        Self { arrays: std::array::from_fn(|_| Array::default()), rows: 0 }
    }
}

impl RecordBatch {
    pub fn of<R: Record>(records: impl Iterator<Item = R>) -> Self {
        let mut batch = Self::default();
        records.for_each(|record| batch.push(&record));
        batch
    }

    pub fn clear(&mut self) {
        self.rows = 0;
        for array in &mut self.arrays {
            array.validity.clear();
            array.data.clear();
        }
    }

    #[inline]
    pub fn push(&mut self, record: &impl Record) {
        record.fields(self);
        self.rows += 1;
    }

    pub fn array(&self, column: Column) -> &Array {
        &self.arrays[column as usize]
    }

    pub fn cursor(&self, column: Column) -> Cursor<'_> {
        let Array { validity, data } = self.array(column);
        Cursor { data_type: column.data_type(), validity, data }
    }
}

impl FieldWriter for RecordBatch {
    #[inline(always)]
    fn field<'a>(&mut self, column: Column, value: impl Visit<'a>) {
        let Array { validity, data } = &mut self.arrays[column as usize];
        match (column.data_type(), Primitive::of(&value)) {
            (DataType::Integer, Primitive::Natural(number)) if number <= i64::MAX as u64 => {
                data.extend_from_slice(&number.to_le_bytes())
            }
            (DataType::Integer, Primitive::Negative(it)) => {
                data.extend_from_slice(&it.to_le_bytes())
            }
            (DataType::Real, Primitive::Real(it)) => data.extend_from_slice(&it.to_le_bytes()),
            (DataType::Integer | DataType::Real, _) | (_, Primitive::Null) => return,
            (DataType::Text, _) => {
                data.extend_from_slice(&[0; 4]);
                let start = data.len();
                Json::bare(data, &value, false);
                let length = u32::try_from(data.len() - start).expect("a value is under 4 GiB");
                data[start - 4..start].copy_from_slice(&length.to_le_bytes());
            }
        }
        if validity.len() <= self.rows / 8 {
            validity.resize(self.rows / 8 + 64, 0);
        }
        validity[self.rows / 8] |= 1 << (self.rows % 8);
    }
}
