//! Stores tasks compressed, for reading forwards or backwards. Beyond a megabyte it uses a temporary file.

use super::block::Block;
use super::task::{Edge, Task};
use anyhow::{Context, Result};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::mpsc::{Receiver, sync_channel};
use tempfile::SpooledTempFile;

const BLOCK: usize = 2048;
const IN_MEMORY: usize = 1 << 20;
/// How many blocks the thread pool packs or unpacks concurrently with the thread that uses them.
const AHEAD: usize = 4;

pub struct Tape {
    file: RefCell<SpooledTempFile>,
    /// Where each block ends.
    ends: Vec<u64>,
    open: Block,
    /// The blocks that the pool is packing, in order.
    packing: Vec<Receiver<std::io::Result<Vec<u8>>>>,
    pub length: u64,
    fault: Option<std::io::Error>,
}

impl Default for Tape {
    fn default() -> Self {
        let file = RefCell::new(tempfile::spooled_tempfile(IN_MEMORY));
        Self {
            file,
            ends: Vec::new(),
            open: Block::default(),
            packing: Vec::new(),
            length: 0,
            fault: None,
        }
    }
}

/// Starts `work` on the thread pool. A thread of the pool runs it at once, since waiting could deadlock.
fn begin<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (done, result) = sync_channel(1);
    let work = move || _ = done.send(work());
    if rayon::current_thread_index().is_some() {
        work()
    } else {
        rayon::spawn(work)
    }
    result
}

impl Tape {
    pub fn push(&mut self, task: Task, edges: &[Edge]) {
        self.open.tasks.push(Task { edges: edges.len() as u32, ..task });
        self.open.edges.extend_from_slice(edges);
        self.length += 1;
        if self.open.tasks.len() == BLOCK {
            self.close_block(AHEAD);
        }
    }

    /// Writes all but the last `left` blocks.
    fn close_block(&mut self, left: usize) {
        let (block, packing) = (std::mem::take(&mut self.open), &mut self.packing);
        packing.push(begin(move || block.pack()));
        for packed in packing.drain(..packing.len().saturating_sub(left)) {
            let mut write = || {
                let packed = packed.recv().map_err(std::io::Error::other)??;
                self.ends.push(self.ends.last().unwrap_or(&0) + packed.len() as u64);
                self.file.get_mut().write_all(&packed)
            };
            self.fault = self.fault.take().or_else(|| write().err());
        }
    }

    pub fn finish(mut self) -> Result<Self> {
        self.close_block(0);
        self.fault.take().map_or(Ok(self), Err).with_context(crate::temporary::cannot_write)
    }

    /// Unpacks the blocks at these positions, and passes each to `show`.
    fn read(
        &self,
        positions: impl Iterator<Item = usize>,
        mut show: impl FnMut(usize, Block),
    ) -> Result<()> {
        let mut unpacking = positions.map(|index| {
            let (mut file, start) =
                (self.file.borrow_mut(), index.checked_sub(1).map_or(0, |it| self.ends[it]));
            let mut packed = vec![0; (self.ends[index] - start) as usize];
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut packed)?;
            anyhow::Ok((index, begin(move || Block::unpack(&packed))))
        });
        let mut ahead: VecDeque<_> = unpacking.by_ref().take(AHEAD).collect();
        while let Some((index, block)) = ahead.pop_front().transpose()? {
            ahead.extend(unpacking.next());
            show(index, block.recv()?.context("a temporary file was changed")?);
        }
        Ok(())
    }

    pub fn forwards(&self, mut show: impl FnMut(&Task, &[Edge])) -> Result<()> {
        self.read(0..self.ends.len(), |_, Block { tasks, edges }| {
            let mut rest = &edges[..];
            for task in &tasks {
                show(task, rest.split_off(..task.edges as usize).unwrap_or_default());
            }
        })
    }

    /// Each task comes with its position.
    pub fn backwards(&self, mut show: impl FnMut(u64, &Task, &[Edge])) -> Result<()> {
        self.read((0..self.ends.len()).rev(), |index, Block { tasks, edges }| {
            let mut rest = &edges[..];
            for (within, task) in tasks.iter().enumerate().rev() {
                let own = rest.split_off(rest.len() - task.edges as usize..).unwrap_or_default();
                show((index * BLOCK + within) as u64, task, own);
            }
        })
    }
}
