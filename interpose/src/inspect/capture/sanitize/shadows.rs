//! Knows which bytes of each buffer and allocation have been written.
//!
//! The host keeps the ranges that commands have written. Checked kernels mark what they write in a buffer on
//! the device, which gets the host's ranges before each launch. Memory without an entry counts as written, so
//! whatever cannot be followed only has to [forget](Shadows::forget) it. A byte never becomes unwritten again.

use super::chain::Chain;
use super::obstacle::Obstacle;
use super::ranges::Ranges;
use super::scratch::Buffer;
use crate::driver::Driver;
use crate::sync::Locked;
use collector::api::Status;
use collector::api::handles::cl_context;
use collector::format::capture::Memory;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// The mark of a written byte.
const WRITTEN: u8 = 0xff;

/// With more ranges than this, one read and one write are faster than a fill for each.
const MAX_FILLS: usize = 32;

/// A copy whose source has more written ranges than this counts as writing all of its target.
const MAX_COPIED_RANGES: usize = 1 << 16;

#[derive(Default)]
struct Shadow {
    size: u64,
    /// What commands other than launches have written.
    written: Ranges,
    /// The part of that which the buffer lacks.
    pending: Ranges,
    /// A byte for each byte of the memory. It is created for the first checked launch.
    buffer: Option<Arc<Buffer>>,
    is_cleared: bool,
}

/// By root: a buffer that is no sub-buffer, or an allocation.
#[derive(Default)]
pub struct Shadows(Locked<BTreeMap<Memory, Shadow>>);

impl Shadows {
    /// Begins to follow new memory, of which nothing is written.
    pub fn add(&self, root: Memory, size: u64) {
        self.0.with(|all| all.insert(root, Shadow { size, ..Shadow::default() }));
    }

    /// From now on all of the memory counts as written.
    pub fn forget(&self, root: Memory) {
        self.0.with(|all| all.remove(&root));
    }

    pub fn forget_all(&self, is_forgotten: impl Fn(Memory) -> bool) {
        self.0.with(|all| all.retain(|root, _| !is_forgotten(*root)));
    }

    pub fn follows(&self, root: Memory) -> bool {
        self.0.with(|all| all.contains_key(&root))
    }

    /// Notes bytes that a command writes.
    pub fn mark(&self, root: Memory, ranges: impl Iterator<Item = Range<u64>>) {
        self.0.with(|all| {
            let Some(shadow) = all.get_mut(&root) else { return };
            for range in ranges.map(|it| it.start..it.end.min(shadow.size)) {
                if !shadow.written.contains(&range) {
                    shadow.written.insert(range.clone());
                    shadow.pending.insert(range);
                }
            }
            shadow.written.contains(&(0..shadow.size)).then(|| all.remove(&root));
        });
    }

    /// The written bytes in a range. None if they all count as written.
    pub fn written(&self, chain: &mut Chain, root: Memory, range: Range<u64>) -> Option<Ranges> {
        let mut found = Ranges::default();
        let buffer = self.0.with(|all| {
            let shadow = all.get(&root)?;
            shadow.written.within(range.clone()).for_each(|part| found.insert(part));
            Some(shadow.buffer.clone().filter(|_| shadow.is_cleared))
        })?;
        let Some(buffer) = buffer.filter(|_| !found.contains(&range)) else { return Some(found) };
        let size = (range.end - range.start) as usize;
        let (marks, mut start) =
            (chain.read(buffer.handle(), range.start as usize, size).ok()?, range.start);
        for run in marks.chunk_by(|one, next| (*one == 0) == (*next == 0)) {
            let end = start + run.len() as u64;
            (run[0] != 0).then(|| found.insert(start..end));
            (found.count() <= MAX_COPIED_RANGES).then_some(())?;
            start = end;
        }
        // Kernels have written the rest, which spares later copies this read.
        found.contains(&(0..buffer.size)).then(|| self.forget(root));
        Some(found)
    }

    /// The buffer for a checked kernel. None if all of the memory counts as written.
    pub fn buffer(
        &self,
        driver: &Driver,
        context: cl_context,
        root: Memory,
    ) -> Result<Option<Arc<Buffer>>, Status> {
        match self.0.with(|all| all.get(&root).map(|it| (it.size, it.buffer.clone()))) {
            Some((size, None)) => {
                let buffer = Arc::new(Buffer::new(driver, context, size)?);
                Ok(self.0.with(|all| Some(all.get_mut(&root)?.buffer.insert(buffer).clone())))
            }
            known => Ok(known.and_then(|(_, buffer)| buffer)),
        }
    }

    /// Brings a buffer up to date, just before a launch that has it runs. After an error the caller must
    /// forget the memory.
    pub fn prepare(
        &self,
        chain: &mut Chain,
        root: Memory,
        buffer: &Buffer,
    ) -> Result<(), Obstacle> {
        let (handle, all_bytes) = (buffer.handle(), 0..buffer.size);
        let state = self.0.with(|all| {
            let is_its = |it: &Shadow| it.buffer.as_ref().is_some_and(|it| it.handle() == handle);
            let shadow = all.get_mut(&root).filter(|it| is_its(it))?;
            Some((
                std::mem::replace(&mut shadow.is_cleared, true),
                std::mem::take(&mut shadow.pending),
            ))
        });
        // The memory has been written whole, or released, while a user event held the launch back.
        let Some((is_cleared, pending)) = state else {
            return chain.fill(handle, all_bytes, WRITTEN);
        };
        (!is_cleared).then(|| chain.fill(handle, all_bytes.clone(), 0)).transpose()?;
        let pending: Vec<_> = pending.within(all_bytes).collect();
        if pending.len() <= MAX_FILLS {
            return pending.into_iter().try_for_each(|range| chain.fill(handle, range, WRITTEN));
        }
        let (first, end) = (pending[0].start as usize, pending[pending.len() - 1].end as usize);
        let mut marks = chain.read(handle, first, end - first)?;
        for range in pending {
            marks[range.start as usize - first..range.end as usize - first].fill(WRITTEN);
        }
        chain.write(handle, first, marks)
    }
}
