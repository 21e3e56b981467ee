//! Reads a trace into scripts: a whole run from the calls and the contents that `--capture-all` has
//! recorded, or single launches from the descriptions that `--capture` has.

mod builder;
mod captured;
mod commands;
mod creation;
mod device_builds;
mod history;
mod launches;
mod order;
mod translate;

pub use builder::{is_whole, whole_run};
pub use captured::{CapturedLaunch, Gatherer};
pub use launches::Launches;
