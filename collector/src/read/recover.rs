//! Folds the spools of dead processes into their trace, which leaves it as one file.

use super::index::{Index, Survey};
use super::{Error, Fate, Trace};
use crate::format::frame::Piece;
use crate::format::note::{End, Note};
use crate::record::TraceFile;
use crate::spool::{self, Remains};
use std::path::Path;

/// Returns the number of spools that it folded. Each is deleted only once the trace holds all of it.
pub fn recover(path: &Path) -> Result<usize, Error> {
    // Without a spool there is no need to read the whole trace, but it must be one.
    super::scan::Scanner::new(&super::index::open(path)?)?;
    if spool::find(path).is_empty() {
        return Ok(0);
    }
    let mut folded = 0;
    for recording in Trace::open(path, &|_, _| {})?.recordings {
        let Some(spool) = &recording.spool else { continue };
        if recording.fate == Fate::Running {
            continue;
        }
        let mut file = TraceFile::open(path)?;
        for chunk in recording.streams.iter().flat_map(|stream| stream.spooled()) {
            file.append_records(chunk.piece, &chunk.records)?;
        }
        if recording.end.is_none() {
            let mut next = Piece {
                process: recording.id,
                table: recording.table_checksum,
                sequence: recording.next_note,
                ..Piece::default()
            };
            let mut notes: Vec<_> =
                recording.spooled_losses.iter().cloned().map(Note::Loss).collect();
            notes.extend(recording.unprotected.then_some(Note::Unprotected(())));
            notes.push(Note::StreamLengths(recording.found_stream_lengths()));
            notes.push(Note::End(End { recovered: recording.fate != Fate::Exited }));
            file.append_notes(&mut next, &notes)?;
        }
        std::fs::remove_file(spool)?;
        folded += 1;
    }
    Ok(folded)
}

/// The spools beside `place` whose processes recorded into `trace`.
fn spools_of(trace: &Path, place: &Path) -> Vec<Remains> {
    let spools = spool::find(place);
    let index = || Index::of(&mut Survey::open(trace).ok()?, trace, &|_, _| {}).ok();
    // Without a spool there is no need to read the trace.
    let Some(index) = (!spools.is_empty()).then(index).flatten() else { return Vec::new() };
    let own = spools.into_iter().filter(|(process, _)| index.processes.contains_key(process));
    own.filter_map(|(process, path)| Remains::read(&path, process).ok()).collect()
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
