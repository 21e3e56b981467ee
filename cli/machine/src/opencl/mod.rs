//! cltrace's own use of OpenCL. It happens only in child processes, because a driver may crash or
//! hang, and the loader is opened at run time, because readers must work without one.

mod context;
mod loader;
mod query;
mod untyped;

pub use context::{Context, Handle, Source};
pub use loader::{Failure, Loader, name};
pub use query::DeviceName;
