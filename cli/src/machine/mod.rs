//! What OpenCL this machine has, and what is wrong with it. No driver is loaded into this process.

pub mod choice;
pub mod doctor;
pub mod driver_load;
pub mod icd;
pub mod inventory;
mod linker;
pub mod probe;
mod questions;
pub mod report;
