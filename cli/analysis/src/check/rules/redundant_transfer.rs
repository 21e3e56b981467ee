//! `redundant-transfer`: a write sends bytes that the destination already holds. The rule needs the
//! hashes that `--hash-transfers` records.

use crate::check::finding::{Diagnostic, FindingId, Severity, Sink};
use crate::check::ordering_watch::OrderingWatch;
use crate::check::rule::{MIN_REPEATS, Rule, Step};
use crate::check::stalls;
use crate::schedule::remedy::Remedy;
use crate::variants;
use collector::api::{Action, Role};
use collector::format::signature::Signature;
use kernel::access::Access;
use kernel::extent::Extent;
use model::graph::Node;
use model::memory::{MemObject, MemoryUse, Space};
use model::{Command, PrunedMap, Site, Work};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use terminal::units;

/// The most regions of one object, and the most unfinished reads, that are remembered.
const MAX_PARTS: usize = 64;

/// A transfer of this size is reported at its first repeat. A smaller one must repeat several times.
const LARGE: u64 = 1 << 16;

/// The known contents of a region of an object.
struct Content {
    extent: Extent,
    hash: u64,
    /// The transfer that revealed these contents.
    site: Site,
    was_read: bool,
    /// A kernel may have written it since.
    is_in_doubt: bool,
}

#[derive(Default)]
pub struct RedundantTransfer {
    contents: PrunedMap<Space, VecDeque<Content>>,
    /// Unfinished non-blocking reads. The host memory that they write may change after it was hashed.
    arriving: VecDeque<(Arc<Node>, Extent)>,
    /// The findings that need their transfer's duration for a saving, by the id of the call.
    awaiting_times: FxHashMap<u64, FindingId>,
    ordering_watch: OrderingWatch,
}

impl RedundantTransfer {
    fn remember(&mut self, step: &Step, space: Space, content: Content) {
        self.contents.prune(|space, _| space.exists_in(&step.state.memory));
        let parts = self.contents.entry(space).or_default();
        parts.retain(|part| part.extent != content.extent);
        parts.drain(..parts.len().saturating_sub(MAX_PARTS));
        parts.push_back(content);
    }

    fn overwrite(&mut self, touch: &MemoryUse) {
        if let Some(parts) =
            self.contents.get_mut(&touch.space).filter(|_| touch.access > Access::Reads)
        {
            parts.retain_mut(|part| {
                let is_hit = part.extent.overlaps(touch.extent) != Some(false);
                part.is_in_doubt |= is_hit;
                !is_hit || touch.access == Access::Unknown
            });
        }
    }

    fn compare(&mut self, step: &Step, touch: &MemoryUse, hash: u64, out: &mut Sink) -> Option<()> {
        let same = |part: &&Content| part.extent == touch.extent && part.hash == hash;
        let (call, known) = (step.call, self.contents.get(&touch.space)?.iter().find(same)?);
        let bytes = step.state.memory.bytes(call)?;
        let class = variants::class_of(bytes);
        let finding_id = out.add_for_later(&call.site(), call.id, (known.is_in_doubt, class), || {
            let how = if known.was_read { "read from it" } else { "sent to it" };
            Diagnostic::new(
                Severity::Advice,
                format!(
                    "{} sends {touch} the same {} that were {how} at {}",
                    call.function(),
                    units::bytes(bytes),
                    known.site
                ),
            )
            .possible_if(known.is_in_doubt)
            .remedy(Remedy::DropTransfers(class)).help(match known.is_in_doubt {
                    true => "a kernel may have written it meanwhile; if none does, send them once and declare the parameter const",
                    false => "send them once, and leave them on the device",
                })
            .if_seen(if bytes >= LARGE { 1 } else { MIN_REPEATS })
        });
        self.awaiting_times.insert(call.id, finding_id);
        Some(())
    }

    /// Withholds the advice if the write may be needed for its wait list, its event or its blocking.
    fn guard(&mut self, step: &Step, write: &Node, out: &mut Sink) {
        let call = step.call;
        let is_awaitable = step.awaited.is_some() || call.object(Role::Creates).is_some();
        if call.objects(Role::Waits).next().is_some()
            || (is_awaitable && step.has_work_for_the_host(write.queue))
        {
            out.withhold(write.site.clone());
        } else if is_awaitable {
            self.ordering_watch.watch(step, write.site.clone(), write.queue, out);
        }
    }
}

impl Rule for RedundantTransfer {
    fn wants(&self, function: &Signature) -> bool {
        !stalls::is_neutral(function)
            || function.has(Role::HostMemory)
            || matches!(function.action, Action::Allocate(_))
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let call = step.call;
        self.ordering_watch.call(step, out);
        let content = |extent, hash, was_read| Content {
            extent,
            hash,
            site: call.site(),
            was_read,
            is_in_doubt: false,
        };
        let Some(command) = step.enqueued else {
            if let Some((object, hash)) = call.created().zip(call.digest())
                && let Some(MemObject { sides, size: Some(size), .. }) = MemObject::of(call)
            {
                let whole = sides.map_or(Extent::line(0, size), |it| Extent::pixels([0; 3], it));
                self.remember(step, Space::Object(object), content(whole, hash, false));
            } else if let (Action::Allocate(_), Some(address)) =
                (call.signature.action, call.returned())
            {
                // A freed allocation may have had this address.
                self.contents.remove(&Space::Shared(address));
            }
            return;
        };
        let Some(touches) = step.uses else { return self.contents.clear() };
        if command.work == Work::Compute && step.host_commands.has_indirect_access {
            self.contents.retain(|space, _| matches!(space, Space::Object(_)));
        }
        let was_read = command.work == Work::DeviceToHost;
        // A transfer between the host and a device reads one side and writes the other.
        let side =
            |is_written| touches.iter().find(|it| (it.access == Access::Writes) == is_written);
        let host = side(was_read).map_or(Extent::ALL, |touch| touch.extent);
        let device = side(!was_read).filter(|it| it.is_exact && !it.is_host_writable);
        let graph = &step.state.graph;
        self.arriving.retain(|(read, _)| !graph.has_ended(read));
        let is_settled = was_read
            || !(graph.is_held_back(&command.dependencies)
                || self.arriving.iter().any(|(_, to)| to.overlaps(host) != Some(false)));
        let hashed = device.zip(call.digest()).filter(|_| is_settled);
        if let Some((touch, hash)) = hashed.filter(|_| !was_read) {
            self.compare(step, touch, hash, out);
            self.guard(step, command, out);
        }
        touches.iter().for_each(|touch| self.overwrite(touch));
        if let Some((touch, hash)) = hashed {
            self.remember(step, touch.space, content(touch.extent, hash, was_read));
        } else if was_read && step.awaited.is_none() {
            self.arriving.drain(..self.arriving.len().saturating_sub(MAX_PARTS));
            self.arriving.push_back((command.clone(), host));
        }
    }

    fn command(&mut self, command: &Command, out: &mut Sink) {
        if let Some(finding_id) = self.awaiting_times.remove(&command.call) {
            out.get(finding_id).saves(command.duration());
        }
    }
}
