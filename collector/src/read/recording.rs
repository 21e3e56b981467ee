//! An open trace: each process's metadata records, its streams, and what is missing from it.

use super::index::{Entry, FrameIndex, Index};
use super::stream::Stream;
use super::tables::Tables;
use super::{Error, chunk_check};
use crate::format::contents::ContentStreams;
use crate::format::metadata::{
    Anchor, DeviceTiming, DriverFailure, End, FunctionName, Loss, Metadata, Module, Omission,
    Override, OverrideUse, Process, PythonFrame, Run, Symbol, TimingCost,
};
use crate::format::signature::Signature;
use crate::format::{ProcessId, frame};
use crate::sanitizer::Checks;
use crate::spool;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One trace file, with the spools beside it.
#[derive(Default)]
pub struct Trace {
    /// The processes that recorded into it.
    pub recordings: Vec<Recording>,
    /// What `cltrace run` said of its application.
    pub runs: Vec<Run>,
    /// The source lines that it carries.
    pub symbols: Vec<Symbol>,
    /// The drivers that its processes could not load, as far as it says.
    pub driver_failures: Vec<DriverFailure>,
    /// What is missing that belongs to no known process.
    pub losses: Vec<Loss>,
}

/// What became of a process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProcessStatus {
    /// It is still running.
    Running,
    /// It called `exit`.
    Exited,
    /// It ended without that: by a signal, `_exit` or `exec`.
    Vanished,
    /// The trace does not say.
    #[default]
    Unknown,
}

/// All that one process recorded.
#[derive(Default)]
pub struct Recording {
    /// Its identity.
    pub id: ProcessId,
    /// The description of the process; empty if that metadata record is damaged.
    pub process: Process,
    /// What became of it.
    pub status: ProcessStatus,
    /// The signatures that its calls refer to.
    pub table: Arc<[Signature]>,
    /// What ties its ticks to nanoseconds.
    pub anchors: Vec<Anchor>,
    /// What it had loaded.
    pub modules: Vec<Module>,
    /// How it timed its commands, if it had any and did.
    pub device_timing: Option<DeviceTiming>,
    /// What timing a command cost it, if it measured that.
    pub timing_cost: Option<TimingCost>,
    /// Where its contents are, if it was captured whole.
    pub contents: Option<ContentStreams>,
    /// Where its contents are, if only single launches were captured.
    pub launch_contents: Option<ContentStreams>,
    /// The checks that `sanitize` was asked for, if it ran under that.
    pub sanitized: Option<Checks>,
    /// Its rank in its job.
    pub rank: Option<u32>,
    /// How many nanoseconds its wall clock was off at most, if that is known.
    pub wall_clock_error: Option<u64>,
    /// What it left out on purpose.
    pub omissions: Vec<Omission>,
    /// The functions that it called and the recorder did not know.
    pub unknown_functions: Vec<FunctionName>,
    /// The lines of Python that its stacks name.
    pub python_frames: Vec<PythonFrame>,
    /// It had a Python whose frames could not be read, with its minor version if that is known.
    pub unknown_python: Option<Option<u8>>,
    /// The overrides that it was given, each with what became of it. The counts are complete only if
    /// it called `exit`.
    pub overrides: Vec<(Override, OverrideUse)>,
    /// What is missing from it.
    pub losses: Vec<Loss>,
    /// Its calls.
    pub streams: Vec<Stream>,
    /// The spool that holds its end, if it has not been folded into the trace.
    pub spool: Option<PathBuf>,
    pub(super) table_checksum: u32,
    pub(super) next_metadata: u32,
    pub(super) end: Option<End>,
    /// The losses that are recorded only in its spool.
    pub(super) spooled_losses: Vec<Loss>,
    /// The number of frames in each stream of calls, as it was at the end.
    stream_lengths: Vec<u32>,
    lacks_last_frames: bool,
    pub(super) unprotected: bool,
    is_metadata_only: bool,
}

/// The first words of the loss for a damaged spool, also once `recover` has written it into the trace.
const DAMAGED_SPOOL: &str = "its spool is damaged";

impl Trace {
    /// Indexes a trace. `progress` is told the bytes done and the bytes in all.
    pub fn open(path: &Path, progress: &dyn Fn(u64, u64)) -> Result<Self, Error> {
        let index = Index::of(&mut FrameIndex::open(path, 0)?, path, progress)?;
        Ok(Self::of(index, &mut Tables::default()))
    }

    /// The same for any number of traces. An error comes with the file that it is about.
    pub fn open_all<'a>(
        paths: &'a [PathBuf],
        progress: &dyn Fn(u64, u64),
    ) -> Result<Vec<Self>, (&'a Path, Error)> {
        let scan = |position, path| {
            let mut frames = FrameIndex::open(path, position)?;
            frames.scan(progress).map(|()| frames)
        };
        let mut scanned = Vec::new();
        for (position, path) in paths.iter().map(PathBuf::as_path).enumerate() {
            scanned.push((path, scan(position, path).map_err(|error| (path, error))?));
        }
        // A directory is listed once, after all the scans, for all the traces in it.
        let (mut directories, mut tables) = (HashMap::new(), Tables::default());
        let finish = |(path, mut frames): (&'a Path, FrameIndex)| {
            let directory = path.canonicalize().unwrap_or(path.into()).with_file_name("");
            let spools = directories.entry(directory).or_insert_with(|| spool::find(path));
            let index = Index::with_spools(&mut frames, spools, progress);
            Ok(Self::of(index.map_err(|error| (path, error))?, &mut tables))
        };
        scanned.into_iter().map(finish).collect()
    }

    pub(super) fn of(index: Index, tables: &mut Tables) -> Self {
        let mut trace = Self::default();
        if let Some(first) = index.damage.first() {
            let bytes: u64 = index.damage.iter().map(|damage| damage.length).sum();
            trace.losses.push(unknown(format!(
                "{bytes} bytes of the file are damaged or cut short, first at offset {}",
                first.offset
            )));
        }
        if index.length < index.stated_length {
            trace.losses.push(unknown(format!(
                "the file is cut short: it has {} bytes, and had at least {}",
                index.length, index.stated_length
            )));
        }
        for (id, entry) in index.processes {
            let recording = Recording::read(id, entry, tables, &mut trace);
            // `cltrace` writes its own metadata records under an identity of its own.
            if !recording.is_metadata_only {
                trace.recordings.push(recording);
            }
        }
        for recording in &mut trace.recordings {
            recording.choose_table(tables);
            recording.check_spool();
        }
        trace.recordings.shrink_to_fit();
        trace
    }
}

impl Recording {
    /// The streams that hold whatever was captured.
    pub fn content_streams(&self) -> Option<ContentStreams> {
        self.contents.or(self.launch_contents)
    }

    /// Whether a stream is that of the captured pieces, which are fetched on demand and never walked.
    pub fn holds_pieces(&self, stream: u32) -> bool {
        self.content_streams().is_some_and(|it| it.pieces == stream)
    }

    /// Whether a flight recorder has dropped its oldest records.
    pub fn is_overwritten(&self) -> bool {
        self.omissions.iter().any(|omission| matches!(omission, Omission::Overwritten(_)))
    }

    /// Whether the process counted calls that it could not write.
    pub fn has_dropped_calls(&self) -> bool {
        self.losses.iter().any(|loss| loss.calls.is_some())
    }

    /// Whether a thread may have gone on after its last record, so that a call which seems not to
    /// have returned may have.
    pub fn may_lack_last_records(&self) -> bool {
        self.lacks_last_frames
            || self.has_dropped_calls()
            || (self.unprotected && self.status != ProcessStatus::Exited)
            || self.losses.iter().any(|loss| loss.reason.starts_with(DAMAGED_SPOOL))
    }

    /// The number of frames in each stream of calls, from stream 1 on.
    pub(super) fn found_stream_lengths(&self) -> Vec<u32> {
        let found: HashMap<u32, u32> =
            self.streams.iter().map(|it| (it.head().stream, it.next_sequence())).collect();
        // Streams are numbered without gaps, so the count bounds what a damaged number can cost.
        (1..=found.len() as u32).map(|stream| found.get(&stream).copied().unwrap_or(0)).collect()
    }

    fn read(id: ProcessId, mut entry: Entry, tables: &mut Tables, trace: &mut Trace) -> Self {
        let mut recording = Self { id, table_checksum: entry.table, ..Self::default() };
        let mut missing: u64 = entry.streams.values().map(Stream::missing).sum();
        if let Some(records) = entry.streams.remove(&frame::METADATA) {
            recording.next_metadata = records.next_sequence();
            recording.read_metadata(&records, tables, trace);
        }
        recording.decide_status(&entry);
        for (stream, &length) in (1..).zip(&recording.stream_lengths) {
            let found = entry.streams.get(&stream).map_or(0, Stream::next_sequence);
            missing += u64::from(length.saturating_sub(found));
            recording.lacks_last_frames |= found < length;
        }

        if missing > 0 && !recording.has_dropped_calls() && !recording.is_overwritten() {
            recording.losses.push(unknown(format!("{missing} of its frames are missing")));
        }
        recording.streams = entry.streams.into_values().collect();
        recording
    }

    fn read_metadata(&mut self, records: &Stream, tables: &mut Tables, trace: &mut Trace) {
        let mut fault = None;
        for run in records.runs(records.frames()) {
            fault = fault.or(run.fault);
            let mut input = &run.records[..];
            while !input.is_empty() {
                let Some(record) = Metadata::take(&mut input) else {
                    fault = fault.or(Some("some metadata records are malformed"));
                    break;
                };
                match record {
                    Metadata::Process(process) => self.process = process,
                    Metadata::Signatures(table) => tables.add(self.table_checksum, table),
                    Metadata::Anchor(anchor) => self.anchors.push(anchor),
                    Metadata::Module(module) => self.modules.push(module),
                    Metadata::Loss(loss) => self.losses.push(loss),
                    Metadata::End(end) => self.end = Some(end),
                    Metadata::Run(run) => {
                        trace.runs.push(run);
                        self.is_metadata_only = true;
                    }
                    Metadata::Symbols(all) => {
                        trace.symbols.extend(all);
                        self.is_metadata_only = true;
                    }
                    Metadata::DriverFailures(all) => {
                        trace.driver_failures.extend(all);
                        self.is_metadata_only = true;
                    }
                    Metadata::Unrecorded(cause) => {
                        let reason = format!("process {} was not recorded: {cause}", self.id.pid());
                        trace.losses.push(unknown(reason));
                        self.is_metadata_only = true;
                    }
                    Metadata::StreamLengths(lengths) => self.stream_lengths = lengths,
                    Metadata::Contents(streams) => self.contents = Some(streams),
                    Metadata::LaunchContents(streams) => self.launch_contents = Some(streams),
                    Metadata::Sanitized(checks) => self.sanitized = Some(checks),
                    Metadata::Rank(rank) => self.rank = Some(rank),
                    Metadata::WallClockError(error) => self.wall_clock_error = error,
                    Metadata::Omission(omission) => self.omissions.push(omission),
                    Metadata::Unprotected(()) => self.unprotected = true,
                    Metadata::DeviceTiming(timing) => {
                        self.device_timing =
                            self.device_timing.filter(|it| it.sampled).or(Some(timing))
                    }
                    Metadata::TimingCost(cost) => self.timing_cost = Some(cost),
                    Metadata::FunctionName(name) => self.unknown_functions.push(name),
                    Metadata::PythonFrame(frame) => self.python_frames.push(frame),
                    Metadata::UnknownPython(minor) => self.unknown_python = Some(minor),
                    Metadata::Overrides(all) => self
                        .overrides
                        .extend(all.into_iter().map(|it| (it, OverrideUse::default()))),
                    Metadata::OverrideUse(new) => {
                        // Threads may write their counts out of order.
                        if let Some((_, known)) = self.overrides.get_mut(new.entry as usize) {
                            known.applied = known.applied.max(new.applied);
                            known.passed_over = known.passed_over.max(new.passed_over);
                            known.reason = new.reason.or(known.reason.take());
                        }
                    }
                    Metadata::Unknown => {}
                }
            }
        }
        self.losses.extend(fault.map(unknown));
    }

    fn decide_status(&mut self, entry: &Entry) {
        self.status = match (self.end, &entry.spool) {
            (Some(End { recovered: false }), _) => ProcessStatus::Exited,
            _ if entry.is_live() => ProcessStatus::Running,
            (None, Some(Ok(contents))) if contents.exited => ProcessStatus::Exited,
            (Some(_), _) | (None, Some(Ok(_))) => ProcessStatus::Vanished,
            (None, _) => ProcessStatus::Unknown,
        };
        if let Some(Ok(contents)) = &entry.spool {
            self.spool = Some(contents.path.clone());
            self.unprotected |= contents.unprotected;
            if self.end.is_none() {
                let damage = contents.damage.as_ref();
                let damage = damage.map(|error| unknown(format!("{DAMAGED_SPOOL}: {error}")));
                self.spooled_losses = contents.dropped.clone().into_iter().chain(damage).collect();
                self.losses.extend(self.spooled_losses.iter().cloned());
            }
        }
        let cause = match (self.status, &entry.spool) {
            (ProcessStatus::Exited | ProcessStatus::Running, _) => return,
            _ if self.unprotected => "it had no room for a spool, and did not reach exit".into(),
            (ProcessStatus::Vanished, _) => return,
            (_, Some(Err(error))) => format!("its spool cannot be read: {error}"),
            _ => "the trace is cut short, or its .spool file is not beside it".into(),
        };
        self.losses.push(unknown(format!("its last calls may be missing: {cause}")));
    }

    /// A process that runs is still changing its spool, and one that has an end needs none.
    fn check_spool(&mut self) {
        let is_known = self.spooled_losses.iter().any(|it| it.reason.starts_with(DAMAGED_SPOOL));
        let mut chunks = self.streams.iter().flat_map(Stream::spooled);
        if self.status != ProcessStatus::Running
            && self.end.is_none()
            && !is_known
            && !chunks.all(|chunk| chunk_check::is_well_formed(chunk, &self.table))
        {
            let loss = unknown(format!("{DAMAGED_SPOOL}: some records are malformed"));
            self.spooled_losses.push(loss.clone());
            self.losses.push(loss);
        }
    }

    fn choose_table(&mut self, tables: &mut Tables) {
        match tables.get(self.table_checksum, &self.unknown_functions) {
            Some(table) => self.table = table,
            None => {
                self.streams.clear();
                self.losses.push(unknown("its calls cannot be read: their signatures are lost"));
            }
        }
    }
}

fn unknown(reason: impl Into<String>) -> Loss {
    Loss { calls: None, reason: reason.into() }
}
