//! Withholds advice to remove a wait if other work relies on the order that the wait provides.
//!
//! A call that blocks on an in-order queue is watched until a later wait synchronises with that queue. If
//! only that queue gets work meanwhile, its own order makes the blocking unnecessary. A rule that advises
//! against the later wait watches that one in turn, so it is safe to follow all advice together.

use super::finding::Sink;
use super::rule::Step;
use collector::api::constants::*;
use collector::api::{Action, Guarantee, Role, Type};
use model::graph::{Graph, Node};
use model::memory::{MemoryUse, Space};
use model::{Argument, Object, PrunedMap, Site, Work};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// Watches one rule's blocking calls. It must see every call that is not `stalls::is_neutral`.
#[derive(Default)]
pub struct OrderingWatch {
    /// The queue of the watched calls, and the id of the latest of them.
    watched: Option<(Object, u64)>,
    sites: FxHashSet<Site>,
}

impl OrderingWatch {
    /// Starts to watch the current call.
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

    /// Takes the next call. Call this before [`Self::watch`] for the same call.
    #[inline]
    pub fn call(&mut self, step: &Step, out: &mut Sink) {
        let Some((queue, latest)) = self.watched else { return };
        let (function, graph) = (step.call.signature, &step.state.graph);
        // A poll or a callback relies on the wait too, because nothing else may flush the queue.
        let relies = step.enqueued.is_some_and(|it| it.queue != queue)
            || function.action == Action::SetUserEventStatus
            || matches!(function.guarantee, Some(Guarantee::Status | Guarantee::Callback))
            || function.param(Role::Releases).is_some_and(|param| param.ty.is_pointer());
        // A later wait with nothing to wait for cannot take over, since the advice is to remove it too.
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

/// Each queue's latest command on memory that the host can access without an OpenCL call. The trace does
/// not show those accesses, so any wait for such a command may be needed.
#[derive(Default)]
pub struct HostCommands {
    latest: PrunedMap<Object, Arc<Node>>,
    /// Whether a kernel was given shared memory with `clSetKernelExecInfo`, outside its arguments.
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
