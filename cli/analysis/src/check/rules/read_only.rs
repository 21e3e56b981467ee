//! `read-only`: a kernel's source writes memory that was created with `CL_MEM_READ_ONLY`.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use crate::check::uses::Use;
use collector::api::CommandKind;
use collector::api::constants::CL_MEM_READ_ONLY;
use collector::format::signature::Signature;
use collector::sanitizer::Check;
use kernel::access::Access;
use model::memory::{MemoryUse, Space};

const WRITING: [Access; 2] = [Access::Writes, Access::Atomic];

#[derive(Default)]
pub struct ReadOnly;

fn examine(step: &Step, touch: &MemoryUse, out: &mut Sink) -> Option<()> {
    let (command, index, state) = (step.enqueued?, touch.argument?, step.state);
    let kernel = &state.programs.kernel_of(step.call)?.kernel;
    let is_sure = Use::new(step, command, *touch, None).is_sure_to(&WRITING)?;
    out.add(&command.site, command.id, (&command.label, index, is_sure), || {
        let created = match touch.space {
            Space::Shared(address) => state.memory.allocation(address).map(|it| &it.created),
            _ => touch.through.and_then(|object| state.ledger.get(object)).map(|it| &it.created),
        };
        let message = format!(
            "{} {} {touch} through {}, but it was created with CL_MEM_READ_ONLY",
            command.title(),
            touch.verb(),
            kernel.parameter_label(index),
        );
        let diagnostic = Diagnostic::new(Severity::Error, message)
            .help("create it with CL_MEM_READ_WRITE: the flags say what kernels may do, and not the host")
            .possible_if(!is_sure)
            .note("created here", created);
        diagnostic.note_if(!is_sure, "the source does not show whether this launch reaches the write; `cltrace sanitize` does")
    });
    Some(())
}

impl Rule for ReadOnly {
    fn wants(&self, function: &Signature) -> bool {
        function.command() == Some(CommandKind::Launch)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        // `sanitize` reports the writes that happen, with their lines.
        let checks = step.call.process.recording.sanitized;
        let is_checked = || checks.is_some_and(|all| all.has(Check::ReadOnly));
        for touch in step.uses.unwrap_or_default() {
            if touch.flags & CL_MEM_READ_ONLY != 0
                && WRITING.contains(&touch.access)
                && !is_checked()
            {
                examine(step, touch, out);
            }
        }
    }
}
