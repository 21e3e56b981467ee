//! Draws conclusions from the model's events, in one pass and in bounded memory.

pub mod activity;
pub mod check;
pub mod comparison;
mod contexts;
pub mod devices;
mod distribution;
pub mod filter;
pub mod functions;
pub mod kernels;
pub mod occupancy;
pub mod overhead;
mod ranges;
pub mod ranks;
mod spans;
pub mod summary;
mod transfers;
mod waits;
