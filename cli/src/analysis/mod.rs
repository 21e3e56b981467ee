//! Draws conclusions from the model's events, in one pass and in bounded memory.

mod distribution;
pub mod filter;
pub mod functions;
pub mod summary;
