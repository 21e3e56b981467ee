//! Frames: the compressed, checksummed units that a trace file is made of.

use super::{ProcessId, Ticks, wire};
use serde::{Deserialize, Serialize};
use std::io;
use std::time::Instant;

/// Marks the start of a frame, so that a reader can find the next one after damage.
pub const MAGIC: &[u8; 4] = b"\xC1FRM";

/// The length of a frame before its payload.
pub const HEADER_LENGTH: usize = 56;

/// The most bytes that a reader accepts in one frame, stored or unpacked.
pub const MAX_PAYLOAD: usize = 16 << 20;

/// The stream that holds a process's metadata records.
pub const METADATA: u32 = 0;

/// The flag of a frame that starts in the middle of a record.
pub const CONTINUES: u16 = 1;

const STORED: u16 = 0;
const ZSTD: u16 = 1;
const LZ4: u16 = 2;

/// Says where a run of records belongs. Each frame has one, and so does each chunk of a spool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameInfo {
    /// The process that recorded it.
    pub process: ProcessId,
    /// The checksum of the table of signatures that its records refer to.
    pub table: u32,
    /// The stream that it is part of, within the process.
    pub stream: u32,
    /// Its position in the stream, from zero.
    pub sequence: u32,
    /// The thread that recorded it.
    pub tid: u32,
    /// The time that its first record counts from.
    pub base: Ticks,
    /// [`CONTINUES`], or nothing.
    pub flags: u16,
}

/// What a frame says about itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// Whose records it holds.
    pub frame_info: FrameInfo,
    codec: u16,
    /// The length of the payload in the file.
    pub stored_length: u32,
    /// The length of the payload once unpacked.
    pub length: u32,
    payload_checksum: u32,
}

impl Header {
    /// Reads a header, if `bytes` start with an intact one.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let after_magic = bytes.get(..HEADER_LENGTH)?.strip_prefix(MAGIC)?;
        let (fields, checksum) = after_magic.split_last_chunk()?;
        if crc32fast::hash(fields) != u32::from_le_bytes(*checksum) {
            return None;
        }
        let header: Self = wire::decode_fixed(fields)?;
        (header.stored_length.max(header.length) as usize <= MAX_PAYLOAD).then_some(header)
    }

    /// The length of the whole frame in the file.
    pub fn frame_length(&self) -> u64 {
        HEADER_LENGTH as u64 + u64::from(self.stored_length)
    }

    /// Whether `payload` is what was written after this header.
    pub fn matches(&self, payload: &[u8]) -> bool {
        payload.len() == self.stored_length as usize
            && crc32fast::hash(payload) == self.payload_checksum
    }
}

/// Makes frames. Zstandard packs twice as tightly as LZ4 and takes three times as long, so it gets
/// at most a third of the time; when calls come faster, LZ4 packs the other frames.
pub struct Packer {
    zstd: Option<zstd::bulk::Compressor<'static>>,
    zstd_rests_until: Instant,
    /// Only its start is in use. It is never made shorter, so that it is cleared only once.
    buffer: Vec<u8>,
    length: usize,
}

impl Packer {
    /// Allocates the compressor.
    pub fn new() -> io::Result<Self> {
        Ok(Self { zstd: Some(zstd::bulk::Compressor::new(1)?), ..Self::quick() })
    }

    /// A packer that uses only LZ4.
    pub fn quick() -> Self {
        Self { zstd: None, zstd_rests_until: Instant::now(), buffer: Vec::new(), length: 0 }
    }

    /// Puts the payload after the header's place. Returns its codec and its length.
    fn compress(&mut self, records: &[u8]) -> Option<(u16, usize)> {
        let (start, out) = (Instant::now(), &mut self.buffer[HEADER_LENGTH..]);
        let Some(zstd) = self.zstd.as_mut().filter(|_| start >= self.zstd_rests_until) else {
            return Some((LZ4, lz4_flex::compress_into(records, out).ok()?));
        };
        let length = zstd.compress_to_buffer(records, out).ok()?;
        self.zstd_rests_until = start + 3 * start.elapsed();
        Some((ZSTD, length))
    }

    /// Makes a frame that holds `records`.
    pub fn pack(&mut self, frame_info: FrameInfo, records: &[u8]) -> &[u8] {
        let room = HEADER_LENGTH + lz4_flex::block::get_maximum_output_size(records.len());
        self.buffer.resize(room.max(self.buffer.len()), 0);
        let smaller = self.compress(records).filter(|&(_, length)| length < records.len());
        let (codec, length) = smaller.unwrap_or((STORED, records.len()));
        self.length = HEADER_LENGTH + length;
        let (header, payload) = self.buffer[..self.length].split_at_mut(HEADER_LENGTH);
        if codec == STORED {
            payload.copy_from_slice(records);
        }
        let fields = wire::encode_fixed(&Header {
            frame_info,
            codec,
            stored_length: length as u32,
            length: records.len() as u32,
            payload_checksum: crc32fast::hash(payload),
        });
        header.copy_from_slice(
            &[MAGIC, &fields[..], &crc32fast::hash(&fields).to_le_bytes()].concat(),
        );
        self.frame()
    }

    /// The frame that it made last.
    pub fn frame(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

/// Decompresses frames.
#[derive(Default)]
pub struct Unpacker(zstd::bulk::Decompressor<'static>);

impl Unpacker {
    /// Adds the records in a frame's payload to `out`. None if they are not what `header` says.
    pub fn unpack(&mut self, header: &Header, payload: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        out.resize(start + header.length as usize, 0);
        let room = &mut out[start..];
        let length = match header.codec {
            STORED => room.get_mut(..payload.len()).map(|room| {
                room.copy_from_slice(payload);
                payload.len()
            }),
            ZSTD => self.0.decompress_to_buffer(payload, room).ok(),
            LZ4 => lz4_flex::decompress_into(payload, room).ok(),
            _ => None,
        };
        out.truncate(start + length.unwrap_or(0));
        (out.len() - start == header.length as usize).then_some(())
    }
}
