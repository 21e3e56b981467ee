//! Sorts the frames of a file and the chunks of its spools into processes and streams.

use super::Error;
use super::input::Input;
use super::scan::{Found, Scanner};
use super::stream::Stream;
use crate::format::frame::{self, FrameInfo, Header};
use crate::format::{ProcessId, header, length};
use crate::spool::{self, SpoolContents};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where everything in a trace is.
#[derive(Default)]
pub struct Index {
    pub processes: BTreeMap<ProcessId, Entry>,
    pub damage: Vec<Damage>,
    /// How long the file is.
    pub length: u64,
    /// The greatest length that its length frames state.
    pub stated_length: u64,
}

/// Where one process's records are.
#[derive(Default)]
pub struct Entry {
    /// The checksum of its table of signatures.
    pub table: u32,
    pub streams: BTreeMap<u32, Stream>,
    /// Its spool, without the frames, which are in `streams`.
    pub spool: Option<io::Result<SpoolContents>>,
}

/// A stretch of the file that holds no intact frame.
#[derive(Clone)]
pub struct Damage {
    header: Option<Header>,
    pub offset: u64,
    pub length: u64,
}

/// The frames of a file, as far as it has been scanned.
pub struct FrameIndex {
    input: Arc<Input>,
    scanner: Scanner,
    found: Index,
}

impl FrameIndex {
    /// `position` is that of the file among those which are read together.
    pub fn open(path: &Path, position: usize) -> Result<Self, Error> {
        let input = Arc::new(Input::new(path, position)?);
        Ok(Self { scanner: Scanner::new(&*input.file()?)?, input, found: Index::default() })
    }

    /// Goes on to the file's end. A frame there that was still being written gets another look.
    pub fn scan(&mut self, progress: &dyn Fn(u64, u64)) -> Result<(), Error> {
        if let Some(tail) = self.found.take_damaged_tail(self.scanner.position()) {
            self.scanner.rewind(tail.offset);
        }
        let file = self.input.file()?;
        let end = file.metadata()?.len();
        while let Some(found) = self.scanner.next(&file, end)? {
            match found {
                Found::Frame { header, offset } if header.frame_info.process == ProcessId(0) => {
                    let start =
                        offset.saturating_sub((frame::HEADER_LENGTH + header::LENGTH) as u64);
                    let stated = start.saturating_add(length::stated_by(&header).unwrap_or(0));
                    self.found.stated_length = self.found.stated_length.max(stated);
                }
                Found::Frame { header, offset } => {
                    self.found.stream_of(&self.input, &header.frame_info).add_frame(&header, offset)
                }
                Found::Damage { header, offset, length } => {
                    self.found.damage.push(Damage { header, offset, length });
                }
            }
            progress(self.scanner.position(), end);
        }
        Ok(())
    }

    pub fn forget_before(&mut self, process: ProcessId, stream: u32, sequence: u32) {
        if let Some(entry) = self.found.processes.get_mut(&process) {
            entry
                .streams
                .entry(stream)
                .or_insert_with(|| Stream::new(self.input.clone()))
                .forget_before(sequence);
        }
    }
}

impl Index {
    /// Reads the rest of the file. `progress` is told the bytes done and the bytes in all.
    pub fn of(
        frame_index: &mut FrameIndex,
        path: &Path,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Self, Error> {
        frame_index.scan(progress)?;
        Self::with_spools(frame_index, &spool::find(path), progress)
    }

    /// The same for a file that has been scanned. `spools` were found after that.
    pub fn with_spools(
        frame_index: &mut FrameIndex,
        spools: &BTreeMap<ProcessId, PathBuf>,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Self, Error> {
        // A running process moves records from its spool to the file, so the spool is read first
        // and the file's end once more. Processes that began meanwhile are left for another time.
        let known: Vec<ProcessId> = frame_index.found.processes.keys().copied().collect();
        let read = |&process| Some((process, SpoolContents::read(spools.get(&process)?, process)));
        let spools: Vec<_> = known.iter().filter_map(read).collect();
        frame_index.scan(progress)?;

        let copy = |process: ProcessId| {
            let found = &frame_index.found.processes[&process];
            (process, Entry { table: found.table, streams: found.streams.clone(), spool: None })
        };
        let mut index = Self {
            processes: known.into_iter().map(copy).collect(),
            damage: frame_index.found.damage.clone(),
            length: frame_index.input.file()?.metadata()?.len(),
            stated_length: frame_index.found.stated_length,
        };
        spools
            .into_iter()
            .for_each(|(process, contents)| index.add_spool(&frame_index.input, process, contents));
        if index.processes.values().any(Entry::is_live) {
            index.take_damaged_tail(frame_index.scanner.position());
        }
        for entry in index.processes.values_mut() {
            entry.streams.values_mut().for_each(Stream::sort);
        }
        let processes = &index.processes;
        index.damage.retain(|damage| !damage.is_covered_by_spool(processes));
        Ok(index)
    }

    fn stream_of(&mut self, input: &Arc<Input>, frame_info: &FrameInfo) -> &mut Stream {
        let entry = self.processes.entry(frame_info.process).or_default();
        entry.table = frame_info.table;
        entry.streams.entry(frame_info.stream).or_insert_with(|| Stream::new(input.clone()))
    }

    fn add_spool(
        &mut self,
        input: &Arc<Input>,
        process: ProcessId,
        mut contents: io::Result<SpoolContents>,
    ) {
        for chunk in contents.iter_mut().flat_map(|contents| std::mem::take(&mut contents.frames)) {
            self.stream_of(input, &chunk.frame_info).add_spooled(chunk);
        }
        let entry = self.processes.entry(process).or_default();
        // A process makes its spool right after its first frame, and locks it a moment later.
        let is_new = entry.streams.get(&frame::METADATA).is_some_and(|it| it.next_sequence() == 1);
        if let Some(starting) = contents.as_mut().ok().filter(|it| it.is_empty && is_new) {
            (starting.live, starting.damage) = (true, None);
        }
        entry.spool = Some(contents);
    }

    fn take_damaged_tail(&mut self, end: u64) -> Option<Damage> {
        self.damage.pop_if(|last| last.offset + last.length == end)
    }
}

impl Entry {
    pub fn is_live(&self) -> bool {
        matches!(&self.spool, Some(Ok(contents)) if contents.live)
    }
}

impl Damage {
    /// Whether this is a frame that SIGKILL tore, and the spool had all of it.
    fn is_covered_by_spool(&self, processes: &BTreeMap<ProcessId, Entry>) -> bool {
        self.header.is_some_and(|header| {
            let entry = processes.get(&header.frame_info.process);
            let stream = entry.and_then(|entry| entry.streams.get(&header.frame_info.stream));
            self.length < header.frame_length() && stream.is_some_and(|stream| stream.has(&header))
        })
    }
}
