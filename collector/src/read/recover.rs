//! Folds the spools of dead processes into their trace, which leaves it as one file.

use super::index::{FrameIndex, Index};
use super::{Error, ProcessStatus, Trace};
use crate::file::TraceFile;
use crate::format::frame::FrameInfo;
use crate::format::metadata::{End, Metadata};
use crate::spool::{self, SpoolContents};
use std::path::Path;

/// Returns the number of spools that it folded. Each is deleted only once the trace holds all of it.
pub fn recover(path: &Path) -> Result<usize, Error> {
    // Without a spool there is no need to read the whole trace, but it must be one.
    super::scan::Scanner::new(&super::input::open(path)?)?;
    if spool::find(path).is_empty() {
        return Ok(0);
    }
    let mut folded = 0;
    for recording in Trace::open(path, &|_, _| {})?.recordings {
        let Some(spool) = &recording.spool else { continue };
        if recording.status == ProcessStatus::Running {
            continue;
        }
        let mut file = TraceFile::open(path)?;
        for chunk in recording.streams.iter().flat_map(|stream| stream.spooled()) {
            file.append_records(chunk.frame_info, &chunk.records)?;
        }
        if recording.end.is_none() {
            let mut next = FrameInfo {
                process: recording.id,
                table: recording.table_checksum,
                sequence: recording.next_metadata,
                ..FrameInfo::default()
            };
            let mut records: Vec<_> =
                recording.spooled_losses.iter().cloned().map(Metadata::Loss).collect();
            records.extend(recording.unprotected.then_some(Metadata::Unprotected(())));
            records.push(Metadata::StreamLengths(recording.found_stream_lengths()));
            records
                .push(Metadata::End(End { recovered: recording.status != ProcessStatus::Exited }));
            file.append_metadata(&mut next, &records)?;
        }
        std::fs::remove_file(spool)?;
        folded += 1;
    }
    Ok(folded)
}

/// The spools beside `place` whose processes recorded into `trace`.
fn spools_of(trace: &Path, place: &Path) -> Vec<SpoolContents> {
    let spools = spool::find(place);
    let index = || Index::of(&mut FrameIndex::open(trace, 0).ok()?, trace, &|_, _| {}).ok();
    // Without a spool there is no need to read the trace.
    let Some(index) = (!spools.is_empty()).then(index).flatten() else { return Vec::new() };
    let own = spools.into_iter().filter(|(process, _)| index.processes.contains_key(process));
    own.filter_map(|(process, path)| SpoolContents::read(&path, process).ok()).collect()
}

/// Whether a process that records into a trace is still running.
pub fn is_being_recorded(path: &Path) -> bool {
    spools_of(path, path).iter().any(|spool| spool.live)
}

/// Deletes the spools of a trace that is going or gone. They lie beside `place`, where it was.
pub fn discard_spools(trace: &Path, place: &Path) {
    for spool in spools_of(trace, place) {
        let _ = std::fs::remove_file(spool.path);
    }
}
