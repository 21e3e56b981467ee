//! The parts of a trace that readers look at: calls, kernels and captured data.

pub mod call;
pub mod call_buffer;
pub mod contents;
mod fingerprints;
pub mod kernel;
pub mod origins;
pub mod preprocessor;
pub mod program;
pub mod work;
