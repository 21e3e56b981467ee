//! What a rule is, and what it gets to see.

use super::device_costs::DeviceCosts;
use super::finding::Sink;
use super::in_flight::InFlight;
use super::reliance::HostCommands;
use collector::api::Guarantee;
use collector::format::metadata::{DriverFailure, Run};
use collector::format::signature::Signature;
use model::graph::{CommandSet, Node};
use model::memory::MemoryUse;
use model::{Call, Command, Process, ProcessState, Program};
use std::sync::Arc;

/// A wasteful habit is reported once a line has shown it this often.
pub const HABIT: u64 = 5;

/// One rule's state in one process.
pub trait Rule: Send {
    /// Whether [`Self::call`] is to see this function's calls.
    fn wants(&self, _: &Signature) -> bool {
        false
    }

    /// Whether it is also to see every call that failed or did not return.
    fn wants_trouble(&self) -> bool {
        false
    }

    /// Whether it adds calls up, and reports the sum for the first. Then it sees only the window.
    fn adds_up(&self) -> bool {
        false
    }

    fn call(&mut self, _: &Step, _: &mut Sink) {}

    /// A command's times were read, or never will be.
    fn command(&mut self, _: &Command, _: &mut Sink) {}

    /// A program was built, or got a log.
    fn program(&mut self, _: &Program, _: &mut Sink) {}

    fn finish(self: Box<Self>, _: &Ending, _: &mut Sink) {}
}

/// A call, as a rule sees it.
pub struct Step<'a> {
    pub call: &'a Call<'a>,
    /// As it was before the call.
    pub state: &'a ProcessState,
    /// The command that it enqueued.
    pub enqueued: Option<&'a Arc<Node>>,
    /// The memory that the command uses. None if that is not known.
    pub uses: Option<&'a [MemoryUse]>,
    /// What it blocks for.
    pub awaited: Option<&'a CommandSet>,
    /// As they were before the call.
    pub host_commands: &'a HostCommands,
    /// Whether it lies in the window.
    pub is_inside: bool,
}

impl Step<'_> {
    /// Whether it is a wait that has returned, and that is a synchronization point.
    pub fn synchronises(&self) -> bool {
        self.awaited.is_some()
            && self.call.signature.guarantee == Some(Guarantee::Completion)
            && !self.call.failed()
    }

    /// Whether it is a blocking write, and this use is that of the memory which it sends.
    pub fn frees_on_return(&self, touch: &MemoryUse) -> bool {
        self.awaited.is_some()
            && self.call.signature.guarantee == Some(Guarantee::HostMemoryFree)
            && touch.through.is_none()
    }
}

/// The end of a process's recording.
pub struct Ending<'a> {
    pub process: &'a Process,
    /// How it ended, if `cltrace run` started it.
    pub run: Option<&'a Run>,
    /// It went on as another program.
    pub called_exec: bool,
    /// Those of all processes.
    pub driver_failures: &'a [DriverFailure],
    pub state: &'a ProcessState,
    pub in_flight: &'a InFlight,
    pub costs: &'a DeviceCosts,
}
