//! Analyses a trace: the totals of `summary`, and the results of `check`, `explain` and `diff`. Each
//! analysis takes the model's items in one pass, and in bounded memory.
#![allow(missing_docs)]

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
pub mod overhead;
pub mod phases;
pub mod processes;
pub mod ranges;
pub mod ranks;
pub mod schedule;
mod spans;
pub mod summary;
pub mod temporary;
mod transfers;
pub mod variants;
mod waits;
pub mod window;
pub mod window_flags;

/// The examples of the manual are compiled as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/architecture.md")]
struct Architecture;
