//! What the traces say happened: processes, objects, calls and commands, on one time axis.
//! Every reader starts from here.

mod call;
mod command;
mod counted;
mod declaration;
mod decode;
mod device_clock;
mod enqueue;
mod host_clock;
mod kernel;

mod memory;
mod merge;
pub mod names;
mod objects;
mod programs;
mod replay;
mod trace;
mod value;
mod world;

pub use call::{Call, Outcome};
pub use command::{Command, Untimed, Work};
pub use kernel::{Launch, Program};
pub use objects::Object;
pub use replay::{Allocation, DeviceKey, Event};
pub use trace::{Loss, Process, Trace};
pub use value::Value;

/// A moment, in nanoseconds since the first process began to record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Time(pub u64);

impl Time {
    /// The nanoseconds from `earlier` to this.
    pub fn since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// Hears how far a long piece of work has come.
pub trait Watcher {
    fn progress(&self, stage: &'static str, done: u64, total: u64);
}
