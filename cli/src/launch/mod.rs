//! Starts an application so that it is traced, and otherwise as a shell would.

pub mod after_run;
pub mod application;
mod args_file;
pub mod caches;
pub mod elf_file;
mod env_file;
pub mod environment;
pub mod flags;
pub mod library;
pub mod output;
mod overrides;
pub mod page;
pub mod program;
pub mod rerun;
mod sanitizer;
pub mod signals;
