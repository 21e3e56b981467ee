//! Folds the spools of dead processes into their trace, which leaves it as one file.

use super::{Error, Fate, Trace};
use crate::format::frame::Piece;
use crate::format::note::{End, Note};
use crate::record::TraceFile;
use crate::spool;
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
        for (piece, records) in recording.streams.iter().flat_map(|stream| stream.spooled()) {
            file.append_records(*piece, records)?;
        }
        if recording.end.is_none() {
            let mut next = Piece {
                process: recording.id,
                table: recording.table_checksum,
                sequence: recording.next_note,
                ..Piece::default()
            };
            let losses = recording.spooled_losses.into_iter().map(Note::Loss);
            let notes: Vec<Note> = losses.chain([Note::End(End { recovered: true })]).collect();
            file.append_notes(&mut next, &notes)?;
        }
        std::fs::remove_file(spool)?;
        folded += 1;
    }
    Ok(folded)
}

/// Deletes the spools that belong to a trace, which is about to be deleted itself.
pub fn discard_spools(path: &Path) {
    if spool::find(path).is_empty() {
        return;
    }
    let recordings = Trace::open(path, &|_, _| {}).map(|trace| trace.recordings);
    for spool in recordings.into_iter().flatten().filter_map(|recording| recording.spool) {
        let _ = std::fs::remove_file(spool);
    }
}
