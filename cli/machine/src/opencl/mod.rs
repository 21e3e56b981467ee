//! cltrace's own use of OpenCL. It happens only in child processes, because a driver may crash or
//! hang, and the loader is opened at run time, because readers must work without one.

mod loader;
mod query;

pub use loader::{Loader, name};
pub use query::DeviceName;
