//! Recording options. Each is a flag, a `CLTRACE_*` variable and a key of the
//! configuration file, in that order of precedence.

mod config;
pub mod output;
mod stray;
mod table;
mod values;
mod window;

pub use stray::{UnknownVariable, stray};
pub use table::*;
pub use values::{Error, Settings};
pub use window::Window;
