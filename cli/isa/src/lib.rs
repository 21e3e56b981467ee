//! Shows what a vendor's compiler made of a captured launch's kernel, and what NVIDIA's hardware counts
//! while that runs.
//!
//! [`machine_code`] chooses among `nvidia`, `offline` (AMD and Intel) and `cpu`. Each of those gets the
//! assembly from its vendor's tools, and parses it into the same [`MachineCode`].
#![allow(missing_docs)]

mod code;
pub mod counters;
mod cpu;
mod elf;
mod instruction;
mod nvidia;
mod offline;
mod sources;
mod target;
mod text;
mod tool;

pub use code::{MachineCode, Vectorisation};
pub use counters::{Counters, LineCounters, counters};
pub use instruction::Kind;
pub use target::machine_code;
