//! Reads what a capture stored of one process: the facts about each call, and memory contents on demand.

use crate::Process;
use anyhow::{Context, Result, ensure};
use collector::format::annotation::Annotation;
use collector::format::capture::CallKey;
use collector::format::contents::{Content, ContentStreams, Fact, PIECE_SIZE};
use collector::read::{self, Calls, Pieces, Stream};
use rustc_hash::FxHashMap;

/// It holds the hashes of all contents, and never more than a piece of their bytes.
pub struct Contents<'a> {
    /// The most bytes that the process was to capture.
    pub limit: u64,
    facts: FxHashMap<CallKey, Vec<Fact>>,
    pieces: Option<Pieces<'a>>,
}

fn stream(process: &Process, number: u32) -> Option<&Stream> {
    process.recording.streams.iter().find(|stream| stream.head().stream == number)
}

impl<'a> Contents<'a> {
    /// None if nothing of the process was captured.
    pub fn of(process: &'a Process) -> Option<Self> {
        let ContentStreams { notes, pieces, limit } = process.recording.content_streams()?;
        let mut facts: FxHashMap<_, Vec<_>> = FxHashMap::default();
        if let Some(notes) = stream(process, notes) {
            let (mut records, mut call) = (Calls::new(notes, &[]), read::Call::default());
            // After a gap, a call that is said to be complete may lack some of its facts.
            while records.read(&mut call).is_some() && !records.has_missed_records() {
                let taken = std::mem::replace(&mut records.annotation, Annotation::Digest(0));
                if let Annotation::Note(note) = taken {
                    facts.entry(note.call).or_default().push(note.fact);
                }
            }
        }
        Some(Self { limit, facts, pieces: stream(process, pieces).map(Pieces::new) })
    }

    /// In the order in which they were found.
    pub fn facts(&self, call: CallKey) -> &[Fact] {
        self.facts.get(&call).map_or(&[], Vec::as_slice)
    }

    /// Each call that has facts, in no order.
    pub fn calls(&self) -> impl Iterator<Item = (CallKey, &[Fact])> {
        self.facts.iter().map(|(call, facts)| (*call, &facts[..]))
    }

    /// Shows a content's bytes, a piece at a time. Each has been checked against its hash.
    pub fn read(
        &mut self,
        content: &Content,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        ensure!(content.is_stored(), "the trace has only the hash of these bytes");
        let (damaged, mut left) = ("the trace is damaged: captured bytes are lost", content.size);
        for &piece in &content.pieces {
            let bytes = self.pieces.as_mut().and_then(|all| all.get(piece)).context(damaged)?;
            ensure!(bytes.len() as u64 == left.min(PIECE_SIZE as u64), damaged);
            left -= bytes.len() as u64;
            take(bytes)?;
        }
        ensure!(left == 0, damaged);
        Ok(())
    }

    /// A content's bytes, all at once.
    pub fn bytes(&mut self, content: &Content) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        self.read(content, |piece| {
            all.try_reserve(piece.len())?;
            all.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(all)
    }
}
