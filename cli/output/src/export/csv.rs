//! Exports a table as CSV, following RFC 4180.

use super::columns::{Cell, RecordBatch};
use super::source::ExportSource;
use super::table::{self, TableKind};
use anyhow::Result;
use model::Loss;
use std::io::Write;
use terminal::append::Append;

pub fn export(
    source: &ExportSource,
    only: Option<TableKind>,
    mut out: impl Write + Send,
) -> Result<Vec<Loss>> {
    let columns = table::columns(only);
    writeln!(out, "{}", columns.iter().map(|it| it.name()).collect::<Vec<_>>().join(","))?;
    let encode = |batch: &RecordBatch, out: &mut Vec<u8>| {
        out.clear();
        // An empty column only adds a comma after the previous one. Most cells repeat the cell above, so
        // each column remembers its last cell and where that was written.
        let groups = columns.chunk_by(|_, &next| batch.array(next).validity.is_empty());
        let mut cursors: Vec<_> =
            groups.map(|group| (batch.cursor(group[0]), group.len(), Cell::Null, 0..0)).collect();
        for row in 0..batch.rows {
            for (cursor, commas, last, written) in &mut cursors {
                match cursor.next(row) {
                    Cell::Null => {}
                    cell if cell == *last => out.extend_from_within(written.clone()),
                    cell => {
                        let start = out.len();
                        push_cell(out, cell);
                        (*last, *written) = (cell, start..out.len());
                    }
                }
                match *commas {
                    1 => out.push(b','),
                    more => out.resize(out.len() + more, b','),
                }
            }
            out.pop();
            out.push(b'\n');
        }
        Ok(())
    };
    let losses = table::export(source, only, encode, |bytes| Ok(out.write_all(bytes)?))?;
    out.flush()?;
    Ok(losses)
}

#[inline]
fn push_cell(out: &mut Vec<u8>, cell: Cell) {
    let text = match cell {
        Cell::Null => return,
        Cell::Integer(number) => {
            out.integer(number);
            return;
        }
        Cell::Real(number) => return out.display(number),
        Cell::Text(text) => text,
    };
    // A spreadsheet would take these for formulas, even within quotes.
    let is_formula = !matches!(text.first(), Some(b'A'..=b'{' | b'0'..=b'9'))
        && String::from_utf8_lossy(text).trim_start().starts_with(['=', '+', '-', '@']);
    let is_quoted = text.iter().any(|byte| matches!(byte, b'"' | b',' | b'\n' | b'\r'));
    out.extend(is_quoted.then_some(b'"'));
    out.extend(is_formula.then_some(b'\''));
    // The space is prefilled with quotes, so skipping one byte after a quote doubles that quote.
    let mut end = out.len();
    out.resize(end + 2 * text.len() + 1, b'"');
    let room = &mut out[..];
    for &byte in text {
        room[end] = byte;
        end += 1 + usize::from(byte == b'"');
    }
    out.truncate(end + usize::from(is_quoted));
}
