//! Sorts the frames of a file and the chunks of its spools into processes and streams.

use super::Error;
use super::pieces::{Part, Stream};
use super::scan::{Found, Scanner};
use crate::format::ProcessId;
use crate::format::frame::Header;
use crate::spool::{self, Remains};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::rc::Rc;

/// Where everything in a trace is.
#[derive(Default)]
pub struct Index {
    pub processes: BTreeMap<ProcessId, Entry>,
    pub damage: Vec<Damage>,
}

/// Where one process's records are.
#[derive(Default)]
pub struct Entry {
    /// The checksum of its table of signatures.
    pub table: u32,
    pub streams: BTreeMap<u32, Stream>,
    /// Its spool, without the pieces, which are in `streams`.
    pub spool: Option<io::Result<Remains>>,
}

/// A stretch of the file that holds no intact frame.
pub struct Damage {
    header: Option<Header>,
    pub offset: u64,
    pub length: u64,
}

/// Opens a regular file. Opening a pipe could block.
pub fn open(path: &Path) -> Result<File, Error> {
    if path.metadata()?.is_file() { Ok(File::open(path)?) } else { Err(Error::NotAFile) }
}

impl Index {
    /// Reads the whole file. `progress` is told the bytes done and the bytes in all.
    pub fn build(path: &Path, progress: &dyn Fn(u64, u64)) -> Result<Self, Error> {
        let file = Rc::new(open(path)?);
        let mut scanner = Scanner::new(&file)?;
        let mut index = Self::default();
        index.scan(&file, &mut scanner, progress)?;

        // A running process moves records from its spool to the file, so the spool is read first
        // and the file's end once more. Processes that began meanwhile are left for another time.
        let known: Vec<ProcessId> = index.processes.keys().copied().collect();
        index.add_spools(path, &file);
        if let Some(tail) = index.take_damaged_tail(scanner.position()) {
            scanner.rewind(tail.offset);
        }
        index.scan(&file, &mut scanner, progress)?;
        index.processes.retain(|process, _| known.binary_search(process).is_ok());
        if index.processes.values().any(Entry::is_live) {
            index.take_damaged_tail(scanner.position());
        }

        for entry in index.processes.values_mut() {
            entry.streams.values_mut().for_each(Stream::sort);
        }
        let processes = &index.processes;
        index.damage.retain(|damage| !damage.is_made_good(processes));
        Ok(index)
    }

    fn scan(
        &mut self,
        file: &Rc<File>,
        scanner: &mut Scanner,
        progress: &dyn Fn(u64, u64),
    ) -> Result<(), Error> {
        let end = file.metadata()?.len();
        while let Some(found) = scanner.next(file, end)? {
            match found {
                Found::Frame { header, offset } => self.add(file, Part::Frame { header, offset }),
                Found::Damage { header, offset, length } => {
                    self.damage.push(Damage { header, offset, length });
                }
            }
            progress(scanner.position(), end);
        }
        Ok(())
    }

    fn add(&mut self, file: &Rc<File>, part: Part) {
        let piece = *part.piece();
        let entry = self.processes.entry(piece.process).or_default();
        entry.table = piece.table;
        entry.streams.entry(piece.stream).or_insert_with(|| Stream::new(file.clone())).add(part);
    }

    fn add_spools(&mut self, trace: &Path, file: &Rc<File>) {
        for (process, path) in spool::find(trace) {
            let Some(entry) = self.processes.get_mut(&process) else { continue };
            let pieces = match entry.spool.insert(Remains::read(&path, process)) {
                Ok(remains) => std::mem::take(&mut remains.pieces),
                Err(_) => Vec::new(),
            };
            for (piece, records) in pieces {
                self.add(file, Part::Spooled { piece, records });
            }
        }
    }

    fn take_damaged_tail(&mut self, end: u64) -> Option<Damage> {
        self.damage.pop_if(|last| last.offset + last.length == end)
    }
}

impl Entry {
    pub fn is_live(&self) -> bool {
        matches!(&self.spool, Some(Ok(remains)) if remains.live)
    }
}

impl Damage {
    /// Whether this is a frame that SIGKILL tore, and the spool had all of it.
    fn is_made_good(&self, processes: &BTreeMap<ProcessId, Entry>) -> bool {
        self.header.is_some_and(|header| {
            let entry = processes.get(&header.piece.process);
            let stream = entry.and_then(|entry| entry.streams.get(&header.piece.stream));
            self.length < header.frame_length() && stream.is_some_and(|stream| stream.has(&header))
        })
    }
}
