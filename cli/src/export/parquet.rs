//! Parquet, a row group at a time.

use super::table::{Cell, Column, Sheet, Type};
use anyhow::{Context, Result};
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use std::fs::File;
use std::io::{BufWriter, Write};

/// A row group ends when its values take about this much memory.
const GROUP_BYTES: usize = 32 << 20;

/// One column of the row group. Only the list of its type is used.
#[derive(Default)]
struct Values {
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    texts: Vec<ByteArray>,
}

pub struct Parquet {
    file: SerializedFileWriter<BufWriter<File>>,
    columns: Vec<(Type, Values)>,
    held: usize,
}

impl Parquet {
    pub fn new(out: BufWriter<File>, columns: &[Column]) -> Result<Self> {
        let field = |(name, ty): &Column| match ty {
            Type::Integer => format!("optional int64 {name};"),
            Type::Real => format!("optional double {name};"),
            Type::Text => format!("optional binary {name} (STRING);"),
        };
        let fields: String = columns.iter().map(field).collect();
        let schema =
            parquet::schema::parser::parse_message_type(&format!("message cltrace {{{fields}}}"))?;
        // What describes the groups stays in memory until the footer, so pages get no indexes.
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .build();
        let file = SerializedFileWriter::new(out, schema.into(), properties.into())?;
        Ok(Self {
            file,
            columns: columns.iter().map(|(_, ty)| (*ty, Values::default())).collect(),
            held: 0,
        })
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for (ty, values) in &mut self.columns {
            let Values { present, integers, reals, texts } = std::mem::take(values);
            let mut column = group.next_column()?.context("the schema has every column")?;
            match ty {
                Type::Integer => {
                    column.typed::<Int64Type>().write_batch(&integers, Some(&present), None)
                }
                Type::Real => {
                    column.typed::<DoubleType>().write_batch(&reals, Some(&present), None)
                }
                Type::Text => {
                    column.typed::<ByteArrayType>().write_batch(&texts, Some(&present), None)
                }
            }?;
            column.close()?;
        }
        self.held = 0;
        Ok(group.close().map(drop)?)
    }
}

impl Sheet for Parquet {
    fn add(&mut self, row: Vec<Cell>) -> Result<()> {
        for (cell, (_, values)) in row.into_iter().zip(&mut self.columns) {
            values.present.push(i16::from(!matches!(cell, Cell::Null)));
            self.held +=
                if matches!(cell, Cell::Null) { size_of::<i16>() } else { size_of::<i64>() };
            match cell {
                Cell::Null => {}
                Cell::Integer(number) => values.integers.push(number),
                Cell::Real(number) => values.reals.push(number),
                Cell::Text(text) => {
                    self.held += text.capacity() + size_of::<ByteArray>();
                    values.texts.push(text.into_bytes().into());
                }
            }
        }
        if self.held > GROUP_BYTES { self.write_group() } else { Ok(()) }
    }

    fn finish(mut self) -> Result<()> {
        if self.held > 0 {
            self.write_group()?;
        }
        Ok(self.file.into_inner()?.flush()?)
    }
}
