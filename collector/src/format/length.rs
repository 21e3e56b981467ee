//! The length frame, which follows a file's header and says how long the file has been. It is the only
//! thing that is overwritten. Without it, a file that is cut between two processes would look whole.

use super::frame::{Header, Packer, Piece};
use super::note::Note;
use super::{Ticks, header};

/// The frame that states `length`. All have the same size and payload.
pub fn frame(length: u64) -> Vec<u8> {
    // To a reader that knows no length frame, this is a note of cltrace's own that says nothing.
    let payload = Note::Symbols(Vec::new()).encode();
    Packer::quick().pack(Piece { base: Ticks(length), ..Piece::default() }, &payload).into()
}

/// The length that a frame states, if it is a length frame. It counts from the file's header.
pub fn stated_by(frame: &Header) -> Option<u64> {
    (frame.piece.process.0 == 0).then_some(frame.piece.base.0)
}

/// A trace without any process.
pub fn empty_trace() -> Vec<u8> {
    [header::bytes(), frame(0)].concat()
}
