//! Writes notes about calls into the trace, and each distinct piece of their bytes once.

use crate::process::stderr;
use crate::session;
use crate::sync::Locked;
use collector::format::annotation::Annotation;
use collector::format::capture::CallKey;
use collector::format::contents::{Content, ContentStreams, Fact, Hash, Note, PIECE_SIZE, Piece};
use collector::format::metadata::Metadata;
use collector::record::{SignalGuard, StreamWriter};
use std::collections::BTreeMap;

/// The bytes that count towards the limit for a note, and for each piece that it names.
const NOTE_SIZE: u64 = 24;

/// Why a call cannot be captured. A text completes the sentence "cltrace cannot capture".
pub enum Failure {
    /// The store is full.
    Limit(u64),
    Uncapturable(String),
    /// The tracer has given up waiting for a command.
    TimedOut(String),
}

impl<T: Into<String>> From<T> for Failure {
    fn from(what: T) -> Self {
        Self::Uncapturable(what.into())
    }
}

impl Failure {
    /// As a sentence for the user.
    pub fn reason(&self) -> String {
        match self {
            Self::Limit(_) => "capturing has reached its limit; raise --capture-limit".into(),
            Self::Uncapturable(what) | Self::TimedOut(what) => {
                format!("cltrace cannot capture {what}")
            }
        }
    }
}

/// What some bytes are needed for.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// A replay cannot run without them.
    Input,
    /// Beyond half the limit only their hashes are kept, which still show which launch differs.
    Output,
}

struct Streams {
    notes: StreamWriter,
    pieces: StreamWriter,
    /// The frame in which each stored piece begins.
    frames: BTreeMap<Hash, u32>,
    /// The bytes that count towards the limit.
    used: u64,
    /// The user has been told that outputs are kept as hashes.
    has_warned: bool,
}

// SAFETY: a stream has nothing of its thread's but the id, and the store's lock guards both.
unsafe impl Send for Streams {}

#[derive(Default)]
pub struct Store {
    /// The most bytes of a whole run. Selected launches have no limit.
    limit: Option<u64>,
    streams: Locked<Option<Streams>>,
}

impl Store {
    pub fn of_whole_run(limit: u64) -> Self {
        Self { limit: Some(limit), streams: Locked::default() }
    }

    fn open_streams(&self) -> Option<Streams> {
        let session = session::own()?;
        let open = || StreamWriter::open(&session.recorder).ok();
        let (notes, pieces, limit) = (open()?, open()?, self.limit.unwrap_or(u64::MAX));
        let both = ContentStreams { notes: notes.position().0, pieces: pieces.position().0, limit };
        session.write_metadata(vec![match self.limit {
            Some(_) => Metadata::Contents(both),
            None => Metadata::LaunchContents(both),
        }]);
        Some(Streams { notes, pieces, frames: BTreeMap::new(), used: 0, has_warned: false })
    }

    /// A full chunk may have to be compressed, which takes more stack than the application may have.
    fn with<T>(&self, work: impl FnOnce(&mut Streams) -> T) -> Option<T> {
        SignalGuard::begin().with_large_stack(|| {
            self.streams.with(|streams| {
                *streams = streams.take().or_else(|| self.open_streams());
                streams.as_mut().map(work)
            })
        })
    }

    /// Says in the trace that the process is captured, unless that has been done. False if it cannot.
    pub fn open(&self) -> bool {
        self.with(|_| ()).is_some()
    }

    pub fn note(&self, call: CallKey, fact: Fact) {
        self.with(|Streams { notes, used, .. }| {
            *used += NOTE_SIZE;
            notes.annotate(&Annotation::Note(Note { call, fact }), notes.now());
        });
    }

    /// Stores the pieces of `bytes` that are new. `hashes` are those of all its pieces.
    pub fn content(&self, bytes: &[u8], hashes: &[Hash], need: Need) -> Result<Content, Failure> {
        let limit = self.limit.unwrap_or(u64::MAX);
        let stored = self.with(|Streams { pieces, frames, used, has_warned, .. }| {
            let all = || hashes.iter().copied().zip(bytes.chunks(PIECE_SIZE));
            let new: BTreeMap<_, _> = all().filter(|(hash, _)| !frames.contains_key(hash)).collect();
            let size = new.values().map(|piece| piece.len() as u64).sum::<u64>();
            let fits = *used + size <= if need == Need::Input { limit } else { limit / 2 };
            *used += NOTE_SIZE * hashes.len() as u64 + if fits { size } else { 0 };
            if *used > limit || (!fits && need == Need::Input) {
                return None;
            }
            if !fits && size > 0 && !std::mem::replace(has_warned, true) {
                stderr::complain(&format!(
                    "--capture-all keeps only the hashes of outputs that do not fit into half of its \
                     limit of {} MiB, so a replay cannot tell by how much they differ; \
                     raise --capture-limit",
                    limit >> 20
                ));
            }
            let store = |(hash, bytes)| {
                if fits {
                    frames.entry(hash).or_insert_with(|| pieces.annotate_piece(hash, bytes));
                }
                Piece { hash, frame: frames.get(&hash).copied() }
            };
            Some(Content { size: bytes.len() as u64, pieces: all().map(store).collect() })
        });
        stored.flatten().ok_or(Failure::Limit(limit))
    }
}

/// The hashes of the pieces of `bytes`. Hashing takes more stack than the application may have.
pub fn hashes(bytes: &[u8]) -> Vec<Hash> {
    SignalGuard::begin().with_large_stack(|| bytes.chunks(PIECE_SIZE).map(Hash::of).collect())
}
