//! Writes an array in NumPy's format, version 1.0.

use super::Array;
use anyhow::Result;
use std::io::Write;

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";

/// The data begins at a multiple of this.
const ALIGNMENT: usize = 64;

/// The last dimension comes first, as NumPy has images, and a vector's lanes come last.
pub fn write(array: &Array, out: &mut dyn Write) -> Result<Vec<String>> {
    let (element, lanes) = (array.element, array.element.lanes[0]);
    let sides = array.sides.iter().rev().copied().chain((lanes > 1).then_some(lanes as u64));
    let shape: String = sides.map(|side| format!("{side},")).collect();
    let kind = match () {
        _ if element.is_float() => 'f',
        _ if element.is_signed() => 'i',
        _ => 'u',
    };
    let size = element.size;
    let header =
        format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape})}}");
    let start = MAGIC.len() + size_of::<u16>();
    let width = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start - 1;
    out.write_all(MAGIC)?;
    out.write_all(&(width as u16 + 1).to_le_bytes())?;
    writeln!(out, "{header:width$}")?;

    // A floating-point number with all bits set is a NaN.
    let absent = vec![if element.is_float() { 0xFF } else { 0 }; lanes * size];
    for value in array.values() {
        out.write_all(&value.unwrap_or(&absent)[..absent.len()])?;
    }
    let filler = if element.is_float() { "NaN" } else { "0" };
    Ok(array.is_present.iter().map(|_| format!("{filler} where there is no value")).collect())
}
