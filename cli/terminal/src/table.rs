//! Formats tables for a terminal.

use crate::escape;
use comfy_table::{CellAlignment, Table, presets};

/// A table whose first `labels` columns are text and whose others are numbers. It is empty if there are
/// no rows.
pub fn table(labels: usize, header: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.split('|'));
    table.add_rows(rows.map(|row| row.into_iter().map(|cell| escape::line(cell.as_bytes()))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= labels {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    if table.is_empty() { String::new() } else { format!("\n{}\n", table.trim_fmt()) }
}

pub fn or_dash<T>(value: Option<T>, show: impl Fn(T) -> String) -> String {
    value.map_or("-".into(), show)
}

/// Truncates text to at most `most` characters.
pub fn cut(text: &str, most: usize) -> String {
    match text.char_indices().nth(most).and(text.char_indices().nth(most - 1)) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
