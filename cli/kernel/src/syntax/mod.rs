//! The front end for OpenCL C 1.0 to 3.0: a tree in which each expression has its type and its place.
//!
//! It reads programs that a driver has built, so it diagnoses little. What it cannot read makes only that
//! function [`Body::Unreadable`], and with it the kernels that reach the function.

pub mod builtins;
mod constant;
mod dialect;
mod layout;
mod parser;
mod program;
#[cfg(test)]
pub(crate) mod tests;
mod tree;
mod types;
pub(crate) mod typing;
mod visit;

pub use collector::preprocessor::Place;
pub use dialect::Dialect;
pub use program::{Program, Snippet, Unreadable, with_large_stack};
pub use tree::*;
pub use types::*;
pub use visit::Node;
