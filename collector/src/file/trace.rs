//! Appends frames to a trace, which other processes may be appending to as well.

use super::{HeldFile, trace_lock};
use crate::format::frame::{self, FrameInfo, Packer};
use crate::format::metadata::Metadata;
use crate::format::{ProcessId, header, length};
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// The most bytes of records in one frame. The rest continue in further frames.
const PER_FRAME: usize = 1 << 20;

/// Under a file-size limit, calls stop this far short of it, so that the loss can be recorded.
const ROOM_FOR_LOSS_RECORD: u64 = 1024;

/// A trace that is open for appending.
pub struct TraceFile {
    file: HeldFile,
    packer: Packer,
    /// Traces of earlier releases have none.
    has_length_frame: bool,
}

impl TraceFile {
    /// Opens a trace, or starts one where there is no file or an empty one. Any other file is
    /// refused and left as it is.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        // Should the path be a pipe or a terminal, opening it must not block or take it over.
        options.read(true).append(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
        let mut held = HeldFile::open(path, options.clone().create(true), options)?;
        let mut file = held.get()?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        trace_lock::share(file);
        let mut start = [0; header::LENGTH + frame::HEADER_LENGTH];
        match file.read_at(&mut start, 0)? {
            // Two processes may both get here. Readers skip a repeated header.
            0 => file.write_all(&length::empty_trace())?,
            length => header::check(&start[..length])
                .map_err(|refusal| io::Error::other(format!("it exists already: {refusal}")))?,
        }
        file.read_at(&mut start, 0)?;
        let first = frame::Header::parse(&start[header::LENGTH..]);
        let has_length_frame = first.as_ref().and_then(length::stated_by).is_some();
        Ok(Self { file: held, packer: Packer::new()?, has_length_frame })
    }

    /// Records why this process is not traced, if there is a trace at `path` and it has room.
    pub fn write_unrecorded(path: &Path, reason: &str) {
        if path.is_file() {
            let _ = Self::open(path)
                .and_then(|mut it| it.annotate(Metadata::Unrecorded(reason.into())));
        }
    }

    /// Whether the file has been deleted. A renamed file has not.
    pub fn is_deleted(&mut self) -> bool {
        let Ok(held) = self.file.get().and_then(|file| file.metadata()) else { return false };
        // Some network file systems count no links at all.
        held.nlink() == 0 && !self.file.path().metadata().is_ok_and(|it| it.ino() == held.ino())
    }

    /// Brings the length frame up to date. If that fails or another process overtakes it, the frame
    /// states an earlier length, which is true as well.
    pub fn update_length(&mut self) {
        let Some(file) = self.file.get().ok().filter(|_| self.has_length_frame) else { return };
        let Ok(metadata) = file.metadata() else { return };
        // SAFETY: the call only changes the flags of this writer's own open file.
        let set_flags =
            |flags: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, flags) };
        // Under `O_APPEND`, Linux appends whatever the offset.
        if metadata.len() >= length::empty_trace().len() as u64 && set_flags(0) == 0 {
            let _ = file.write_at(&length::frame(metadata.len()), header::LENGTH as u64);
            set_flags(libc::O_APPEND);
        }
    }

    /// Appends one frame of a thread's stream.
    pub fn append_records(&mut self, frame_info: FrameInfo, records: &[u8]) -> io::Result<()> {
        self.append(frame_info, records, ROOM_FOR_LOSS_RECORD).map(drop)
    }

    /// Appends a frame that has been packed already.
    pub fn append_frame(&mut self, frame: &[u8]) -> io::Result<()> {
        write(&mut self.file, frame, ROOM_FOR_LOSS_RECORD)
    }

    /// Appends metadata records at the position `next`, and advances it.
    pub fn append_metadata(
        &mut self,
        next: &mut FrameInfo,
        records: &[Metadata],
    ) -> io::Result<()> {
        let bytes: Vec<u8> = records.iter().flat_map(Metadata::encode).collect();
        next.sequence =
            self.append(FrameInfo { stream: frame::METADATA, flags: 0, ..*next }, &bytes, 0)?;
        self.update_length();
        Ok(())
    }

    /// Appends a metadata record of `cltrace`'s own, under a new process id that has no other records.
    pub fn annotate(&mut self, record: Metadata) -> io::Result<()> {
        self.append_metadata(
            &mut FrameInfo { process: ProcessId::generate(), ..FrameInfo::default() },
            &[record],
        )
    }

    /// Returns the position after the last frame.
    fn append(&mut self, mut frame_info: FrameInfo, bytes: &[u8], reserve: u64) -> io::Result<u32> {
        if (1..=PER_FRAME).contains(&bytes.len()) {
            write(&mut self.file, self.packer.pack(frame_info, bytes), reserve)?;
            return Ok(frame_info.sequence + 1);
        }
        let mut frames = Vec::new();
        for part in bytes.chunks(PER_FRAME) {
            frames.extend_from_slice(self.packer.pack(frame_info, part));
            frame_info = FrameInfo {
                sequence: frame_info.sequence + 1,
                flags: frame::CONTINUES,
                ..frame_info
            };
        }
        write(&mut self.file, &frames, reserve).map(|()| frame_info.sequence)
    }

    /// Closes the descriptor until it is needed again.
    pub fn release_descriptor(&mut self) {
        self.file.release();
    }
}

/// One `write`, so that the frames of different processes do not mix.
fn write(file: &mut HeldFile, frames: &[u8], reserve: u64) -> io::Result<()> {
    let mut file = file.get()?;
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    let needed = frames.len() as u64 + reserve;
    if limit.rlim_cur != libc::RLIM_INFINITY && file.metadata()?.len() + needed > limit.rlim_cur {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    file.write_all(frames)
}
