//! What the readers' temporary files share. They hold times as differences, so most numbers are short.

use collector::format::wire;

/// The way from one number to another, with its sign in the lowest bit.
#[inline]
pub fn step(from: u64, to: u64) -> u64 {
    wire::zigzag_wide(to.wrapping_sub(from) as i64)
}

/// Where a [`step`] leads.
#[inline]
pub fn after(from: u64, step: u64) -> u64 {
    from.wrapping_add((step >> 1) ^ (step & 1).wrapping_neg())
}

pub fn cannot_write() -> String {
    format!("cannot write a temporary file in {:?}, which TMPDIR sets", std::env::temp_dir())
}
