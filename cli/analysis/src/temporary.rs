//! Helpers for the readers' temporary files, which store times as differences to keep the numbers short.

use collector::format::wire;

/// The difference between two numbers, with its sign in the lowest bit.
#[inline]
pub fn step(from: u64, to: u64) -> u64 {
    wire::zigzag_wide(to.wrapping_sub(from) as i64)
}

/// Adds a difference that [`step`] encoded.
#[inline]
pub fn after(from: u64, step: u64) -> u64 {
    from.wrapping_add((step >> 1) ^ (step & 1).wrapping_neg())
}

pub fn cannot_write() -> String {
    format!("cannot write a temporary file in {:?}, which TMPDIR sets", std::env::temp_dir())
}
