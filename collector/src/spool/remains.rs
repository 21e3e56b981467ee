//! Reads the spool of a process that died, or that is still running.

use super::chunk::{self, Label};
use super::{HEADER_LENGTH, Header, MAGIC};
use crate::format::frame::{MAX_PAYLOAD, Piece};
use crate::format::note::Loss;
use crate::format::{self, ProcessId, wire};
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// What a spool holds.
#[derive(Debug)]
pub struct Remains {
    /// The spool.
    pub path: PathBuf,
    /// Whether its process was still running.
    pub live: bool,
    /// The calls that it could not write to the trace.
    pub dropped: Option<Loss>,
    /// Why the rest of it cannot be read.
    pub damage: Option<io::Error>,
    /// The records that may not have reached the trace.
    pub pieces: Vec<(Piece, Vec<u8>)>,
}

/// The spools in the directory of `trace`. They are matched by process, not by name, so a trace
/// that was renamed still finds its own.
pub fn find(trace: &Path) -> BTreeMap<ProcessId, PathBuf> {
    let entries = trace.canonicalize().and_then(|path| path.with_file_name("").read_dir());
    let identify = |path: PathBuf| {
        let name = path.file_name()?.to_str()?.strip_suffix(".spool")?;
        let process = u64::from_str_radix(name.rsplit_once('.')?.1, 16).ok()?;
        path.is_file().then_some((ProcessId(process), path))
    };
    entries.into_iter().flatten().flatten().filter_map(|entry| identify(entry.path())).collect()
}

impl Remains {
    /// Copies what the spool holds. It may change meanwhile, so it is not mapped.
    pub fn read(path: &Path, process: ProcessId) -> io::Result<Self> {
        let file = File::open(path)?;
        // A process locks its spool before it gives it a length.
        let length = file.metadata()?.len();
        let live = length == 0 || matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let mut remains =
            Self { path: path.into(), live, dropped: None, damage: None, pieces: Vec::new() };
        if length > HEADER_LENGTH as u64 || !live {
            remains.damage = remains.copy(&file, length, process).err();
        }
        Ok(remains)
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
        self.dropped = header.dropped.loss();
        let starts = (HEADER_LENGTH as u64..length).step_by(chunk_length);
        // Of a running process, take no piece that is newer than this first look. Every earlier
        // one is complete by then, so the copy has no holes.
        let mut newest = BTreeMap::new();
        for start in starts.clone() {
            let label: Label = read_fixed(file, start)?;
            let piece = label.piece(process, header.table);
            if label.used > 0 {
                let sequence = newest.entry(piece.stream).or_default();
                *sequence = piece.sequence.max(*sequence);
            }
        }
        for start in starts {
            let before: Label = read_fixed(file, start)?;
            let piece = before.piece(process, header.table);
            if before.used == 0 || newest.get(&piece.stream) < Some(&piece.sequence) {
                continue;
            }
            if before.used as usize > chunk_length - chunk::HEADER_LENGTH {
                return Err(io::Error::other("a chunk's header is damaged"));
            }
            let mut records = vec![0; before.used as usize];
            file.read_exact_at(&mut records, start + chunk::HEADER_LENGTH as u64)?;
            // A chunk that was reused while it was being copied is in the trace by now.
            let after: Label = read_fixed(file, start)?;
            if after.piece(process, header.table) == piece && after.used >= before.used {
                self.pieces.push((piece, records));
            }
        }
        Ok(())
    }
}

fn read_fixed<T: serde::de::DeserializeOwned>(file: &File, offset: u64) -> io::Result<T> {
    let mut bytes = [0; chunk::HEADER_LENGTH];
    file.read_exact_at(&mut bytes, offset)?;
    wire::decode_fixed(&bytes).ok_or_else(|| io::ErrorKind::InvalidData.into())
}
