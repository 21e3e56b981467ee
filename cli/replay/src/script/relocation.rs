//! Moves the pointers in data from the addresses that allocations had to those that they have.

use super::{Binding, Launch};
use model::Process;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

#[derive(Clone, Default)]
pub struct Relocation {
    /// By the first old address: the new one, and the size.
    moves: BTreeMap<u64, (u64, u64)>,
}

impl Relocation {
    /// An allocation that was freed stays until another takes its place, since pointers to it do.
    pub fn add(&mut self, old: u64, new: u64, size: u64) {
        let first =
            self.moves.range(..old).next_back().filter(|(start, (_, size))| old - **start < *size);
        let first = first.map_or(old, |(start, _)| *start);
        self.moves.extract_if(first..old.saturating_add(size), |_, _| true).for_each(drop);
        self.moves.insert(old, (new, size));
    }

    /// The new value of a pointer into an allocation, or to its end.
    fn moved(&self, pointer: u64) -> Option<u64> {
        let (old, (new, size)) = self.moves.range(..=pointer).next_back()?;
        (pointer - old <= *size).then(|| new.wrapping_add(pointer - old))
    }

    /// Most words lie outside these bounds, and need no search. Without allocations there are none.
    fn bounds(&self) -> Option<RangeInclusive<u64>> {
        let (last, (_, size)) = self.moves.last_key_value()?;
        Some(*self.moves.keys().next()?..=last.saturating_add(*size))
    }

    /// Whether any aligned word points into an allocation.
    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        let mut words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        self.bounds()
            .is_some_and(|all| words.any(|it| all.contains(&it) && self.moved(it).is_some()))
    }

    /// Moves each aligned word that points into an allocation.
    pub fn apply(&self, bytes: &mut [u8]) {
        let Some(bounds) = self.bounds() else { return };
        for word in bytes.as_chunks_mut().0 {
            let pointer = Some(u64::from_le_bytes(*word)).filter(|it| bounds.contains(it));
            if let Some(moved) = pointer.and_then(|it| self.moved(it)) {
                *word = moved.to_le_bytes();
            }
        }
    }
}

/// The addresses of a recorded process that no relocation moves. A kernel can follow them on a CPU, or
/// with system SVM, and in a replay they lead nowhere.
#[derive(Clone, Default)]
pub struct HostAddresses {
    /// Those of its modules. The heap, the stack and mapped memory lie near them.
    landmarks: Vec<u64>,
    allocations: Relocation,
}

impl HostAddresses {
    const NEAR: u64 = 1 << 35;

    /// `allocations` are the captured ones, each with its address and its size.
    pub fn of(process: &Process, allocations: impl Iterator<Item = (u64, u64)>) -> Self {
        // Low addresses cannot be told from ordinary numbers.
        let starts = process.recording.modules.iter().map(|it| it.start);
        let mut landmarks: Vec<_> = starts.filter(|&start| start > 2 * Self::NEAR).collect();
        landmarks.sort_unstable();
        landmarks.dedup_by_key(|start| *start / (Self::NEAR / 16));
        Self { landmarks, allocations: allocations.map(|(start, size)| (start, 0, size)).collect() }
    }

    fn are_in(&self, bytes: &[u8]) -> bool {
        bytes.as_chunks::<8>().0.iter().any(|word| {
            self.landmarks.iter().any(|it| it.abs_diff(u64::from_le_bytes(*word)) < Self::NEAR)
                && !self.allocations.occur_in(word)
        })
    }

    /// The host memory that a launch may reach through a pointer in an argument's value or memory, in
    /// words. `memory` gives the contents of the memory that an argument with this index leads to.
    pub fn reached_by<Bytes: AsRef<[u8]>>(
        &self,
        launch: &Launch,
        mut memory: impl FnMut(usize, &Binding) -> Option<Bytes>,
    ) -> Option<String> {
        let (index, _) = launch.arguments.iter().enumerate().find(|&(index, argument)| {
            match argument.bytes() {
                Some(value) => self.are_in(value),
                None => memory(index, argument).is_some_and(|it| self.are_in(it.as_ref())),
            }
        })?;
        Some(format!("the host memory that a pointer in argument {index} leads to"))
    }
}

impl FromIterator<(u64, u64, u64)> for Relocation {
    fn from_iter<T: IntoIterator<Item = (u64, u64, u64)>>(moves: T) -> Self {
        let mut all = Self::default();
        moves.into_iter().for_each(|(old, new, size)| all.add(old, new, size));
        all
    }
}
