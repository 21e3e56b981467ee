//! `blocking-write`: the host blocks on a write, although the queue's own order would be enough.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::ordering_watch::OrderingWatch;
use crate::check::rule::{FinalState, MIN_REPEATS, Rule, Step};
use crate::check::stalls::{self, Stall, Stalls};
use crate::schedule::remedy::Remedy;
use collector::format::signature::Signature;
use model::Work;

#[derive(Default)]
pub struct BlockingWrite {
    latest: Option<Stall>,
    stalls: Stalls,
    ordering_watch: OrderingWatch,
}

impl Rule for BlockingWrite {
    fn wants(&self, function: &Signature) -> bool {
        !stalls::is_neutral(function)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        self.ordering_watch.call(step, out);
        if let Some(mut stall) = self.latest.take()
            && stall.is_followed_by(step)
        {
            self.stalls.add(stall);
        }
        if let Some(write) =
            step.enqueued.filter(|it| it.work == Work::HostToDevice && step.awaited.is_some())
        {
            // The host may rely on the write's return to know that an earlier transfer has finished.
            match step.has_work_for_the_host(write.queue) {
                true => out.withhold(write.site.clone()),
                false => self.ordering_watch.watch(step, write.site.clone(), write.queue, out),
            }
            self.latest = Stall::new(step, write.queue);
        }
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        self.stalls.report(ending, out, |queue| {
            Diagnostic::new(Severity::Advice, format!("a write blocks until {queue} has drained, although the next command goes to the same queue"))
                .help("pass CL_FALSE, and wait for the write's event before the host changes or frees that memory; a loop that refills it needs a second copy to gain anything")
                .if_seen(MIN_REPEATS).remedy(Remedy::Unblock)
        });
    }
}
