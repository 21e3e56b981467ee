//! Withholds advice to remove a wait if other work relies on the order that the wait provides.
//!
//! A call that blocks on an in-order queue is watched until a later wait synchronises with that queue. If
//! only that queue gets work meanwhile, its own order makes the blocking unnecessary. A rule that advises
//! against the later wait watches that one in turn, so it is safe to follow all advice together.

use super::finding::Sink;
use super::rule::Step;
use collector::api::{Action, Guarantee, Role, Type};
use model::{Object, Site};
use rustc_hash::FxHashSet;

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
