//! The length frame, which follows a file's header and gives a length that the file has reached. It
//! is the only thing that is overwritten. Without it, a file that is cut between two processes
//! would look whole.

use super::frame::{FrameInfo, Header, Packer};
use super::metadata::Metadata;
use super::{Ticks, header};

/// The frame that states `length`. All have the same size and payload.
pub fn frame(length: u64) -> Vec<u8> {
    // To a reader that knows no length frame, this is a metadata record of cltrace's own that says
    // nothing.
    let payload = Metadata::Symbols(Vec::new()).encode();
    Packer::quick().pack(FrameInfo { base: Ticks(length), ..FrameInfo::default() }, &payload).into()
}

/// The length that a frame states, if it is a length frame. It counts from the file's header.
pub fn stated_by(frame: &Header) -> Option<u64> {
    (frame.frame_info.process.0 == 0).then_some(frame.frame_info.base.0)
}

/// A trace without any process.
pub fn empty_trace() -> Vec<u8> {
    [header::bytes(), frame(0)].concat()
}
