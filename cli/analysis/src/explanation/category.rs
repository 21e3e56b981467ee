//! The kinds of time on the critical path.

use crate::schedule::Activity;
use serde::Serialize;

/// What a part of the critical path was spent on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeCategory {
    Kernel,
    Transfer,
    /// A command that is neither a kernel nor a transfer, such as a marker.
    Command,
    Build,
    Call,
    /// Idle time between a command becoming ready and starting, or between its end and the wait's return.
    Latency,
    /// The application's own code.
    Host,
    /// A wait for commands without times.
    Untimed,
    Tracer,
    OtherProcesses,
}

impl TimeCategory {
    pub(super) fn of(activity: Activity) -> Self {
        match activity {
            Activity::Kernel => Self::Kernel,
            Activity::Transfer => Self::Transfer,
            Activity::OtherCommand => Self::Command,
            Activity::Build | Activity::BinaryBuild => Self::Build,
            Activity::Wait | Activity::OtherCall => Self::Call,
        }
    }

    /// The words that follow "bound by" in the verdict.
    pub fn words(self) -> &'static str {
        match self {
            Self::Kernel => "kernels",
            Self::Transfer => "transfers",
            Self::Command => "other commands",
            Self::Build => "builds",
            Self::Call => "OpenCL calls",
            Self::Latency => "launch latency",
            Self::Host => "the host's own code",
            Self::Untimed => "commands that were not timed",
            Self::Tracer => "the tracer",
            Self::OtherProcesses => "other processes",
        }
    }
}
