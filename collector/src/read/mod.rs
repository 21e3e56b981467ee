//! Reads a trace: finds its intact frames, adds what spools hold, and decodes the records.
//!
//! Opening a trace reads it once to build an index of its frames. Calls are then decoded one
//! stream at a time, so memory does not depend on their number.

mod call;
mod calls;
mod chunk_check;
mod follower;
mod index;
mod input;
mod pieces;
mod recording;
mod recover;
mod scan;
mod skim;
mod stream;
mod tables;

pub use call::{Blocks, Call, Ending, Field};
pub use calls::{Bookmark, Calls, Item};
pub use follower::Follower;
pub use pieces::Pieces;
pub use recording::{ProcessStatus, Recording, Trace};
pub use recover::{discard_spools, is_being_recorded, recover};
pub use skim::{Skim, Skimmed, Starts};
pub use stream::{Run, Stream};

use crate::format::header::Refusal;

/// Why a file cannot be read at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is a directory, a pipe or a device.
    #[error("not a regular file, so not a cltrace trace")]
    NotAFile,
    /// It is no trace that this release reads.
    #[error(transparent)]
    Refused(#[from] Refusal),
}
