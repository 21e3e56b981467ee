//! The items that a walk delivers to a reader: calls, commands, kernels and captured data.

pub mod call;
pub mod call_buffer;
pub mod command;
pub mod contents;
pub mod item;
pub mod kernel;
pub mod preprocessor;
pub mod work;
