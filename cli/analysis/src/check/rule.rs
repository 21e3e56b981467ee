//! The trait that rules implement, and the data that they are given.

use super::device_costs::DeviceCosts;
use super::finding::Sink;
use super::host_commands::HostCommands;
use super::in_flight::InFlight;
use collector::api::Guarantee;
use collector::api::constants::CL_MEM_USE_HOST_PTR;
use collector::format::metadata::{DriverFailure, Run};
use collector::format::signature::Signature;
use model::graph::{CommandSet, Node};
use model::memory::{MemoryUse, Space};
use model::{Argument, Call, Command, Object, Process, ProcessState, Program, Work};
use std::sync::Arc;

/// How often a line must repeat a wasteful pattern before it is reported.
pub const MIN_REPEATS: u64 = 5;

/// One rule's state in one process.
pub trait Rule: Send {
    /// Whether [`Self::call`] should be given this function's calls.
    fn wants(&self, _: &Signature) -> bool {
        false
    }

    /// Whether [`Self::call`] should also be given every call that failed or did not return.
    fn wants_failures(&self) -> bool {
        false
    }

    /// Whether the rule sums many calls into one finding. Such a rule sees only the calls in the window.
    fn aggregates(&self) -> bool {
        false
    }

    fn call(&mut self, _: &Step, _: &mut Sink) {}

    /// Called when a command's times have been read, or when it is clear that they never will be.
    fn command(&mut self, _: &Command, _: &mut Sink) {}

    /// Called when a program has been built, or its build log has been recorded.
    fn program(&mut self, _: &Program, _: &mut Sink) {}

    fn finish(self: Box<Self>, _: &FinalState, _: &mut Sink) {}
}

/// A call, with everything that a rule needs to judge it.
pub struct Step<'a> {
    pub call: &'a Call<'a>,
    /// The process's state before the call.
    pub state: &'a ProcessState,
    /// The command that the call enqueued.
    pub enqueued: Option<&'a Arc<Node>>,
    /// The memory that the command uses. None if that is not known.
    pub uses: Option<&'a [MemoryUse]>,
    /// The commands that the call waits for, if it blocks.
    pub awaited: Option<&'a CommandSet>,
    /// Their state before the call.
    pub host_commands: &'a HostCommands,
    /// Whether the call lies in the window.
    pub is_inside: bool,
}

impl Step<'_> {
    /// Whether the call is a successful wait that the specification makes a synchronization point.
    pub fn synchronises(&self) -> bool {
        self.awaited.is_some()
            && self.call.signature.guarantee == Some(Guarantee::Completion)
            && !self.call.failed()
    }

    /// Whether `touch` is the host memory of a blocking write, which is free again once the call returns.
    pub fn frees_on_return(&self, touch: &MemoryUse) -> bool {
        self.awaited.is_some()
            && self.call.signature.guarantee == Some(Guarantee::HostMemoryFree)
            && touch.through.is_none()
    }

    /// Whether the command uses memory that the host can access directly. See [`HostCommands`].
    pub(super) fn concerns_the_host(&self, command: &Node) -> bool {
        let is_shared = |touch: &MemoryUse| is_the_hosts(touch) && !self.frees_on_return(touch);
        let takes_pointers = || {
            let kernel = self.state.programs.kernel_of(self.call);
            let mut arguments = kernel.iter().flat_map(|it| it.arguments.iter());
            self.host_commands.has_indirect_access
                || arguments.any(|it| matches!(it, Argument::Pointer(1..)))
        };
        matches!(command.work, Work::Map | Work::Unmap)
            || self.uses.is_none_or(|all| all.iter().any(is_shared))
            || (command.work == Work::Compute && takes_pointers())
    }

    /// Whether a queue has one of the [`HostCommands`] that the host has not waited for.
    pub fn has_work_for_the_host(&self, queue: Object) -> bool {
        let latest = self.host_commands.latest.get(&queue);
        latest.is_some_and(|it| !self.state.graph.is_synchronised(it))
    }
}

fn is_the_hosts(touch: &MemoryUse) -> bool {
    !matches!(touch.space, Space::Object(_)) || touch.flags & CL_MEM_USE_HOST_PTR != 0
}

/// What a rule is given at the end of a process.
pub struct FinalState<'a> {
    pub process: &'a Process,
    /// How the process ended, if `cltrace run` started it.
    pub run: Option<&'a Run>,
    /// Whether the process continued as another program.
    pub called_exec: bool,
    /// The drivers that failed to load, in all processes.
    pub driver_failures: &'a [DriverFailure],
    pub state: &'a ProcessState,
    pub in_flight: &'a InFlight,
    pub costs: &'a DeviceCosts,
}
