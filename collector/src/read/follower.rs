//! Reads a trace that is still growing, each time from where it left off.

use super::index::{FrameIndex, Index};
use super::tables::Tables;
use super::{Bookmark, Error, Trace};
use crate::format::ProcessId;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A position in a growing trace.
pub struct Follower {
    path: PathBuf,
    frame_index: FrameIndex,
    /// Where to go on in each stream of each process.
    pub bookmarks: HashMap<(ProcessId, u32), Bookmark>,
}

impl Follower {
    /// Starts at the beginning.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            path: path.into(),
            frame_index: FrameIndex::open(path, 0)?,
            bookmarks: HashMap::new(),
        })
    }

    /// The trace as it is now. Each of its streams begins at its bookmark.
    pub fn look(&mut self) -> Result<Trace, Error> {
        for (&(process, stream), bookmark) in &self.bookmarks {
            self.frame_index.forget_before(process, stream, bookmark.sequence);
        }
        let index = Index::of(&mut self.frame_index, &self.path, &|_, _| {})?;
        Ok(Trace::of(index, &mut Tables::default()))
    }
}
