//! A compact log of all timeline items, which is kept until the scale and the chosen slices are known.
//! Beyond a few megabytes it goes to a temporary file.

use super::tiles::TileEntry;
use analysis::temporary::{after, cannot_write, step};
use anyhow::{Context, Result};
use collector::format::wire::{self, MAX_UINT};
use model::Time;
use std::io::{Read, Seek, Write};
use tempfile::SpooledTempFile;

const BLOCK: usize = 64 << 10;
const IN_MEMORY: usize = 4 << 20;
const NUMBERS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, strum::FromRepr)]
pub enum LogItemKind {
    Call,
    Command,
    /// The entry's `call` is its position among the ranges.
    Range,
    /// The track is a process, and the entry's `duration` the bytes that it has allocated.
    Allocation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogItem {
    pub kind: LogItemKind,
    pub track: usize,
    pub entry: TileEntry,
    /// The item is a wait or a transfer, whose time the bins also sum separately.
    pub is_counted_apart: bool,
    /// It had not ended when the recording did, or it is a command without times.
    pub is_open: bool,
}

pub struct Log {
    file: SpooledTempFile,
    /// The lengths of the blocks in the file.
    lengths: Vec<usize>,
    block: Vec<u8>,
    used: usize,
    /// The start and the call of the latest item.
    previous: [u64; 2],
    fault: std::io::Result<()>,
}

impl Default for Log {
    fn default() -> Self {
        Self {
            file: tempfile::spooled_tempfile(IN_MEMORY),
            lengths: Vec::new(),
            block: vec![0; BLOCK + NUMBERS * MAX_UINT],
            used: 0,
            previous: [0; 2],
            fault: Ok(()),
        }
    }
}

impl Log {
    #[inline]
    pub fn push(&mut self, LogItem { kind, track, entry, is_counted_apart, is_open }: LogItem) {
        let [start, call] = std::mem::replace(&mut self.previous, [entry.start.0, entry.call]);
        let numbers: [u64; NUMBERS] = [
            (kind as u64) << 2 | u64::from(is_counted_apart) << 1 | u64::from(is_open),
            track as u64,
            entry.label as u64,
            step(start, entry.start.0),
            entry.duration,
            step(call, entry.call),
            entry.awaited,
        ];
        for number in numbers {
            let room = self.block[self.used..].first_chunk_mut().expect("an item has its room");
            self.used += wire::put_uint(room, number);
        }
        if self.used >= BLOCK {
            self.close_block();
        }
    }

    fn close_block(&mut self) {
        self.lengths.push(self.used);
        let bytes = &self.block[..std::mem::take(&mut self.used)];
        if self.fault.is_ok() {
            self.fault = self.file.write_all(bytes);
        }
    }

    /// Shows the items in the order in which they came.
    pub fn read(mut self, mut show: impl FnMut(LogItem)) -> Result<()> {
        self.close_block();
        self.fault.with_context(cannot_write)?;
        self.file.rewind()?;
        let mut previous = [0; 2];
        for length in self.lengths {
            self.file.read_exact(&mut self.block[..length])?;
            let mut input = &self.block[..length];
            while !input.is_empty() {
                show(take(&mut input, &mut previous).context("a temporary file was changed")?);
            }
        }
        Ok(())
    }
}

#[inline]
fn take(input: &mut &[u8], [start, call]: &mut [u64; 2]) -> Option<LogItem> {
    let mut next = || wire::take_uint(input);
    let (flags, track, label) = (next()?, next()? as usize, next()? as usize);
    *start = after(*start, next()?);
    let duration = next()?;
    *call = after(*call, next()?);
    Some(LogItem {
        kind: LogItemKind::from_repr(flags as usize >> 2)?,
        track,
        entry: TileEntry { label, start: Time(*start), duration, call: *call, awaited: next()? },
        is_counted_apart: flags & 2 != 0,
        is_open: flags & 1 != 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_back_as_they_were_from_memory_and_from_the_file() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [0, 10, 200_000] {
            let item = |index: usize| {
                let [track, label, start, duration, call, awaited] =
                    [(); 6].map(|()| random.u64(..) >> random.u32(..64));
                LogItem {
                    kind: LogItemKind::from_repr(index % 4).unwrap(),
                    track: track as usize,
                    entry: TileEntry {
                        label: label as usize,
                        start: Time(start),
                        duration,
                        call,
                        awaited,
                    },
                    is_counted_apart: index.is_multiple_of(3),
                    is_open: index.is_multiple_of(5),
                }
            };
            let (items, mut log) = (Vec::from_iter((0..count).map(item)), Log::default());
            items.iter().for_each(|&item| log.push(item));
            let mut read = Vec::new();
            log.read(|item| read.push(item)).unwrap();
            assert_eq!(read, items);
        }
    }
}
