//! `aliased-image`: one launch reads an image through one argument and writes it through another.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use crate::check::uses::Use;
use collector::api::{CommandKind, Type};
use collector::format::signature::Signature;
use kernel::access::Access;
use model::memory::MemoryUse;

const HELP: &str = "write to a second image, or pass it once as `read_write`: devices read images through \
    a cache that writes do not update";

#[derive(Default)]
pub struct AliasedImage;

fn is_image(touch: &MemoryUse) -> bool {
    touch.through.is_some_and(|object| object.kind == Type::Image)
}

fn examine(step: &Step, [read, written]: [&MemoryUse; 2], out: &mut Sink) -> Option<()> {
    let (command, kernel) = (step.enqueued?, &step.state.programs.kernel_of(step.call)?.kernel);
    let indices = [read.argument?, written.argument?];
    let is_coherent = |index: usize| {
        kernel.parameters().get(index).is_some_and(|it| it.ty.contains("read_write"))
    };
    (!indices.into_iter().all(is_coherent)).then_some(())?;
    let is_sure =
        |touch: &MemoryUse| Use::new(step, command, *touch, None).is_sure_to(&[touch.access]);
    let is_sure = is_sure(read)? & is_sure(written)?;
    let is_same = read.through == written.through;
    out.add(&command.site, command.id, (indices, is_sure), || {
        let [input, output] = indices.map(|index| kernel.parameter_label(index));
        let message = match is_same {
            true => {
                format!("{input} and {output} of {} are the same image, {read}", command.title())
            }
            false => format!(
                "{input} and {output} of {} are {read} and {written}, which share their memory",
                command.title()
            ),
        };
        Diagnostic::new(
            Severity::Error,
            format!(
                "{message}; to read it through one and write it through the other is undefined"
            ),
        )
        .help(HELP)
        .possible_if(!is_sure || !is_same)
        .note_if(!is_sure, "the source does not show that this launch uses both arguments")
    });
    Some(())
}

impl Rule for AliasedImage {
    fn wants(&self, function: &Signature) -> bool {
        function.command() == Some(CommandKind::Launch)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let Some(all) = step.uses.filter(|all| all.iter().any(is_image)) else { return };
        let with = |access| all.iter().filter(move |it| it.access == access);
        for (read, written) in
            with(Access::Reads).flat_map(|it| with(Access::Writes).map(move |other| (it, other)))
        {
            if read.space == written.space
                && (is_image(read) || is_image(written))
                && read.extent.overlaps(written.extent) != Some(false)
            {
                examine(step, [read, written], out);
            }
        }
    }
}
