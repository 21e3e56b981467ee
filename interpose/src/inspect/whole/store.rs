//! Writes facts about calls into the trace, and each piece of their bytes once.

use crate::process::stderr;
use crate::session::Session;
use collector::format::annotation::Annotation;
use collector::format::capture::{CallKey, Region, Shape};
use collector::format::contents::{
    Content, ContentStreams, Fact, Hash, Memory, Note, PIECE_SIZE, Piece,
};
use collector::format::metadata::Metadata;
use collector::record::{SignalGuard, StreamWriter};
use std::collections::BTreeMap;

/// What a note counts towards the limit, and each piece that it names.
const NOTE_SIZE: u64 = 24;

/// Why capturing ends.
pub enum End {
    Limit,
    /// What cannot be captured.
    Omitted(String),
}

impl<T: Into<String>> From<T> for End {
    fn from(what: T) -> Self {
        Self::Omitted(what.into())
    }
}

/// What bytes are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// No replay can do without them.
    Input,
    /// Beyond half the limit only their hashes are kept, which still tell the launch that differs.
    Output,
}

pub struct Store {
    notes: StreamWriter,
    pieces: StreamWriter,
    frames: BTreeMap<Hash, u32>,
    used: u64,
    limit: u64,
    /// The user has been told that outputs are kept as hashes.
    has_warned: bool,
}

// SAFETY: a stream has nothing of its thread's but the id, and a lock guards the store.
unsafe impl Send for Store {}

impl Store {
    pub fn open(session: &'static Session, limit: u64) -> Option<Self> {
        let open = || StreamWriter::open(&session.recorder).ok();
        let (notes, pieces) = (open()?, open()?);
        let streams =
            ContentStreams { notes: notes.position().0, pieces: pieces.position().0, limit };
        session.write_metadata(vec![Metadata::Contents(streams)]);
        Some(Self { notes, pieces, frames: BTreeMap::new(), used: 0, limit, has_warned: false })
    }

    pub fn note(&mut self, call: CallKey, fact: Fact) {
        self.used += NOTE_SIZE;
        self.notes.annotate(&Annotation::Note(Note { call, fact }), self.notes.now());
    }

    /// `hashes` are those of the pieces of `bytes`.
    pub fn content(&mut self, bytes: &[u8], hashes: &[Hash], need: Need) -> Result<Content, End> {
        let most = if need == Need::Input { self.limit } else { self.limit / 2 };
        let is_new = |(_, hash): &(&[u8], &Hash)| !self.frames.contains_key(hash);
        let new: BTreeMap<_, _> = bytes
            .chunks(PIECE_SIZE)
            .zip(hashes)
            .filter(is_new)
            .map(|(it, hash)| (hash, it.len()))
            .collect();
        let size = new.into_values().sum::<usize>() as u64;
        let fits = self.used + size <= most;
        self.used += NOTE_SIZE * hashes.len() as u64 + if fits { size } else { 0 };
        if self.used > self.limit || (!fits && need == Need::Input) {
            return Err(End::Limit);
        }
        if !fits && size > 0 && !std::mem::replace(&mut self.has_warned, true) {
            stderr::complain(&format!(
                "--capture-all keeps only the hashes of outputs that do not fit into half of its \
                 limit of {} MiB, so a replay cannot tell by how much they differ; \
                 raise --capture-limit",
                self.limit >> 20
            ));
        }
        let piece = |(bytes, &hash): (&[u8], &Hash)| {
            if fits {
                self.frames.entry(hash).or_insert_with(|| self.pieces.annotate_piece(hash, bytes));
            }
            Piece { hash, frame: self.frames.get(&hash).copied() }
        };
        let pieces = bytes.chunks(PIECE_SIZE).zip(hashes).map(piece).collect();
        Ok(Content { size: bytes.len() as u64, pieces })
    }
}

/// What the trace calls a region.
pub fn name(region: &Region) -> Memory {
    match region.shape {
        Shape::Shared => Memory::Allocation(region.handle),
        _ => Memory::Object(region.handle),
    }
}

/// Hashing takes more stack than the application may have.
pub fn hashes(bytes: &[u8]) -> Vec<Hash> {
    SignalGuard::begin().with_large_stack(|| bytes.chunks(PIECE_SIZE).map(Hash::of).collect())
}
