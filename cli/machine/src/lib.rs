//! The OpenCL of this machine: its loaders, drivers and devices. A driver may crash or hang, so only a
//! [`worker`] process ever loads one.
#![allow(missing_docs)]

pub mod channel;
pub mod choice;
pub mod icd;
pub mod inventory;
pub mod linker;
pub mod opencl;
pub mod probe;
mod questions;
pub mod worker;
