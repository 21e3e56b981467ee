//! Checks the records in a spool's chunk. They have no checksum, which would slow every call down, so
//! they are compared with the counts in the chunk's header.

use super::Call;
use crate::format::frame;
use crate::format::record::Tag;
use crate::format::signature::Signature;
use crate::format::wire;
use crate::spool::{CHUNK_ROOM, Spooled};

/// Whether the chunk has whole records, and as many calls as it claims.
pub fn is_well_formed(chunk: &Spooled, table: &[Signature]) -> bool {
    // It holds only the inside or the end of one large record.
    if chunk.frame_info.flags & frame::CONTINUES != 0 {
        return chunk.calls == 0;
    }
    let (mut input, mut call, mut calls) = (&chunk.records[..], Call::default(), 0);
    while !input.is_empty() {
        let Some(tag) = wire::take_uint(&mut input).map(Tag::of) else { return false };
        calls += u32::from(matches!(tag, Tag::Entry(_)));
        if skip_record(tag, table, &mut call, &mut input).is_none() {
            // Only a full chunk can end within a record.
            return chunk.records.len() + wire::MAX_UINT > CHUNK_ROOM && calls == chunk.calls;
        }
    }
    calls == chunk.calls
}

fn skip_record(tag: Tag, table: &[Signature], call: &mut Call, input: &mut &[u8]) -> Option<()> {
    match tag {
        Tag::Entry(function) => call.take_entry(table.get(function)?, input)?,
        Tag::Exit(function) => call.take_lone_exit(table.get(function)?, input)?,
        Tag::Annotation => {
            let (_kind, length) = (wire::take_uint(input)?, wire::take_uint(input)?);
            wire::take_bytes(input, length)?;
        }
    }
    wire::take_uint(input).map(drop)
}
