//! Reads the spool of a process that died, or that is still running.

use super::chunk::{self, Label};
use super::{HEADER_LENGTH, Header, MAGIC};
use crate::format::frame::{FrameInfo, MAX_PAYLOAD};
use crate::format::metadata::Loss;
use crate::format::{self, ProcessId, wire};
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{Ordering, fence};

/// What a spool holds.
#[derive(Debug)]
pub struct SpoolContents {
    /// The spool.
    pub path: PathBuf,
    /// Whether its process was still running.
    pub live: bool,
    /// Whether the file has no bytes, as for a moment when it is new.
    pub is_empty: bool,
    /// Whether its process called `exit`.
    pub exited: bool,
    /// Whether its process also had chunks that were not in it.
    pub unprotected: bool,
    /// The calls that it could not write to the trace.
    pub dropped: Option<Loss>,
    /// Why some of it cannot be read.
    pub damage: Option<io::Error>,
    /// The records that may not have reached the trace.
    pub frames: Vec<Spooled>,
}

/// What one chunk holds.
#[derive(Clone, Debug)]
pub struct Spooled {
    /// Where its records belong.
    pub frame_info: FrameInfo,
    /// The records.
    pub records: Vec<u8>,
    /// The number of calls that begin in them.
    pub calls: u32,
}

/// The spools in the directory of `trace`. They are matched by process, not by name, so a trace
/// that was renamed still finds its own.
pub fn find(trace: &Path) -> BTreeMap<ProcessId, PathBuf> {
    let path = trace.canonicalize().or_else(|_| std::path::absolute(trace));
    let entries = path.and_then(|path| path.with_file_name("").read_dir());
    let identify = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".spool")?;
        let process = u64::from_str_radix(name.rsplit_once('.')?.1, 16).ok()?;
        path.is_file().then_some((ProcessId(process), path))
    };
    entries.into_iter().flatten().flatten().filter_map(|entry| identify(entry.path())).collect()
}

impl SpoolContents {
    /// Copies what the spool holds. It may change meanwhile, so it is not mapped.
    pub fn read(path: &Path, process: ProcessId) -> io::Result<Self> {
        let file = File::open(path)?;
        let live = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let length = file.metadata()?.len();
        let mut contents = Self {
            path: path.into(),
            live,
            is_empty: length == 0,
            exited: false,
            unprotected: false,
            dropped: None,
            damage: None,
            frames: Vec::new(),
        };
        if length > HEADER_LENGTH as u64 || !live {
            match contents.copy(&file, length, process) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    contents.report(format!("it is cut short at {length} bytes"))
                }
                Err(error) => contents.report(error.to_string()),
                Ok(()) => {}
            }
        }
        Ok(contents)
    }

    /// Only the first damage is reported.
    fn report(&mut self, damage: impl Into<String>) {
        self.damage.get_or_insert(io::Error::other(damage.into()));
    }

    fn copy(&mut self, file: &File, length: u64, process: ProcessId) -> io::Result<()> {
        let header = read_fixed::<Header>(file, 0)?;
        let chunk_length = header.chunk_length as usize;
        if header.magic != MAGIC
            || header.version > format::header::VERSION
            || header.process != process
            || !(HEADER_LENGTH..=MAX_PAYLOAD).contains(&chunk_length)
        {
            return Err(io::Error::other("its header is damaged"));
        }
        (self.dropped, self.exited, self.unprotected) =
            (header.dropped.loss(), header.exited, header.unprotected);
        // The spool of a running process changes between any two reads.
        let is_checked = header.length != 0 && !self.live;
        if is_checked && length < header.length {
            self.report(format!("it is cut short at {length} of its {} bytes", header.length));
        }
        let labelled = (length + 1).saturating_sub(chunk::HEADER_LENGTH as u64);
        let starts = (HEADER_LENGTH as u64..labelled).step_by(chunk_length);
        // Of a running process, take no frame that is newer than this first look. Every earlier
        // one is complete by then, so the copy has no holes.
        let mut newest = BTreeMap::new();
        for start in starts.clone() {
            let label: Label = read_fixed(file, start)?;
            let frame_info = label.frame_info(process, header.table);
            if label.used > 0 {
                let sequence = newest.entry(frame_info.stream).or_default();
                *sequence = frame_info.sequence.max(*sequence);
            }
        }
        for start in starts {
            let before: Label = read_fixed(file, start)?;
            let frame_info = before.frame_info(process, header.table);
            let is_free = (before.used, before.calls) == (0, 0);
            let fits = (1..=chunk_length - chunk::HEADER_LENGTH).contains(&(before.used as usize));
            if !is_free && (!fits || (is_checked && !before.is_intact())) {
                self.report("a chunk's header is damaged");
                continue;
            }
            if is_free || newest.get(&frame_info.stream) < Some(&frame_info.sequence) {
                continue;
            }
            let first = start + chunk::HEADER_LENGTH as u64;
            let mut records = vec![0; u64::from(before.used).min(length - first) as usize];
            // The kernel's copies are plain loads, which a processor may reorder.
            fence(Ordering::Acquire);
            file.read_exact_at(&mut records, first)?;
            fence(Ordering::Acquire);
            if is_checked && before.contradicts(&records) {
                self.report("a chunk's records do not match their checksum");
                continue;
            }
            // A chunk that was reused while it was being copied is in the trace by now.
            let after: Label = read_fixed(file, start)?;
            if after.frame_info(process, header.table) == frame_info && after.used >= before.used {
                self.frames.push(Spooled { frame_info, records, calls: before.calls });
            }
        }
        Ok(())
    }
}

fn read_fixed<T: serde::de::DeserializeOwned>(file: &File, offset: u64) -> io::Result<T> {
    let mut bytes = [0; chunk::HEADER_LENGTH];
    file.read_exact_at(&mut bytes, offset)?;
    wire::decode_fixed(&bytes).ok_or_else(|| io::Error::other("its header is damaged"))
}
