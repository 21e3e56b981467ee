//! `redundant-sync`: a wait for nothing, or one that an in-order queue would have done by itself.

use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::rule::{Ending, HABIT, Rule, Step};
use crate::analysis::check::stalls::{self, Stall, Stalls};
use crate::analysis::schedule::remedy::Remedy;
use crate::model::PrunedMap;
use crate::model::graph::Node;
use crate::model::memory::{MemoryUse, Space};
use crate::model::{Object, Work};
use collector::api::constants::*;
use collector::api::{Role, Type};
use collector::format::signature::Signature;
use std::sync::Arc;

#[derive(Default)]
pub struct RedundantSync {
    /// Each queue's latest command that the host has reason to wait for.
    for_the_host: PrunedMap<Object, Arc<Node>>,
    /// A wait is needless if only its queue gets work, from there to the next wait.
    suspect: Option<Stall>,
    stalls: Stalls,
    /// The thread that enqueues and waits. Of several, each may need its own waits.
    thread: Option<u32>,
    has_threads: bool,
}

fn concerns_the_host(touch: &MemoryUse) -> bool {
    !matches!(touch.space, Space::Object(_)) || touch.flags & CL_MEM_USE_HOST_PTR != 0
}

/// The one queue that a call waits for.
fn queue_of(step: &Step) -> Option<Object> {
    let graph = &step.state.graph;
    let of_event = || graph.signal(step.call.object(Role::Waits)?)?.queue();
    let queue = step.call.object(Type::Queue).or_else(of_event)?;
    // A wait that leaves commands in the queue only keeps the host from running ahead.
    graph.drains_only(step.awaited?, graph.queue(queue)?).then_some(queue)
}

impl Rule for RedundantSync {
    fn adds_up(&self) -> bool {
        true
    }

    fn wants(&self, function: &Signature) -> bool {
        !stalls::is_neutral(function)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, graph) = (step.call, &step.state.graph);
        if step.enqueued.is_some() || step.awaited.is_some() {
            self.has_threads |= *self.thread.get_or_insert(call.tid) != call.tid;
        }
        if let Some(command) = step.enqueued {
            let is_private =
                !matches!(
                    command.work,
                    Work::Map | Work::Unmap | Work::HostToDevice | Work::DeviceToHost
                ) && step.uses.is_some_and(|touches| !touches.iter().any(concerns_the_host));
            if !is_private {
                self.for_the_host.prune(|_, command| !graph.has_ended(command));
                self.for_the_host.insert(command.queue, command.clone());
            }
            self.suspect.take_if(|suspect| !suspect.is_followed_by(step));
        }
        let Some(awaited) = step.awaited.filter(|_| !self.has_threads && !call.failed()) else {
            self.suspect.take_if(|_| step.enqueued.is_none() || self.has_threads);
            return;
        };
        let queue = queue_of(step);
        if let Some(stall) =
            self.suspect.take().filter(|it| it.was_followed() && Some(it.queue) == queue)
        {
            self.stalls.add(stall);
        }
        if step.enqueued.is_some() {
            return;
        }
        if graph.have_all_ended(awaited) && awaited.floor < call.id - 1 {
            let say = || {
                Draft::new(Severity::Advice, format!("{} has nothing to wait for: an earlier wait has seen to all of it", call.function()))
                    .help("remove it; a blocking read or map waits for everything before it on an in-order queue")
                    .if_seen(HABIT)
            };
            out.add(&call.site(), call.id, "idle", say).saves(call.duration());
        } else if let Some(queue) =
            queue.filter(|queue| self.for_the_host.get(queue).is_none_or(|it| graph.has_ended(it)))
        {
            self.suspect = Stall::new(step, queue);
        }
    }

    fn finish(self: Box<Self>, ending: &Ending, out: &mut Sink) {
        self.stalls.report(ending, out, |queue| {
            Draft::new(Severity::Advice, format!("the host waits for {queue} only to enqueue more on it"))
                .help("remove the wait, unless it is there to time something: an in-order queue keeps the order by itself")
                .remedy(Remedy::Unblock)
                .if_seen(HABIT)
        });
    }
}
