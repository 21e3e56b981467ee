//! `struct-size`: the host filled a buffer with a number of bytes that is no multiple of the size of the
//! kernel's struct, so the two probably lay it out differently. A buffer's own size says less, because it
//! may have spare capacity.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use crate::check::uses::Use;
use collector::api::{Role, Type};
use collector::format::signature::Signature;
use kernel::access::{Access, Coverage};
use model::memory::{MemObject, MemoryUse};
use model::{Object, PrunedMap, Site, Work};

/// What the host has put at the start of a buffer.
struct Filling {
    /// The end of the latest series of adjacent writes, and the furthest such end. A short series may
    /// only update a part, and a long one may be from the buffer's earlier use.
    ends: [u64; 2],
    site: Site,
}

#[derive(Default)]
pub struct StructSize {
    /// The buffers that only the host has written, and only from their start. The others have None.
    fillings: PrunedMap<Object, Option<Filling>>,
}

impl StructSize {
    fn write(&mut self, step: &Step, buffer: Object, range: Option<std::ops::Range<u64>>) {
        self.fillings.prune(|&buffer, _| step.state.memory.get(buffer).is_some());
        let new = || Some(Filling { ends: [0; 2], site: step.call.site() });
        let known = self.fillings.entry(buffer).or_insert_with(new);
        match (known.as_mut(), range) {
            (Some(filling), Some(range)) if range.start == 0 || range.start == filling.ends[0] => {
                filling.ends = [range.end, range.end.max(filling.ends[1])];
                filling.site = step.call.site();
            }
            (Some(filling), Some(range)) if range.end <= filling.ends[1] => {}
            _ => *known = None,
        }
    }

    fn examine(&self, step: &Step, touch: &MemoryUse, out: &mut Sink) -> Option<()> {
        let (command, index) = (step.enqueued?, touch.argument?);
        let Filling { ends, site } = self.fillings.get(&touch.through?)?.as_ref()?;
        let kernel = &step.state.programs.kernel_of(step.call)?.kernel;
        let layout = kernel
            .parameters()
            .get(index)?
            .layout
            .as_ref()
            .filter(|it| it.is_element && it.size > 0)?;
        ends.iter().all(|end| !end.is_multiple_of(layout.size)).then_some(())?;
        out.add(&command.site, command.id, (&command.label, index), || {
            let used = Use::new(step, command, *touch, None);
            let sure = used.parts().iter().filter(|it| it.coverage == Coverage::All && it.access == Access::Reads);
            let reach = sure.map(|it| it.extent.bounds().end - touch.extent.bounds().start).max();
            let beyond = reach.filter(|&end| end > ends[1]).map(|end| format!("; the kernel reads up to byte {end}"));
            let message = format!(
                "the host wrote {} bytes of {touch} for {} of {}, which is not a multiple of sizeof({}) = {}{}",
                ends[1], kernel.parameter_label(index), command.title(), layout.name, layout.size,
                beyond.as_deref().unwrap_or_default(),
            );
            Diagnostic::new(Severity::Warning, message)
                .help("give the host's type the same layout: use cl_int, cl_float3 and so on for its members; a vector of 3 takes the room of 4, and is aligned to its size")
                .possible_if(beyond.is_none())
                .note("written here", Some(site))
                .note_if(!layout.fields.is_empty(), layout.to_string())
        });
        Some(())
    }
}

impl Rule for StructSize {
    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some() || function.has(Role::HostMemory)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let Some(command) = step.enqueued else {
            if let Some(buffer) = step.call.created().filter(|it| it.kind == Type::Buffer)
                && step.call.word(Role::HostMemory).is_some_and(|address| address != 0)
                && let Some(MemObject { size: Some(size), .. }) = MemObject::of(step.call)
            {
                self.write(step, buffer, Some(0..size));
            }
            return;
        };
        for touch in step.uses.unwrap_or_default() {
            self.examine(step, touch, out);
            if let Some(buffer) = touch.through.filter(|_| touch.access > Access::Reads) {
                let is_sent = command.work == Work::HostToDevice && touch.extent.is_line();
                let origin = || step.state.memory.get(buffer).map_or(0, |it| it.origin);
                let range = is_sent.then(|| (touch.extent.bounds(), origin()));
                self.write(
                    step,
                    buffer,
                    range.map(|(it, origin)| {
                        it.start.saturating_sub(origin)..it.end.saturating_sub(origin)
                    }),
                );
            }
        }
    }
}
