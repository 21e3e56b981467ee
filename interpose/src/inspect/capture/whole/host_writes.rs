//! Finds what the host has written into the devices' memory without any command, by comparing the
//! hashes of its pieces with those that it had when the tracer last read it.

use super::history::WholeRun;
use crate::inspect::capture::plan::Operand;
use crate::inspect::capture::store::{self, Failure, Need};
use crate::inspect::device_memory::{DeviceMemory, Storage};
use collector::api::constants::*;
use collector::api::handles::cl_command_queue;
use collector::format::capture::{Region, Shape};
use collector::format::contents::{Fact, Hash, PIECE_SIZE};
use std::ops::Range;

const PIECE: u64 = PIECE_SIZE as u64;

/// Stands for the hash of a piece that has not been read.
const UNKNOWN: Hash = Hash([0; 16]);

/// A range of whole pieces, in memory that is neither a sub-buffer nor an image over a buffer.
pub struct Pieces {
    pub root: DeviceMemory,
    bytes: Range<u64>,
}

impl Pieces {
    pub fn all(root: DeviceMemory) -> Self {
        Self { bytes: 0..root.size, root }
    }

    /// The pieces that a command may read or write through an operand.
    fn around(root: DeviceMemory, operand: &Operand) -> Self {
        let (origin, span) = match (operand.memory.shape, root.shape) {
            (Shape::Image { .. }, _) | (_, Shape::Image { .. }) => return Self::all(root),
            (Shape::Buffer(origin), _) => (origin, &operand.span),
            (Shape::Shared, _) => (0, &operand.span),
        };
        let end = (origin + span.end).next_multiple_of(PIECE).min(root.size);
        Self { bytes: (origin + span.start) / PIECE * PIECE..end, root }
    }
}

impl WholeRun<'_> {
    /// The pieces that a command uses through an operand, if the host has a pointer to them. On a
    /// device that shares the host's memory such a pointer works at any time, mapped or not.
    pub fn shared_with_host(&self, operand: &Operand) -> Option<Pieces> {
        let root = operand.memory.owner(self.driver).filter(|_| !operand.span.is_empty())?;
        let is_shared = match root.storage() {
            Storage::Allocation(it) => it.is_host_writable() || !it.is_usm(),
            Storage::Object(_) => {
                root.flags & CL_MEM_USE_HOST_PTR != 0
                    || self.history.with(|history| history.once_mapped.contains(&root.handle))
            }
        };
        is_shared.then(|| Pieces::around(root, operand))
    }

    /// Replaces the hashes of a region's pieces from the byte `start` on, and returns the old ones.
    pub fn remember(&self, region: &Region, start: u64, hashes: &[Hash]) -> Vec<Hash> {
        let first = (start / PIECE) as usize;
        self.history.with(|history| {
            let known = history.hashes.entry(region.handle).or_default();
            known.resize(known.len().max(first + hashes.len()), UNKNOWN);
            known.splice(first..first + hashes.len(), hashes.iter().copied()).collect()
        })
    }

    /// Remembers what the pieces hold now, so that a command's writes are not taken for the host's.
    pub fn remember_current(
        &self,
        queue: cl_command_queue,
        Pieces { root, bytes }: &Pieces,
    ) -> Result<(), Failure> {
        self.remember(root, bytes.start, &store::hashes(&self.read(queue, root, bytes.clone())?));
        Ok(())
    }

    /// Notes the pieces that have changed, except those that the command itself `sends` whole.
    pub fn note_host_writes(
        &self,
        queue: cl_command_queue,
        Pieces { root, bytes: range }: &Pieces,
        sends: Range<u64>,
    ) -> Result<(), Failure> {
        let start_of = |at: usize| range.start + at as u64 * PIECE;
        let is_sent = |part: Range<u64>| sends.start <= part.start && part.end <= sends.end;
        if is_sent(range.clone()) {
            return Ok(());
        }
        let bytes = self.read(queue, root, range.clone())?;
        let hashes = store::hashes(&bytes);
        let known = self.remember(root, range.start, &hashes);
        let has_image_changed = matches!(root.shape, Shape::Image { .. }) && known != hashes;
        let is_changed = |&at: &usize| {
            has_image_changed
                || (known[at] != hashes[at]
                    && !is_sent(start_of(at)..start_of(at + 1).min(range.end)))
        };
        let positions: Vec<_> = (0..hashes.len()).filter(is_changed).collect();
        for run in positions.chunk_by(|one, next| one + 1 == *next) {
            let (first, end) = (run[0], run[0] + run.len());
            let part = &bytes[first * PIECE_SIZE..bytes.len().min(end * PIECE_SIZE)];
            let content = self.store.content(part, &hashes[first..end], Need::Input)?;
            self.find_pointers(part, Some(root.handle));
            self.note(Fact::HostWrite(root.memory(), start_of(first), content));
        }
        Ok(())
    }
}
