//! Keeps the tasks compressed, and beyond a megabyte in a temporary file, to be read either way.

use super::task::{Edge, Task};
use anyhow::{Context, Result};
use collector::format::wire;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::io::{Read, Seek, SeekFrom, Write};
use tempfile::SpooledTempFile;

const BLOCK: usize = 2048;
const IN_MEMORY: usize = 1 << 20;

/// Some tasks, and their edges in the same order.
#[derive(Default, Serialize, Deserialize)]
struct Block(Vec<Task>, Vec<Edge>);

pub struct Tape {
    file: RefCell<SpooledTempFile>,
    /// Where each block ends.
    ends: Vec<u64>,
    open: Block,
    pub length: u64,
    fault: Option<std::io::Error>,
}

impl Default for Tape {
    fn default() -> Self {
        let file = RefCell::new(tempfile::spooled_tempfile(IN_MEMORY));
        Self { file, ends: Vec::new(), open: Block::default(), length: 0, fault: None }
    }
}

impl Tape {
    pub fn push(&mut self, task: Task, edges: &[Edge]) {
        self.open.0.push(Task { edges: edges.len() as u32, ..task });
        self.open.1.extend_from_slice(edges);
        self.length += 1;
        if self.open.0.len() == BLOCK {
            self.close_block();
        }
    }

    fn close_block(&mut self) {
        let mut write = || {
            let packed = zstd::bulk::compress(&wire::encode(&self.open), 1)?;
            self.ends.push(self.ends.last().unwrap_or(&0) + packed.len() as u64);
            self.file.get_mut().write_all(&packed)
        };
        self.fault = self.fault.take().or_else(|| write().err());
        self.open.0.clear();
        self.open.1.clear();
    }

    pub fn finish(mut self) -> Result<Self> {
        self.close_block();
        self.fault.take().map_or(Ok(self), Err).with_context(|| {
            format!(
                "cannot write a temporary file in {:?}, which TMPDIR sets",
                std::env::temp_dir()
            )
        })
    }

    fn block(&self, index: usize) -> Result<Block> {
        let (mut file, start) =
            (self.file.borrow_mut(), index.checked_sub(1).map_or(0, |it| self.ends[it]));
        file.seek(SeekFrom::Start(start))?;
        let bytes = zstd::decode_all((&mut *file).take(self.ends[index] - start))?;
        wire::decode(&bytes).context("a temporary file was changed")
    }

    pub fn forwards(&self, mut show: impl FnMut(&Task, &[Edge])) -> Result<()> {
        for index in 0..self.ends.len() {
            let Block(tasks, edges) = self.block(index)?;
            let mut rest = &edges[..];
            for task in &tasks {
                show(task, rest.split_off(..task.edges as usize).unwrap_or_default());
            }
        }
        Ok(())
    }

    /// Each task comes with its position.
    pub fn backwards(&self, mut show: impl FnMut(u64, &Task, &[Edge])) -> Result<()> {
        for index in (0..self.ends.len()).rev() {
            let Block(tasks, edges) = self.block(index)?;
            let mut rest = &edges[..];
            for (within, task) in tasks.iter().enumerate().rev() {
                let own = rest.split_off(rest.len() - task.edges as usize..).unwrap_or_default();
                show((index * BLOCK + within) as u64, task, own);
            }
        }
        Ok(())
    }
}
