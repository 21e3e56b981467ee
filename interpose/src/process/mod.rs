//! Facts about the process that the library is in, and the ways of reporting to its user.

pub mod description;
pub mod log;
mod mappings;
pub mod module_map;
pub mod output;
pub mod startup;
pub mod stderr;
