//! Puts the clocks of all hosts and devices on one time axis.

pub mod device;
pub mod host;
pub mod offset;
pub mod time;
