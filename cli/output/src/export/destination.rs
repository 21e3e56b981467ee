//! Where an export goes. A file is replaced only by a complete one, and a trace never is.

use crate::draft::Draft;
use anyhow::{Context, Result, bail};
use collector::options::output::is_trace;
use std::cell::OnceCell;
use std::fs::File;
use std::io::BufWriter;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Where an export goes.
pub enum Destination {
    /// A pipe, a terminal or a device, which is written as it is.
    Stream(File),
    /// A file that takes the place of the named one when it is done.
    Draft {
        draft: Draft,
        /// What a format that opens its file itself has written.
        scratch: OnceCell<File>,
    },
}

impl Destination {
    /// Has `write` fill the destination at `path`, where `-` is standard output.
    pub fn fill<T>(path: &Path, write: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let attempt = || {
            let destination = Self::open(path)?;
            let outcome = write(&destination)?;
            destination.commit().map(|()| outcome)
        };
        attempt().with_context(|| format!("cannot write {path:?}"))
    }

    /// For a caller that commits it itself.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Self::Stream(std::io::stdout().as_fd().try_clone_to_owned()?.into()));
        }
        let mut mode = 0o666;
        if let Ok(metadata) = path.metadata() {
            let file = File::options().write(true).open(path)?;
            if !metadata.is_file() {
                return Ok(Self::Stream(file));
            }
            // What cannot be read may be a trace too.
            File::open(path)?;
            if is_trace(path) {
                bail!("it is a cltrace trace, which would be lost");
            }
            mode = metadata.mode();
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        Ok(Self::Draft { draft: Draft::new(path, mode)?, scratch: OnceCell::new() })
    }

    pub fn writer(&self) -> Result<BufWriter<File>> {
        let file = match self {
            Self::Stream(file) => file,
            Self::Draft { draft, .. } => &draft.file,
        };
        Ok(BufWriter::with_capacity(256 << 10, file.try_clone()?))
    }

    /// For a format that opens its file itself. The name is gone once `open` has returned.
    pub fn by_name<T>(&self, open: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let Self::Draft { draft, scratch } = self else {
            bail!("this format can only be written to a regular file")
        };
        let (file, opened) = draft.scratch(open)?;
        scratch.get_or_init(|| file);
        opened
    }

    /// Puts the finished file in its place.
    pub fn commit(self) -> Result<()> {
        if let Self::Draft { mut draft, scratch } = self {
            if let Some(mut scratch) = scratch.into_inner() {
                std::io::copy(&mut scratch, &mut draft.file)?;
            }
            draft.persist()?;
        }
        Ok(())
    }
}
