//! Opens an export's destination. A file is replaced only once the new one is complete, and a trace never.

use crate::draft::Draft;
use anyhow::{Context, Result, bail};
use collector::options::output::is_trace;
use std::cell::OnceCell;
use std::fs::File;
use std::io::BufWriter;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub enum Destination {
    /// A pipe, a terminal or a device, which is written directly.
    Stream(File),
    /// A temporary file that replaces the named file when it is complete.
    Draft {
        draft: Draft,
        /// The file written by a format that opens its own file, such as SQLite.
        scratch: OnceCell<File>,
    },
}

impl Destination {
    /// Opens `path`, where `-` is standard output, calls `write`, and commits the result.
    pub fn fill<T>(path: &Path, write: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let attempt = || {
            let destination = Self::open(path)?;
            let outcome = write(&destination)?;
            destination.commit().map(|()| outcome)
        };
        attempt().with_context(|| format!("cannot write {path:?}"))
    }

    /// Opens a destination. The caller must call [`Self::commit`].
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
            // Refuse an unreadable file, since it might be a trace.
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

    /// Gives `open` a temporary name, for a format that opens its own file. The name is then unlinked.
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
