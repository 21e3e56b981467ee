//! `redundant-sync`: a wait has nothing to wait for, or an in-order queue already gives the same order.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::ordering_watch::OrderingWatch;
use crate::check::rule::{FinalState, MIN_REPEATS, Rule, Step};
use crate::check::stalls::{self, Stall, Stalls};
use crate::schedule::remedy::Remedy;
use collector::api::{Role, Type};
use collector::format::signature::Signature;
use model::Object;

#[derive(Default)]
pub struct RedundantSync {
    ordering_watch: OrderingWatch,
    /// The latest wait. It is redundant if only its queue gets work before the next wait.
    suspect: Option<Stall>,
    stalls: Stalls,
    /// The only thread that enqueues and waits. If there are several, each may need its own waits.
    thread: Option<u32>,
    has_threads: bool,
}

/// The queue that a call waits for, if it waits for all of that queue and for no other.
fn queue_of(step: &Step) -> Option<Object> {
    let graph = &step.state.graph;
    let of_event = || graph.signal(step.call.object(Role::Waits)?)?.queue();
    let queue = step.call.object(Type::Queue).or_else(of_event)?;
    // A wait that leaves commands in the queue has a purpose: it keeps the host from running ahead.
    graph.drains_only(step.awaited?, graph.queue(queue)?).then_some(queue)
}

fn report_idle(step: &Step, out: &mut Sink) {
    let call = step.call;
    let say = || {
        Diagnostic::new(
            Severity::Advice,
            format!(
                "{} has nothing to wait for: an earlier wait has seen to all of it",
                call.function()
            ),
        )
        .help(
            "remove it; a blocking read or map waits for everything before it on an in-order queue",
        )
        .if_seen(MIN_REPEATS)
    };
    out.add(&call.site(), call.id, "idle", say).saves(call.duration());
}

impl Rule for RedundantSync {
    fn wants(&self, function: &Signature) -> bool {
        !stalls::is_neutral(function)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, graph) = (step.call, &step.state.graph);
        self.ordering_watch.call(step, out);
        if step.enqueued.is_some() || step.awaited.is_some() {
            self.has_threads |= *self.thread.get_or_insert(call.tid) != call.tid;
        }
        self.suspect.take_if(|it| match step.enqueued {
            Some(_) => !it.is_followed_by(step) || self.has_threads,
            None => !step.synchronises() || self.has_threads,
        });
        let Some(awaited) = step.awaited.filter(|_| step.synchronises()) else { return };
        let queue = queue_of(step);
        if let Some(stall) =
            self.suspect.take().filter(|it| it.was_followed() && Some(it.queue) == queue)
        {
            self.stalls.add(stall);
        }
        if step.enqueued.is_some() {
            return;
        }
        // After one of the graph's limits, or an unknown event, the wait may cover more than the graph shows.
        let is_known = !self.has_threads && awaited.floor == 0;
        if is_known && graph.are_all_synchronised(awaited) {
            if step.is_inside {
                report_idle(step, out);
            }
            return;
        }
        match queue.filter(|&it| is_known && !step.has_work_for_the_host(it)) {
            Some(queue) => {
                self.ordering_watch.watch(step, call.site(), queue, out);
                self.suspect = Stall::new(step, queue);
            }
            None => out.withhold(call.site()),
        }
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        self.stalls.report(ending, out, |queue| {
            Diagnostic::new(Severity::Advice, format!("the host waits for {queue} only to enqueue more on it"))
                .help("wait once, after the last command, unless this wait is there to time something: an in-order queue keeps the order by itself")
                .remedy(Remedy::Unblock)
                .if_seen(MIN_REPEATS)
        });
    }
}
