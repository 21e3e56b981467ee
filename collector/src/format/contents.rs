//! What `--capture-all` adds to a process's calls: the bytes that they moved, and those that its
//! launches left behind. Bytes are cut into pieces, and equal pieces are stored once.

use super::capture::CallKey;
use serde::{Deserialize, Serialize};

/// The bytes of each piece but a content's last. Such a piece fits into one chunk, and holds a
/// whole number of any vector type.
pub const PIECE_SIZE: usize = 63 << 10;

/// Says that a process is captured whole, and which two of its streams hold that.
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
    /// That of some bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes().first_chunk().expect("it has 32 bytes"))
    }
}

/// Up to [`PIECE_SIZE`] bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    /// What identifies them.
    pub hash: Hash,
    /// The frame of the pieces' stream in which their record begins. None if only the hash is kept.
    pub frame: Option<u32>,
}

/// Some bytes. Those of a rectangle or an image are its rows, without padding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    /// How many there are.
    pub size: u64,
    /// In order.
    pub pieces: Vec<Piece>,
}

impl Content {
    /// Whether the trace has its bytes, and not only their hashes.
    pub fn is_stored(&self) -> bool {
        self.pieces.iter().all(|piece| piece.frame.is_some())
    }

    /// Whether it is these bytes. The hashes alone tell.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        let hashes = self.pieces.iter().map(|piece| piece.hash);
        bytes.len() as u64 == self.size && bytes.chunks(PIECE_SIZE).map(Hash::of).eq(hashes)
    }
}

/// A buffer, a sub-buffer, an image or an allocation. The order is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Memory {
    /// By its handle.
    Object(u64),
    /// SVM or USM, by its first address.
    Allocation(u64),
}

/// What was captured of one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The call.
    pub call: CallKey,
    /// What it tells.
    pub fact: Fact,
}

/// What a [`Note`] tells. The order is part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fact {
    /// What the call took from the host: a write's source, a new object's `host_ptr`, or the
    /// region that an unmap gave back.
    Sent(Content),
    /// What its read gave to the host.
    Received(Content),
    /// Before its command ran, the host had put these bytes at this offset without any command.
    HostWrite(Memory, u64, Content),
    /// All of some memory that its command may have written, afterwards.
    Output(Memory, Content),
    /// Capturing ended at this call, which used something that cannot be captured. For people.
    Omitted(String),
    /// There is no more to tell of it.
    Complete,
    /// The size limit was reached. Neither this call nor any later one is complete.
    LimitReached,
    /// Its launch may follow a pointer to memory that is not captured, which this describes. A replay
    /// that differs or crashes there proves nothing. Capturing goes on.
    MayReach(String),
}
