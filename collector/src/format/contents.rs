//! What capturing adds to a process's calls: notes about each captured call, and the bytes that it
//! read and wrote. Bytes are cut into pieces, and equal pieces are stored once.

use super::capture::{CallKey, Launch, Memory};
use serde::{Deserialize, Serialize};

/// The size of every piece except a content's last. A piece fits into one chunk, and holds a whole
/// number of elements of any vector type.
pub const PIECE_SIZE: usize = 63 << 10;

/// The two streams that hold what was captured of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContentStreams {
    /// The stream of [`Note`]s.
    pub notes: u32,
    /// The stream of the pieces' bytes.
    pub pieces: u32,
    /// The most bytes that both may hold, before compression.
    pub limit: u64,
}

/// The first 128 bits of the BLAKE3 of a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hash(pub [u8; 16]);

impl Hash {
    /// Hashes one piece.
    pub fn of(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes().first_chunk().expect("it has 32 bytes"))
    }
}

/// Up to [`PIECE_SIZE`] bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    /// The hash of the bytes.
    pub hash: Hash,
    /// The frame of the pieces' stream in which their record begins. None if only the hash is kept.
    pub frame: Option<u32>,
}

/// Some bytes. Those of a rectangle or an image are its rows, without padding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    /// The number of bytes.
    pub size: u64,
    /// The pieces, in order.
    pub pieces: Vec<Piece>,
}

impl Content {
    /// Whether the trace has its bytes, and not only their hashes.
    pub fn is_stored(&self) -> bool {
        self.pieces.iter().all(|piece| piece.frame.is_some())
    }

    /// Whether it equals `bytes`. This needs only the hashes.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        let hashes = self.pieces.iter().map(|piece| piece.hash);
        bytes.len() as u64 == self.size && bytes.chunks(PIECE_SIZE).map(Hash::of).eq(hashes)
    }
}

/// What was captured of one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The call.
    pub call: CallKey,
    /// What was captured.
    pub fact: Fact,
}

/// The body of a [`Note`]. The order is part of the format.
///
/// A launch that `--capture` selects has a `Launch`, an `Input` for each of its regions, an `Output`
/// for each, and `Complete`. `Unread` or `Refused` can end that sequence early.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fact {
    /// The bytes that the call took from the host: a write's source, a new object's `host_ptr`, or
    /// the mapped region at an unmap.
    Sent(Content),
    /// The bytes that the call's read gave to the host.
    Received(Content),
    /// Bytes that the host wrote at this offset, without any command, before the call's command ran.
    HostWrite(Memory, u64, Content),
    /// The whole contents of memory that the command may have written, after it ran.
    Output(Memory, Content),
    /// `--capture-all` ended at this call, because it used what the text describes.
    Omitted(String),
    /// The call has no more notes.
    Complete,
    /// The size limit was reached. Neither this call nor any later one is complete.
    LimitReached,
    /// The launch may follow a pointer to uncaptured memory, which the text describes. A replay that
    /// differs or crashes there proves nothing. Capturing goes on.
    MayReach(String),
    /// Describes a launch that is captured by itself, since the calls that set it up may not have
    /// been recorded. It replaces the call's earlier notes.
    Launch(Box<Launch>),
    /// The whole contents of memory that such a launch can reach, just before it ran.
    Input(Memory, Content),
    /// Why the rest of such a launch's memory was not read.
    Unread(String),
    /// The driver refused such a launch, so it does not count.
    Refused,
}
