//! `blocking-write`: the host waits for a write whose only reader is behind it in the same queue.

use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::rule::{Ending, HABIT, Rule, Step};
use crate::analysis::check::stalls::{self, Stall, Stalls};
use crate::analysis::schedule::remedy::Remedy;
use crate::model::Work;
use collector::format::signature::Signature;

#[derive(Default)]
pub struct BlockingWrite {
    latest: Option<Stall>,
    stalls: Stalls,
}

impl Rule for BlockingWrite {
    fn adds_up(&self) -> bool {
        true
    }

    fn wants(&self, function: &Signature) -> bool {
        !stalls::is_neutral(function)
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        if let Some(mut stall) = self.latest.take()
            && stall.is_followed_by(step)
        {
            self.stalls.add(stall);
        }
        if let Some(write) =
            step.enqueued.filter(|it| it.work == Work::HostToDevice && step.awaited.is_some())
        {
            self.latest = Stall::new(step, write.queue);
        }
    }

    fn finish(self: Box<Self>, ending: &Ending, out: &mut Sink) {
        self.stalls.report(ending, out, |queue| {
            Draft::new(Severity::Advice, format!("a write blocks until {queue} has drained, although the next command goes to the same queue"))
                .help("pass CL_FALSE; the host's memory must then stay as it is until a later wait, so each write needs its own")
                .if_seen(HABIT).remedy(Remedy::Unblock)
        });
    }
}
