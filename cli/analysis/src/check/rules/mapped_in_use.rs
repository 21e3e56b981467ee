//! `mapped-in-use`: while memory is mapped no command may write it, and while it is mapped for
//! writing none may read it either.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use crate::check::unexamined::SkipReason;
use collector::api::constants::*;
use collector::format::signature::Signature;
use kernel::access::Access;
use model::memory::{Mapping, MemoryUse};
use model::{Object, ProcessState, Work};

/// The most mappings of one object that a command is compared with.
const MAX_MAPPINGS: usize = 128;

const ELSEWHERE: &str = "the mapped region is another, but a map of any part counts for the whole object, \
    its sub-buffers and its parent; give each part a sub-buffer of its own";

#[derive(Default)]
pub struct MappedInUse;

/// Whether one object is the other, or a part of it.
fn is_within(part: Object, whole: Object, state: &ProcessState) -> bool {
    std::iter::successors(Some(part), |&it| state.memory.get(it)?.parent).any(|it| it == whole)
}

fn shares_bytes(touch: &MemoryUse, mapping: &Mapping) -> bool {
    touch.extent.overlaps(mapping.region.extent) != Some(false)
}

/// Whether a mapping forbids a use. By the specification an object is mapped "irrespective of whether the
/// mapped regions span the entire memory object", and that covers its sub-buffers and its parent too. It
/// does not cover a sub-buffer's siblings, or the rest of an SVM allocation.
fn is_closed_by(touch: &MemoryUse, mapping: &Mapping, state: &ProcessState) -> bool {
    let are_related = |(one, other)| is_within(one, other, state) || is_within(other, one, state);
    touch.through.zip(mapping.region.through).is_some_and(are_related)
        || shares_bytes(touch, mapping)
}

fn clashes(touch: &MemoryUse, mapping: &Mapping, state: &ProcessState) -> bool {
    touch.access.max(mapping.region.access) > Access::Reads
        && is_closed_by(touch, mapping, state)
        // A user event may delay the map until after the command has run.
        && mapping.command.as_ref().is_some_and(|it| !state.graph.is_held_back(&it.dependencies))
}

impl Rule for MappedInUse {
    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some()
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        // A user event may delay the command until after the unmap.
        let Some(command) =
            step.enqueued.filter(|it| !step.state.graph.is_held_back(&it.dependencies))
        else {
            return;
        };
        if matches!(command.work, Work::Map | Work::Unmap) {
            return;
        }
        // Mapped SVM is valid as the host pointer of a transfer, so only uses on the device count.
        let is_on_device = |it: &&MemoryUse| {
            it.through.is_some()
                || (it.argument.is_some() && it.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0)
        };
        let found = step.uses.unwrap_or_default().iter().filter(is_on_device).find_map(|touch| {
            let mut mappings = step.state.mappings.of(touch.space).take(MAX_MAPPINGS);
            Some((touch, mappings.find(|mapping| clashes(touch, mapping, step.state))?))
        });
        let Some((touch, mapping)) = found else {
            let has_more =
                |it: &MemoryUse| step.state.mappings.of(it.space).nth(MAX_MAPPINGS).is_some();
            if step.uses.unwrap_or_default().iter().filter(is_on_device).any(has_more) {
                out.skip(command.id, SkipReason::ManyMappings(MAX_MAPPINGS));
            }
            return;
        };
        let Some(map) = &mapping.command else { return };
        let for_writing = mapping.region.access == Access::Writes;
        let is_unsure = !for_writing && touch.access == Access::Unknown;
        out.add(&command.site, command.id, is_unsure, || {
            let message = format!(
                "{} {} {touch} while it is mapped for {} (since {})",
                command.title(),
                if for_writing && touch.access == Access::Unknown { "uses" } else { touch.verb() },
                if for_writing { "writing" } else { "reading" },
                map.site,
            );
            Diagnostic::new(Severity::Error, message)
                .possible_if(is_unsure)
                .help("unmap it first: it works only where the host and the device happen to share the memory")
                .note("mapped here", Some(&map.site))
                .note_if(!shares_bytes(touch, mapping), ELSEWHERE)
        });
    }
}
