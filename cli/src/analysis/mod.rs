//! Draws conclusions from the model's events, in one pass and in bounded memory.

pub mod activity;
pub mod check;
pub mod comparison;
mod contexts;
pub mod devices;
mod distribution;
pub mod endings;
pub mod explanation;
pub mod filter;
pub mod functions;
pub mod kernels;
pub mod lines;
pub mod occupancy;
pub mod overhead;
pub mod phases;
pub mod processes;
pub mod ranges;
pub mod ranks;
pub mod schedule;
mod spans;
pub mod summary;
mod transfers;
pub mod variants;
mod waits;
pub mod window;
