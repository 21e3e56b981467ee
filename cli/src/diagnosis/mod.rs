//! What `info` and `doctor` say about this machine, and why a driver did not load into a process.

pub mod doctor;
pub mod driver_load;
pub mod info;
