//! Machine code from the drivers for CPUs, and whether they vectorised the kernel.

pub mod intel;
mod objdump;
pub mod pocl;
mod processors;
mod remarks;
