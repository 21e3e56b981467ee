//! What a [`Runner`](super::Runner) and its interpreter say to each other.

use crate::model::Object;
use crate::replay::recipe::Recipe;
use crate::replay::script::{Data, Invocation};
use collector::format::metadata::Bytes;
use serde::{Deserialize, Serialize};

/// The hidden subcommand that runs an interpreter.
pub const SUBCOMMAND: &str = "replay-interpreter";

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// What follows belongs to the step at this position.
    Step(u64),
    Call(Invocation),
    /// For all commands, so that one which fails is known by its step.
    Wait,
    Build(Object, Recipe),
    /// With the address that it had in the recording, and its size.
    Allocated(Object, u64, u64),
    /// Asks what the latest reads gave, each with what it is likely to be.
    Report(Vec<Option<Data>>),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// With the device's name.
    Ready(String),
    /// Each read's bytes, unless they were as expected. The launches' steps and nanoseconds.
    Report(Vec<Option<Bytes>>, Vec<(u64, u64)>),
    /// The last.
    Failed(String),
}
