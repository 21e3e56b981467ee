//! The way of a call: a thunk names a binding, whose handler records it and calls the real function.

pub mod binding;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod cpu;
pub mod exports;
mod frame;
mod handler;
mod plain;
mod thunks;
pub mod unknown;

pub use cpu::use_static_tls;
pub use frame::{Frame, invoke};
