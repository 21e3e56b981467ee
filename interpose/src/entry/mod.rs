//! The path of a call: a thunk names a binding, whose handler records the call and forwards it.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
pub mod cpu;
mod extension;
mod handler;
mod plain;
pub mod pool;
mod stack;
mod unknown;

pub use handler::{HANDLERS, bind};
