//! The bytes that a script's steps send and expect. They stay in the trace until a step needs them.

use anyhow::{Context, Result};
use collector::format::contents::{Content, Hash, PIECE_SIZE, Piece};
use collector::format::metadata::Bytes;
use model::{Contents, Trace};
use std::sync::Arc;

#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Data {
    Recorded(Arc<Content>),
    Own(Arc<Bytes>),
}

impl Default for Data {
    fn default() -> Self {
        Self::own(Vec::new())
    }
}

impl Data {
    pub fn of(content: &Content) -> Self {
        Self::Recorded(Arc::new(content.clone()))
    }

    pub fn own(bytes: Vec<u8>) -> Self {
        Self::Own(Arc::new(bytes.into()))
    }

    /// Only the hashes of some bytes, which are enough to compare with.
    pub fn hashes_of(bytes: &[u8]) -> Self {
        let pieces = bytes.chunks(PIECE_SIZE).map(|it| Piece { hash: Hash::of(it), frame: None });
        Self::Recorded(Arc::new(Content { size: bytes.len() as u64, pieces: pieces.collect() }))
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Recorded(content) => content.size,
            Self::Own(bytes) => bytes.len() as u64,
        }
    }

    /// Whether its bytes are known, and not only their hashes.
    pub fn is_stored(&self) -> bool {
        !matches!(self, Self::Recorded(content) if !content.is_stored())
    }

    /// Unlike `==`, this also compares recorded bytes with own ones.
    pub fn has_same_bytes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Own(bytes), other) | (other, Self::Own(bytes)) => other.matches(bytes),
            (Self::Recorded(one), Self::Recorded(other)) => {
                one.pieces.iter().map(|it| it.hash).eq(other.pieces.iter().map(|it| it.hash))
            }
        }
    }

    pub fn matches(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Recorded(content) => content.matches(bytes),
            Self::Own(own) => own[..] == *bytes,
        }
    }
}

/// Fetches the bytes of one process.
#[derive(Default)]
pub struct Store<'a>(Option<Contents<'a>>);

impl<'a> Store<'a> {
    pub fn new(trace: &'a Trace, process: usize) -> Self {
        Self(trace.processes.get(process).and_then(|process| Contents::of(process)))
    }

    pub fn bytes(&mut self, data: &Data) -> Result<Vec<u8>> {
        match data {
            Data::Recorded(content) => {
                self.0.as_mut().context("it has no contents")?.bytes(content)
            }
            Data::Own(bytes) => Ok(bytes.to_vec()),
        }
    }
}
