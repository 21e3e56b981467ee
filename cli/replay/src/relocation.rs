//! Moves the pointers in data from the addresses that allocations had to those that they have.

use model::Process;
use std::collections::BTreeMap;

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

    /// Moves each aligned word that points into an allocation, or to its end. False if none does.
    pub fn apply(&self, bytes: &mut [u8]) -> bool {
        let Some((first, (last, (_, size)))) =
            self.moves.keys().next().zip(self.moves.last_key_value())
        else {
            return false;
        };
        let (bounds, mut has_moved) = (*first..=last.saturating_add(*size), false);
        for word in bytes.as_chunks_mut::<8>().0 {
            let pointer = u64::from_le_bytes(*word);
            if bounds.contains(&pointer)
                && let Some((old, (new, size))) = self.moves.range(..=pointer).next_back()
                && pointer - old <= *size
            {
                (*word, has_moved) = (new.wrapping_add(pointer - old).to_le_bytes(), true);
            }
        }
        has_moved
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

    pub fn are_in(&self, bytes: &[u8]) -> bool {
        bytes.as_chunks::<8>().0.iter().any(|word| {
            self.landmarks.iter().any(|it| it.abs_diff(u64::from_le_bytes(*word)) < Self::NEAR)
                && !self.allocations.apply(&mut word.clone())
        })
    }

    /// What an argument that has one leads to, in words.
    pub fn behind(argument: usize) -> String {
        format!("the host memory that a pointer in argument {argument} leads to")
    }
}

impl FromIterator<(u64, u64, u64)> for Relocation {
    fn from_iter<T: IntoIterator<Item = (u64, u64, u64)>>(moves: T) -> Self {
        let mut all = Self::default();
        moves.into_iter().for_each(|(old, new, size)| all.add(old, new, size));
        all
    }
}
