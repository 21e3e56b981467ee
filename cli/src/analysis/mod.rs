//! Draws conclusions from the model's events, in one pass and in bounded memory.

mod contexts;
pub mod devices;
mod distribution;
pub mod filter;
pub mod functions;
pub mod kernels;
mod occupancy;
pub mod summary;
mod transfers;
mod waits;
