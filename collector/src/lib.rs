//! The trace: what is recorded of each OpenCL function, how records reach the file, and how they
//! are read back. Nothing here links to OpenCL. `docs/format.md` specifies the bytes.

pub mod api;
pub mod build_options;
pub mod cluster;
pub mod control;
pub mod cpu;
pub mod file;
pub mod format;
pub mod kernel_name;
pub mod options;
pub mod overrides;
pub mod preprocessor;
pub mod read;
pub mod record;
pub mod rewriting;
pub mod sanitizer;
pub mod scope;
pub mod secrets;
pub mod selector;
pub mod spool;
pub mod text_file;
