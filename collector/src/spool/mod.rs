//! The spool: a file beside the trace that a recording process maps and fills with records. The
//! kernel keeps its pages when the process dies, which is why no call is lost.

mod chunk;
mod contents;
mod mapping;
mod switch;

pub(crate) use chunk::{CallCount, Chunk, LENGTH as CHUNK_LENGTH, ROOM as CHUNK_ROOM};
pub use contents::{SpoolContents, Spooled, find};
pub(crate) use mapping::Spool;
pub use switch::{Order, give};

use crate::format::ProcessId;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const MAGIC: [u8; 8] = *b"\x89CLSPOOL";

/// The bytes before the first chunk.
const HEADER_LENGTH: usize = 4096;

/// The start of a spool.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Header {
    magic: [u8; 8],
    version: u32,
    chunk_length: u32,
    process: ProcessId,
    table: u32,
    dropped: Dropped,
    /// How long the file is at least. Zero in the spools of releases that had no checksums either.
    length: u64,
    /// The process has called `exit`, which a full disk keeps out of the trace.
    exited: bool,
    /// Some of its chunks are not in this file.
    unprotected: bool,
}

/// The calls that could not be written to the trace.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Dropped {
    /// The `errno` of the last failure.
    pub errno: i32,
    pub calls: u64,
}

impl Dropped {
    pub fn loss(self) -> Option<crate::format::metadata::Loss> {
        (self.errno != 0).then(|| crate::format::metadata::Loss {
            calls: Some(self.calls),
            reason: format!(
                "{} calls could not be written to the trace: {}",
                self.calls,
                std::io::Error::from_raw_os_error(self.errno)
            ),
        })
    }
}

/// Where a process keeps its spool.
fn path(trace: &Path, process: ProcessId) -> PathBuf {
    // A long name is cut so that the suffix fits in the 255 bytes of a file name.
    let name = trace.file_name().unwrap_or_default().to_string_lossy();
    let stem = &name[..name.floor_char_boundary(200)];
    trace.with_file_name(format!("{stem}.{:016x}.spool", process.0))
}
