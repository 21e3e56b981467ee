//! Finds the host memory that a call reads or writes, for hashing and for capturing.

mod allocations;
pub mod digest;
mod rows;

pub use allocations::{Allocation, Allocations};
pub use rows::Rows;
