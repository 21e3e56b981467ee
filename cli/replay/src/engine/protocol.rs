//! The messages between a [`Runner`](super::Runner) and its interpreter.

use crate::program::recipe::Recipe;
use crate::script::{Data, Invocation};
use collector::format::metadata::Bytes;
use machine::opencl::DeviceName;
use model::Object;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;

/// The first message. The reply is [`Reply::Ready`].
#[derive(Serialize, Deserialize)]
pub struct Open {
    /// None is the first device, which under Oclgrind is the only one.
    pub device: Option<DeviceName>,
    /// The device has the name of the recorded one, so it gets the vendor's build options too.
    pub is_recorded_device: bool,
    /// A file in which the interpreter keeps its current step, so that a crash can be attributed.
    pub position: OsString,
}

/// Only a request that names a reply gets one. The others are pipelined.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The following requests belong to the step at this position.
    Step(u64),
    Call(Invocation),
    /// Replaces the calls that [`Self::Restore`] makes, so that the inputs of a launch are sent only once.
    SetRestore(Vec<Invocation>),
    /// Makes the calls at these positions.
    Restore(Vec<usize>),
    /// Waits for all commands, so that one which fails is attributed to the current step.
    Wait,
    Build(Object, Recipe),
    /// Defines an allocation as a part of the memory that a call has returned, which may have guard
    /// zones. Pointers into it are relocated from its recorded address.
    Allocated {
        name: Object,
        within: (Object, u64),
        recorded: u64,
        size: u64,
    },
    /// Fails unless an image's pixels have this size, on which the size of its transfers depends.
    CheckPixelSize(Object, u64),
    /// Discards all that kernels and the driver print from now on.
    Silence,
    /// A build that may be refused: [`Reply::Refusal`]. The program is kept if it is given a name.
    TryBuild(Option<Object>, Recipe),
    /// Calls that may be refused, up to the first that is: [`Reply::Refusal`].
    TryCalls(Vec<Invocation>),
    /// A query that may fail: [`Reply::Answer`].
    Info(Subject, u32),
    /// The binary of a built program: [`Reply::Answer`].
    Binary(Object),
    /// Whether one of these programs has program-scope variables: [`Reply::HasVariables`].
    HasVariables(Vec<Object>),
    /// The types of so many of a kernel's parameters: [`Reply::ParameterTypes`].
    ParameterTypes(Object, u32),
    /// Waits for all commands, and asks for the bytes of the latest reads: [`Reply::Report`]. It has
    /// the expected bytes of each read, if those are known.
    Report(Vec<Option<Data>>),
}

/// What a query is about.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Subject {
    Device,
    Program(Object),
    /// A program's build for the device.
    Build(Object),
    /// A kernel on the device.
    WorkGroup(Object),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Capabilities {
    /// The sizes above which a buffer cannot be created, and cannot be a `constant` argument.
    pub size_limits: [u64; 2],
    pub has_svm: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ready(Capabilities),
    /// The error with the build log, or none if nothing was refused.
    Refusal(Option<String>),
    /// None if the query failed.
    Answer(Option<Bytes>),
    HasVariables(bool),
    /// A type that the driver does not tell is empty.
    ParameterTypes(Vec<String>),
    Report {
        /// The bytes of each read, unless they were the expected ones.
        reads: Vec<Option<Bytes>>,
        /// The step and the nanoseconds of each launch since the last report.
        times: Vec<(u64, u64)>,
    },
    /// The interpreter has given up. `function` is that of the failed request, if it was a call.
    Failed {
        cause: String,
        function: Option<usize>,
    },
}
