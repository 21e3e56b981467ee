//! `read-not-awaited`: the process exited, and nothing had told it that a non-blocking read had ended.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, Rule, Step};
use collector::api::CommandKind;
use collector::format::signature::Signature;
use collector::read::ProcessStatus;
use kernel::access::Access;
use model::graph::Node;
use model::memory::Space;
use model::{ProcessState, Work};
use std::sync::Arc;

/// Beyond this many unfinished reads the older half is dropped. In an in-order queue, the newer ones
/// show the fault as well.
const MAX_READS: usize = 1 << 12;

#[derive(Default)]
pub struct ReadNotAwaited {
    /// Each with the memory that it writes. The oldest first.
    reads: Vec<(Arc<Node>, Space)>,
}

impl ReadNotAwaited {
    /// A blocking free waits for the commands that use the allocation.
    fn keep_unfinished(&mut self, state: &ProcessState) {
        self.reads
            .retain(|(read, to)| !state.graph.may_have_ended(read) && to.exists_in(&state.memory));
    }
}

impl Rule for ReadNotAwaited {
    fn wants(&self, function: &Signature) -> bool {
        function.command() == Some(CommandKind::Transfer)
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        let Some(read) =
            step.enqueued.filter(|it| it.work == Work::DeviceToHost && step.awaited.is_none())
        else {
            return;
        };
        if self.reads.len() >= MAX_READS {
            self.keep_unfinished(step.state);
            self.reads.drain(..self.reads.len().saturating_sub(MAX_READS / 2));
        }
        let to = step.uses.unwrap_or_default().iter().find(|it| it.access == Access::Writes);
        self.reads.extend(to.map(|to| (read.clone(), to.space)));
    }

    fn finish(mut self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        // A process that was killed may have been about to wait.
        if ending.process.recording.status != ProcessStatus::Exited {
            return;
        }
        self.keep_unfinished(ending.state);
        for (read, _) in &self.reads {
            out.add(&read.site, read.id, (), || {
                let message = format!(
                    "{} on {} does not block, and nothing waited for it before the process exited, so its host memory was never safe to use",
                    read.title(), read.queue,
                );
                Diagnostic::new(Severity::Warning, message)
                    .help("pass CL_TRUE to make it block, or wait for its event or call clFinish before the host uses the memory")
            });
        }
    }
}
