//! Exports a table as Parquet. Each batch becomes one page of each column, compressed in parallel.

use super::columns::{Array, RecordBatch};
use super::source::ExportSource;
use super::table::{self, TableKind};
use crate::schema::{Column, DataType};
use anyhow::Result;
use model::Loss;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use std::io::Write;
use terminal::append::Append;

/// The most rows, and compressed bytes, in a row group. Groups are large because the metadata of each
/// stays in memory until the footer is written.
const GROUP_ROWS: u64 = 1 << 20;
const GROUP_BYTES: usize = 32 << 20;

const ZSTD_LEVEL: i32 = 1;

/// Pages of one column, with their headers.
#[derive(Clone, Default)]
struct Chunk {
    pages: Vec<u8>,
    uncompressed: usize,
    rows: u64,
    nulls: u64,
    /// The minimum and the maximum, for a column of integers.
    bounds: Option<(i64, i64)>,
}

impl Chunk {
    fn append(&mut self, other: &Self) {
        self.pages.extend_from_slice(&other.pages);
        self.uncompressed += other.uncompressed;
        self.rows += other.rows;
        self.nulls += other.nulls;
        self.bounds = bounds(self.bounds.into_iter().chain(other.bounds));
    }
}

fn bounds(all: impl Iterator<Item = (i64, i64)>) -> Option<(i64, i64)> {
    all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The pages of one batch, with the compressor and the buffer that make them.
#[derive(Default)]
struct Pages {
    chunks: Vec<Chunk>,
    compressor: zstd::bulk::Compressor<'static>,
    plain: Vec<u8>,
}

impl Pages {
    fn encode(&mut self, batch: &RecordBatch, columns: &[Column]) -> Result<()> {
        self.chunks.clear();
        self.compressor.set_compression_level(ZSTD_LEVEL)?;
        for &column in columns {
            let (Array { validity, data }, plain) = (batch.array(column), &mut self.plain);
            let valid: usize = validity.iter().map(|bits| bits.count_ones() as usize).sum();
            // The definition levels, after their length: one repeated value, or one run of bits.
            plain.clear();
            plain.extend([0; 4]);
            if valid == 0 || valid == batch.rows {
                plain.varint((batch.rows as u64) << 1).push(u8::from(valid > 0));
            } else {
                let bytes = batch.rows.div_ceil(8);
                plain.varint((bytes as u64) << 1 | 1);
                plain.extend(validity.iter().copied().chain(std::iter::repeat(0)).take(bytes));
            }
            let length = plain.len() as u32 - 4;
            plain[..4].copy_from_slice(&length.to_le_bytes());
            plain.extend_from_slice(data);

            let page = Page::DataPage {
                buf: self.compressor.compress(plain)?.into(),
                num_values: batch.rows.try_into()?,
                encoding: Encoding::PLAIN,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            };
            let mut pages = TrackedWrite::new(Vec::new());
            let page = CompressedPage::new(page, plain.len());
            let written = SerializedPageWriter::new(&mut pages).write_page(page)?;
            let integers = if column.data_type() == DataType::Integer { &data[..] } else { &[] };
            let integers = integers.as_chunks().0.iter().map(|it| i64::from_le_bytes(*it));
            self.chunks.push(Chunk {
                pages: pages.into_inner()?,
                uncompressed: written.uncompressed_size,
                rows: batch.rows as u64,
                nulls: (batch.rows - valid) as u64,
                bounds: bounds(integers.map(|it| (it, it))),
            });
        }
        Ok(())
    }
}

pub fn export(
    source: &ExportSource,
    only: Option<TableKind>,
    out: impl Write + Send,
) -> Result<Vec<Loss>> {
    let columns = table::columns(only);
    let field = |column: &Column| match column.data_type() {
        DataType::Integer => format!("optional int64 {};", column.name()),
        DataType::Real => format!("optional double {};", column.name()),
        DataType::Text => format!("optional binary {} (STRING);", column.name()),
    };
    let fields: String = columns.iter().map(field).collect();
    let schema =
        parquet::schema::parser::parse_message_type(&format!("message cltrace {{{fields}}}"))?;
    let properties = WriterProperties::builder().set_offset_index_disabled(true).build();
    let mut file = SerializedFileWriter::new(out, schema.into(), properties.into())?;

    let mut group = vec![Chunk::default(); columns.len()];
    let encode = |batch: &RecordBatch, pages: &mut Pages| pages.encode(batch, &columns);
    let losses = table::export(source, only, encode, |pages| {
        group.iter_mut().zip(&pages.chunks).for_each(|(chunk, page)| chunk.append(page));
        let bytes: usize = group.iter().map(|chunk| chunk.pages.len()).sum();
        let is_full = group[0].rows >= GROUP_ROWS || bytes >= GROUP_BYTES;
        if is_full { write_group(&mut file, &columns, &mut group) } else { Ok(()) }
    })?;
    if group[0].rows > 0 {
        write_group(&mut file, &columns, &mut group)?;
    }
    file.into_inner()?.flush()?;
    Ok(losses)
}

/// Writes a row group, and leaves the chunks empty.
fn write_group(
    file: &mut SerializedFileWriter<impl Write + Send>,
    columns: &[Column],
    chunks: &mut [Chunk],
) -> Result<()> {
    let descriptors = file.schema_descr().columns().to_vec();
    let mut group = file.next_row_group()?;
    for ((chunk, column), descriptor) in chunks.iter_mut().zip(columns).zip(descriptors) {
        let Chunk { pages, uncompressed, rows, nulls, bounds } = std::mem::take(chunk);
        let ((least, greatest), nulls) = (bounds.unzip(), Some(nulls));
        let statistics = match column.data_type() {
            DataType::Integer => Statistics::int64(least, greatest, None, nulls, false),
            DataType::Real => Statistics::double(None, None, None, nulls, false),
            DataType::Text => Statistics::byte_array(None, None, None, nulls, false),
        };
        let metadata = ColumnChunkMetaData::builder(descriptor)
            .set_compression(Compression::ZSTD(Default::default()))
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_total_compressed_size(pages.len().try_into()?)
            .set_total_uncompressed_size(uncompressed.try_into()?)
            .set_num_values(rows.try_into()?)
            .set_statistics(statistics)
            .build()?;
        let closed = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: rows,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        group.append_column(&bytes::Bytes::from(pages), closed)?;
    }
    Ok(group.close().map(drop)?)
}
