//! Runs a script's steps. A [`Runner`] in cltrace's process sends them to an [`interpreter`] in a worker
//! process, so that neither a kernel nor a driver can crash cltrace.

mod context;
mod guard;
pub mod interpreter;
mod protocol;
mod requests;
mod runner;
mod slices;

pub use guard::{Overrun, Zones};
pub(crate) use protocol::Subject;
pub use runner::{Runner, Stopped};
