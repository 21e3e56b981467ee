//! `host-memory-changed`: the host changed the source of a non-blocking write before it knew that the write
//! had ended. That shows when the same range is sent again with another hash, so the rule needs
//! `--hash-transfers`.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{Rule, Step};
use collector::api::Role;
use collector::format::signature::Signature;
use kernel::access::Access;
use kernel::extent::Extent;
use model::graph::Node;
use model::memory::{MemObject, MemoryUse};
use model::{PrunedMap, Work};
use std::sync::Arc;

/// Beyond this many unfinished commands that write host memory, they count as writing all of it.
const MAX_ARRIVING: usize = 64;

#[derive(Default)]
pub struct HostMemoryChanged {
    /// By the address of its source: the latest non-blocking write, with that source and its hash.
    writes: PrunedMap<u64, (Arc<Node>, Extent, u64)>,
    /// The unfinished commands that may write host memory. A change that one of them makes is not the host's.
    arriving: Vec<(Arc<Node>, Extent)>,
    /// Until the first hash, `arriving` is kept short and coarse, so that it costs nothing.
    has_hashes: bool,
}

/// The host's memory that a use may write.
fn destination(step: &Step, touch: &MemoryUse) -> Option<Extent> {
    let is_mapped = step.enqueued?.work == Work::Map;
    let is_written = touch.access > Access::Reads && touch.is_host_writable;
    (is_mapped || is_written)
        .then(|| if touch.through.is_some() { Extent::ALL } else { touch.extent })
}

impl HostMemoryChanged {
    fn may_arrive(&self, step: &Step, at: Extent) -> bool {
        let mut unfinished = self.arriving.iter().filter(|(it, _)| !step.state.graph.has_ended(it));
        unfinished.any(|(_, to)| to.overlaps(at) != Some(false))
    }

    fn compare(&self, step: &Step, source: Extent, hash: u64, out: &mut Sink) -> Option<()> {
        let (write, sent, before) = self.writes.get(&source.bounds().start)?;
        let has_changed = *sent == source && *before != hash && !self.may_arrive(step, source);
        (has_changed && !step.state.graph.may_have_ended(write)).then_some(())?;
        let later = step.call.site();
        out.add(&write.site, write.id, (), || {
            let message = format!(
                "{} on {} does not block, and its host memory at {:#x} changed before any wait for it: at {later} the same range has other contents",
                write.title(), write.queue, source.bounds().start,
            );
            Diagnostic::new(Severity::Error, message)
                .help("wait for the write's event before the host changes the memory, make the write block, or give each write memory of its own")
                .note("the memory had changed by here", Some(&later))
        });
        Some(())
    }

    fn add_arrival(&mut self, step: &Step, command: &Arc<Node>, to: Extent) {
        self.arriving.retain(|(it, _)| !step.state.graph.has_ended(it));
        let is_crowded = self.arriving.len() >= if self.has_hashes { MAX_ARRIVING } else { 1 };
        self.arriving.retain(|(it, _)| !is_crowded || !command.dependencies.contains(it.position));
        self.arriving.drain(..self.arriving.len().saturating_sub(MAX_ARRIVING));
        self.arriving.push((command.clone(), if is_crowded { Extent::ALL } else { to }));
    }
}

impl Rule for HostMemoryChanged {
    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some() || function.has(Role::HostMemory)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, graph) = (step.call, &step.state.graph);
        let Some(command) = step.enqueued else {
            if let Some((hash, address)) = call.digest().zip(call.word(Role::HostMemory))
                && let Some(MemObject { size: Some(size), sides: None, .. }) = MemObject::of(call)
            {
                self.compare(step, Extent::line(address, size), hash, out);
            }
            return;
        };
        let Some(touches) = step.uses else { return self.add_arrival(step, command, Extent::ALL) };
        let source = touches.iter().find(|it| it.access == Access::Reads && it.through.is_none());
        if let Some((source, hash)) = source.map(|it| it.extent).zip(call.digest())
            && command.work == Work::HostToDevice
        {
            self.compare(step, source, hash, out);
            self.has_hashes = true;
            self.writes.prune(|_, (write, ..)| !graph.may_have_ended(write));
            match step.awaited.is_none() && !self.may_arrive(step, source) {
                true => self.writes.insert(source.bounds().start, (command.clone(), source, hash)),
                false => self.writes.remove(&source.bounds().start),
            };
        }
        for to in touches.iter().filter_map(|touch| destination(step, touch)) {
            self.add_arrival(step, command, to);
        }
    }
}
