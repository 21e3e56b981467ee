//! The memory of a process's devices: buffers, images, SVM and USM, and what commands do with it.

mod mappings;
mod object;
mod regions;
mod uses;

pub use mappings::{Mapping, Mappings};
pub use object::MemObject;
pub use regions::{Memory, MemoryChange, SharedAllocation};
pub use uses::{MemoryUse, Space};
