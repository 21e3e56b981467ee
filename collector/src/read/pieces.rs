//! Fetches the pieces of captured contents from their stream, in any order.

use super::stream::Stream;
use crate::format::annotation::PIECE;
use crate::format::contents::{Hash, Piece};
use crate::format::record::Tag;
use crate::format::wire;

/// Holds one run of frames at a time.
pub struct Pieces<'a> {
    stream: &'a Stream,
    /// The first frame of the run in the buffer.
    frame: Option<u32>,
    buffer: Vec<u8>,
}

impl<'a> Pieces<'a> {
    /// For a process's stream of pieces.
    pub fn new(stream: &'a Stream) -> Self {
        Self { stream, frame: None, buffer: Vec::new() }
    }

    /// None if the trace has no bytes with the piece's hash.
    pub fn get(&mut self, piece: Piece) -> Option<&[u8]> {
        if self.frame != Some(piece.frame?) {
            let position = self.stream.position_of(piece.frame?)?;
            self.buffer = self.stream.runs(position..position + 1).next()?.records;
            self.frame = piece.frame;
        }
        let input = &mut &self.buffer[..];
        while Tag::of(wire::take_uint(input)?) == Tag::Annotation {
            let (kind, length) = (wire::take_uint(input)?, wire::take_uint(input)?);
            let body = wire::take_bytes(input, length)?;
            wire::take_uint(input)?;
            if let Some(bytes) = body.strip_prefix(&piece.hash.0).filter(|_| kind == PIECE) {
                return (Hash::of(bytes) == piece.hash).then_some(bytes);
            }
        }
        None
    }
}
