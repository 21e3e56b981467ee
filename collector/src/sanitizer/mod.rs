//! What a checked kernel and the code that launches it agree on. The command writes such a kernel,
//! and the library launches it.

mod checks;
pub mod control;

pub use checks::{Check, Checks};

use serde::{Deserialize, Serialize};

/// A parameter that a checked kernel has after the original's. Each is a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HiddenParameter {
    /// The [`control`] block.
    Control,
    /// The shadows of local memory, as [`control::Launch::local_shadow_bytes`] sizes them. It is zero when it
    /// is created, and can serve any later launch with the same number and size of slots.
    LocalShadows,
    /// For the argument with this index, a byte for each byte of its allocation, which is zero until
    /// something has written that byte. Null turns the check off for the argument.
    Written(u32),
    /// For the argument with this index, 8 bytes for each 4 bytes of its allocation, rounded up, which
    /// hold the latest access. They are zero when a launch begins. Null turns the check off.
    Accesses(u32),
}

/// How the parameters of a checked kernel differ from the original's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// In order, after the original's parameters.
    pub hidden: Vec<HiddenParameter>,
    /// The local variables that have shadows, each rounded up to 8 bytes.
    pub local_bytes: u64,
    /// The indices of the pointer parameters through which the kernel may write.
    pub written: Vec<u32>,
    /// It loads pointers from memory, and so needs [`control::Launch::allocations`].
    pub follows_pointers: bool,
}
