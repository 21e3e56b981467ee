//! Resolves the return addresses of calls to functions, files and lines.

mod binary;
mod debug_file;
mod location;
mod sites;

pub use binary::Binaries;
pub use location::{Frame, Location, file_name};
pub use sites::{Site, Sites};
