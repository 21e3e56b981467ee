//! What is recorded of a whole run: every byte that enters device memory from the host, and every byte
//! that a kernel computes. From those a reader knows the inputs of each launch.

mod commands;
mod creation;
mod history;
mod host_writes;
mod reach;

pub use history::{History, WholeRun};
