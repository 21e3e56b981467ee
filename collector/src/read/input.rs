//! A trace file that is being read. A job may have more ranks than a process has descriptors, so only
//! the first files stay open, and any other is opened for each read.

use super::Error;
use crate::file::identity;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most files that stay open. They can be read even after they have been renamed or deleted.
const KEPT_OPEN: usize = 16;

pub enum Input {
    Open(Arc<File>),
    /// With its device and inode, which tell whether the path still leads to it.
    Closed(PathBuf, (u64, u64)),
}

/// Opens a regular file. Opening a pipe could block.
pub fn open(path: &Path) -> Result<File, Error> {
    if path.metadata()?.is_file() { Ok(File::open(path)?) } else { Err(Error::NotAFile) }
}

impl Input {
    /// `position` is that of the file among those which are read together.
    pub fn new(path: &Path, position: usize) -> Result<Self, Error> {
        let file = open(path)?;
        Ok(match position < KEPT_OPEN {
            true => Self::Open(Arc::new(file)),
            false => Self::Closed(path.into(), identity(&file)?),
        })
    }

    pub fn file(&self) -> Result<Arc<File>, Error> {
        match self {
            Self::Open(file) => Ok(file.clone()),
            Self::Closed(path, known) => match open(path)? {
                file if identity(&file)? == *known => Ok(Arc::new(file)),
                _ => Err(io::Error::other("it was replaced while it was being read").into()),
            },
        }
    }
}
