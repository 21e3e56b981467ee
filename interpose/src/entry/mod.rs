//! The way of a call: a thunk names a binding, whose handler records it and calls the real function.

pub mod binding;
pub mod exports;
mod handler;
mod plain;
pub mod unknown;
mod x86_64;

pub use x86_64::{Frame, invoke};
