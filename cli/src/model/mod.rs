//! What the traces say happened: processes, objects, calls and commands, on one time axis.
//! Every reader starts from here.

mod access;
mod architecture;
mod call;
mod caveats;
mod clock_offset;
mod code_object;
mod command;
mod counted;
pub mod declaration;
mod decode;
mod device_clock;
mod effect;
pub mod enqueue;
mod hardware;
mod host_clock;
mod kernel;
mod live;
mod memory;
mod merge;
pub mod names;
mod objects;
mod process_state;
mod process_walker;
mod programs;
mod ranges;
mod resources;
mod routine;
mod source;
mod trace;
mod value;
mod walker;

pub use access::Access;
pub use architecture::{Amd, Architecture, Cores, Gfx, Intel};
pub use call::{Call, Outcome};
pub use caveats::Host;
pub use command::{Command, Untimed, Work};
pub use decode::{number, size_of};
pub use hardware::{Answers, Device, Identity, Platform, Version};
pub use kernel::{Argument, Kernel, Launch, Program};
pub use live::Live;
pub use memory::MemObject;
pub use objects::{Kind, Object};
pub use process_state::ProcessState;
pub use ranges::Range;
pub use resources::Resources;
pub use routine::CallTimes;
pub use source::{Frame, Location, Site};
pub use trace::{Loss, Process, Trace};
pub use value::Value;
pub use walker::{Allocation, Captured, DeviceKey, Skimmer, TraceItem};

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
pub trait ProgressSink {
    fn progress(&self, stage: &'static str, done: u64, total: u64);
}
