//! The state of the recording in this process, from its first call to its end.

pub mod allocations;
mod description;
mod fork;
pub mod log;
mod mappings;
pub mod module_map;
mod output;
pub mod session;
pub mod startup;
pub mod stderr;
pub mod thread;
mod thread_exit;
