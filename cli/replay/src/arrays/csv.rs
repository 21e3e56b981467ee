//! Writes an array as a table, with a row for each value that exists.

use super::Array;
use anyhow::Result;
use std::io::Write;

pub fn write(array: &Array, out: &mut dyn Write) -> Result<()> {
    let mut header: Vec<_> = ["x", "y", "z"].map(String::from).into();
    header.truncate(array.sides.len());
    match array.element.lanes[0] {
        1 => header.push("value".into()),
        lanes => header.extend((0..lanes).map(|lane| format!("s{lane:x}"))),
    }
    writeln!(out, "{}", header.join(","))?;
    for (index, value) in (0..).zip(array.values()) {
        let Some(value) = value else { continue };
        let place = array.place(index).into_iter().map(|it| it.to_string());
        let row: Vec<_> =
            place.chain(array.lanes(value).map(|it| array.element.show(it))).collect();
        writeln!(out, "{}", row.join(","))?;
    }
    Ok(())
}
