//! The open files of a recording, which the recorder, the spool and recovery all write through.

mod held;
mod trace;
pub mod trace_lock;

pub(crate) use held::{HeldFile, identity, leave_descriptor_table};
pub use trace::TraceFile;
