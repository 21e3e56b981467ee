//! What a [`Runner`](super::Runner) and its interpreter say to each other.

use crate::recipe::Recipe;
use crate::script::{Data, Invocation};
use collector::format::metadata::Bytes;
use machine::opencl::DeviceName;
use model::Object;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Comes first, with whether the device has the name of the recording's, and the file that keeps
    /// the number of the step at hand.
    Open(DeviceName, bool, std::ffi::OsString),
    /// What follows belongs to the step at this position.
    Step(u64),
    Call(Invocation),
    /// For all commands, so that one which fails is known by its step.
    Wait,
    Build(Object, Recipe),
    /// Asks for a build that may be refused.
    TryBuild(Recipe),
    /// Asks whether one of these programs has variables.
    HasVariables(Vec<Object>),
    /// With the address that it had in the recording, and its size.
    Allocated(Object, u64, u64),
    /// Asks what the latest reads gave, each with what it is likely to be.
    Report(Vec<Option<Data>>),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// With the device's limits on the size of a buffer.
    Ready([u64; 2]),
    /// Why the build was refused, if it was.
    Tried(Option<String>),
    HasVariables(bool),
    /// Each read's bytes, unless they were as expected. The launches' steps and nanoseconds.
    Report(Vec<Option<Bytes>>, Vec<(u64, u64)>),
    /// The last.
    Failed(String),
}
