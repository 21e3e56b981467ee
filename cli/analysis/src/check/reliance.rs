//! Whether anything relies on the order that a call gives, so that advice to change it would add a race.
//!
//! A call that blocks on an in-order queue is watched until a later wait has synchronised with that
//! queue. If only that queue gets work meanwhile, its own order does the same job. A rule that
//! advises against the later wait watches it in turn, so all advice can be followed together.

use super::finding::Sink;
use super::rule::Step;
use collector::api::constants::*;
use collector::api::{Action, Guarantee, Role, Type};
use model::graph::{Graph, Node};
use model::memory::{MemoryUse, Space};
use model::{Argument, Object, PrunedMap, Site, Work};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// It must see every call that is not [neutral](super::stalls::is_neutral).
#[derive(Default)]
pub struct Reliance {
    /// The queue of the calls that are watched, and the id of the latest.
    watched: Option<(Object, u64)>,
    sites: FxHashSet<Site>,
}

impl Reliance {
    /// Starts to watch the call at hand.
    pub fn watch(&mut self, step: &Step, site: Site, queue: Object, out: &mut Sink) {
        if !step.state.graph.queue(queue).is_some_and(|queue| queue.is_in_order()) {
            return out.withhold(site);
        }
        if self.watched.is_some_and(|(watched, _)| watched != queue) {
            self.sites.drain().for_each(|site| out.withhold(site));
        }
        self.watched = Some((queue, step.call.id));
        self.sites.insert(site);
    }

    /// Takes each call, before it is watched itself.
    #[inline]
    pub fn call(&mut self, step: &Step, out: &mut Sink) {
        let Some((queue, latest)) = self.watched else { return };
        let (function, graph) = (step.call.signature, &step.state.graph);
        // Without the wait, nothing flushes the queue for a poll or a callback either.
        let relies = step.enqueued.is_some_and(|it| it.queue != queue)
            || function.action == Action::SetUserEventStatus
            || matches!(function.guarantee, Some(Guarantee::Status | Guarantee::Callback))
            || function.param(Role::Releases).is_some_and(|param| param.ty.is_pointer());
        // A wait that has nothing to wait for is itself advised against.
        let takes_over = |awaited| match function.action {
            _ if graph.are_all_synchronised(awaited) => false,
            Action::Finish => step.call.object(Type::Queue) == Some(queue),
            _ => graph.queue(queue).is_some_and(|it| graph.reaches_beyond(awaited, it, latest)),
        };
        if relies {
            self.sites.drain().for_each(|site| out.withhold(site));
            self.watched = None;
        } else if step.synchronises() && step.awaited.is_some_and(takes_over) {
            self.sites.clear();
            self.watched = None;
        }
    }
}

/// Each queue's latest command that works on memory which the host reaches without a call. The trace
/// does not show when the host does, so any wait for such a command may be needed.
#[derive(Default)]
pub struct HostCommands {
    latest: PrunedMap<Object, Arc<Node>>,
    /// A kernel has been told of shared memory that is not among its arguments.
    pub has_indirect_access: bool,
}

fn is_the_hosts(touch: &MemoryUse) -> bool {
    !matches!(touch.space, Space::Object(_)) || touch.flags & CL_MEM_USE_HOST_PTR != 0
}

impl HostCommands {
    pub fn add(&mut self, command: &Arc<Node>, graph: &Graph) {
        self.latest.prune(|_, command| !graph.is_synchronised(command));
        self.latest.insert(command.queue, command.clone());
    }
}

impl Step<'_> {
    /// Whether its command is one of the [`HostCommands`].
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
