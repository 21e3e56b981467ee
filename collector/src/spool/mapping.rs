//! The spool of the running process: creates the file, maps it and makes it longer.

use super::{Chunk, Dropped, HEADER_LENGTH, Header, MAGIC, chunk};
use crate::file::HeldFile;
use crate::format::{self, ProcessId, wire};
use memmap2::{Advice, MmapMut, MmapOptions};
use std::fs::OpenOptions;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::AtomicU8;

/// The spool grows by this many chunks at a time.
const CHUNKS_PER_STEP: usize = 16;

/// Holds the memory of every chunk. That is never unmapped, because a [`Chunk`] has no lifetime.
pub struct Spool {
    header: Header,
    backing: Option<Backing>,
    /// Every chunk, and whether the file backs it.
    chunks: Vec<(Chunk, bool)>,
    maps: Vec<ManuallyDrop<MmapMut>>,
    /// How many of them have their pages.
    populated: usize,
}

struct Backing {
    file: HeldFile,
    header: MmapMut,
}

impl Spool {
    /// A spool without a file or chunks.
    pub fn new(process: ProcessId, table: u32) -> Self {
        let header = Header {
            magic: MAGIC,
            version: format::header::VERSION,
            chunk_length: chunk::LENGTH as u32,
            process,
            table,
            dropped: Dropped::default(),
            length: HEADER_LENGTH as u64,
            exited: false,
            unprotected: false,
        };
        Self { header, backing: None, chunks: Vec::new(), maps: Vec::new(), populated: 0 }
    }

    /// Creates the file beside `trace`.
    pub fn create(&mut self, trace: &Path) -> io::Result<()> {
        let path = super::path(trace, self.header.process);
        let mut options = OpenOptions::new();
        options.read(true).write(true);
        let mut file = HeldFile::open(&path, options.clone().create_new(true), options)?;
        // The lock tells readers that the process is alive. The mapping keeps it until the process
        // ends or execs, even once the descriptor is closed.
        let _ = file.get()?.lock();
        let header = map(&mut file, 0, HEADER_LENGTH).inspect_err(|_| {
            let _ = std::fs::remove_file(&path);
        })?;
        self.backing = Some(Backing { file, header });
        self.store_header();
        Ok(())
    }

    /// Adds chunks that the file backs.
    pub fn grow(&mut self) -> io::Result<Vec<Chunk>> {
        let backing = self.backing.as_mut().ok_or(io::ErrorKind::NotFound)?;
        let memory = map(&mut backing.file, self.header.length, CHUNKS_PER_STEP * chunk::LENGTH)?;
        self.header.length += memory.len() as u64;
        self.store_header();
        Ok(self.divide(memory, true))
    }

    /// Adds chunks that die with the process.
    pub fn grow_in_memory(&mut self) -> io::Result<Vec<Chunk>> {
        Ok(self.divide(MmapMut::map_anon(CHUNKS_PER_STEP * chunk::LENGTH)?, false))
    }

    fn divide(&mut self, mut memory: MmapMut, backed: bool) -> Vec<Chunk> {
        let start = memory.as_mut_ptr();
        self.maps.push(ManuallyDrop::new(memory));
        let added: Vec<Chunk> = (0..CHUNKS_PER_STEP)
            // SAFETY: the mapping is new, aligned to 4 KiB, this long, and never unmapped.
            .map(|index| unsafe { Chunk::new(start.add(index * chunk::LENGTH)) })
            .collect();
        self.chunks.extend(added.iter().map(|&chunk| (chunk, backed)));
        added
    }

    /// Gives every chunk its pages, so that no recording thread has to fault them in. Kernels before
    /// 5.14 refuse, which costs only that.
    pub fn populate(&mut self) {
        for memory in &self.maps[self.populated..] {
            let _ = memory.advise(Advice::PopulateWrite);
        }
        self.populated = self.maps.len();
    }

    /// Every chunk, and whether it outlives the process.
    pub fn chunks(&self) -> Vec<(Chunk, bool)> {
        self.chunks.clone()
    }

    /// The calls that could not be written to the trace.
    pub fn dropped(&self) -> Dropped {
        self.header.dropped
    }

    /// Keeps the count where a full disk cannot refuse it.
    pub fn set_dropped(&mut self, dropped: Dropped) {
        self.header.dropped = dropped;
        self.store_header();
    }

    /// The same for the fact that the process has called `exit`.
    pub fn set_exited(&mut self) {
        self.header.exited = true;
        self.store_header();
    }

    /// The same for the fact that some chunks die with the process.
    pub fn set_unprotected(&mut self) {
        self.header.unprotected = true;
        self.store_header();
    }

    fn store_header(&mut self) {
        if let Some(backing) = &mut self.backing {
            let bytes = wire::encode_fixed(&self.header);
            backing.header[..bytes.len()].copy_from_slice(&bytes);
        }
    }

    /// The byte through which orders come from outside.
    pub fn switch(&self) -> Option<&AtomicU8> {
        let place = self.backing.as_ref()?.header.as_ptr().wrapping_add(super::switch::OFFSET);
        // SAFETY: the byte lies in the mapping, which is writable, and nothing else here uses it.
        Some(unsafe { AtomicU8::from_ptr(place.cast_mut()) })
    }

    /// Whether there is a file for readers to find.
    pub fn has_file(&self) -> bool {
        self.backing.is_some()
    }

    /// Closes the descriptor until it is needed again.
    pub fn release_descriptor(&mut self) {
        self.backing.iter_mut().for_each(|backing| backing.file.release());
    }

    /// Deletes the file. The chunks stay usable.
    pub fn remove(&self) {
        if let Some(backing) = &self.backing {
            let _ = std::fs::remove_file(backing.file.path());
        }
    }
}

fn map(file: &mut HeldFile, offset: u64, length: usize) -> io::Result<MmapMut> {
    let file = file.get()?;
    // A store to a page that has no disk block would raise SIGBUS on a full disk.
    // SAFETY: the call only acts on the open file.
    let errno = unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as i64, length as i64) };
    if errno != 0 {
        let _ = file.set_len(offset);
        return Err(io::Error::from_raw_os_error(errno));
    }
    // SAFETY: the file is this process's own. Readers only read it, or unlink it.
    let memory = unsafe { MmapOptions::new().offset(offset).len(length).map_mut(file)? };
    // A forked child must neither write here nor keep the lock.
    memory.advise(Advice::DontFork)?;
    Ok(memory)
}
