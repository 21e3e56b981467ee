//! Walks through a file from frame to frame, and past whatever is damaged.

use super::Error;
use crate::format::frame::{self, Header};
use crate::format::header::{self, Refusal};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// How much is searched at a time for the next frame.
const WINDOW: usize = 64 << 10;

/// What lies at one place in the file.
pub enum Found {
    /// An intact frame, whose payload starts at `offset`.
    Frame { header: Header, offset: u64 },
    /// Bytes that are not one. They start with an intact `header` if a write was cut short.
    Damage { header: Option<Header>, offset: u64, length: u64 },
}

/// A position in a file.
pub struct Scanner {
    position: u64,
    /// The bytes that were checksummed and turned out to be damaged.
    wasted: u64,
    buffer: Vec<u8>,
}

impl Scanner {
    /// Checks the file's header.
    pub fn new(file: &File) -> Result<Self, Error> {
        let mut scanner = Self { position: header::LENGTH as u64, wasted: 0, buffer: Vec::new() };
        header::check(scanner.read(file, 0, header::LENGTH)?)?;
        Ok(scanner)
    }

    /// How far it has come.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Goes back, to look again at a frame that was still being written.
    pub fn rewind(&mut self, position: u64) {
        self.position = position;
    }

    /// The next thing that starts before `end`.
    pub fn next(&mut self, file: &File, end: u64) -> Result<Option<Found>, Error> {
        while self.position < end {
            let start = self.position;
            // The length frame may be overwritten at the very moment at which it is read.
            if start == header::LENGTH as u64 {
                for _ in 0..3 {
                    if let Some(header) =
                        Header::parse(self.read(file, start, frame::HEADER_LENGTH)?)
                        && let Some(found) = self.take_frame(file, header)?
                    {
                        return Ok(Some(found));
                    }
                }
            }
            let bytes = self.read(file, start, frame::HEADER_LENGTH)?;
            let header = Header::parse(bytes);
            match header::check(bytes) {
                Ok(()) => {
                    self.position += header::LENGTH as u64;
                    continue;
                }
                Err(newer @ Refusal::Newer(_)) => return Err(newer.into()),
                Err(_) => {}
            }
            let mut resume = start + 1;
            if let Some(header) = header {
                if let Some(found) = self.take_frame(file, header)? {
                    return Ok(Some(found));
                }
                // Other frames may follow a torn one within the length that it claims. Looking
                // for them costs quadratic time on a crafted file, so that effort is limited.
                self.wasted += self.buffer.len() as u64;
                if self.wasted > 8 * end {
                    resume = start + header.frame_length();
                }
            }
            self.position = self.search(file, resume, end)?;
            return Ok(Some(Found::Damage {
                header,
                offset: start,
                length: self.position - start,
            }));
        }
        // There may be a scanner for each of thousands of files.
        self.buffer = Vec::new();
        Ok(None)
    }

    /// Passes the frame that starts here with `header`, if its payload is intact.
    fn take_frame(&mut self, file: &File, header: Header) -> io::Result<Option<Found>> {
        let offset = self.position + frame::HEADER_LENGTH as u64;
        if !header.matches(self.read(file, offset, header.stored_length as usize)?) {
            return Ok(None);
        }
        self.position += header.frame_length();
        Ok(Some(Found::Frame { header, offset }))
    }

    /// The next place where an intact frame header starts, or `end`.
    fn search(&mut self, file: &File, from: u64, end: u64) -> io::Result<u64> {
        for start in (from..end).step_by(WINDOW) {
            let bytes = self.read(file, start, WINDOW + frame::HEADER_LENGTH)?;
            let is_header = |&at: &usize| Header::parse(&bytes[at..]).is_some();
            if let Some(at) = memchr::memmem::find_iter(bytes, frame::MAGIC).find(is_header) {
                return Ok(end.min(start + at as u64));
            }
        }
        Ok(end)
    }

    /// Up to `length` bytes. The file is not mapped, because it may be cut short meanwhile.
    fn read(&mut self, file: &File, offset: u64, length: usize) -> io::Result<&[u8]> {
        self.buffer.clear();
        while self.buffer.len() < length {
            let filled = self.buffer.len();
            self.buffer.resize(length.min(filled + 2 * WINDOW), 0);
            let count = file.read_at(&mut self.buffer[filled..], offset + filled as u64)?;
            self.buffer.truncate(filled + count);
            if count == 0 {
                break;
            }
        }
        Ok(&self.buffer)
    }
}
