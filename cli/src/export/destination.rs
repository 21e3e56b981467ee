//! Where an export goes. A file is replaced only by a complete one, and a trace never is.

use anyhow::{Context, Result, bail};
use collector::format::header;
use std::fs::File;
use std::io::{BufWriter, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Where an export goes.
pub enum Destination {
    /// A pipe, a terminal or a device, which is written as it is.
    Stream(File),
    /// A file that takes the place of `path` when it is done.
    Draft { draft: NamedTempFile, path: PathBuf },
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
            let mut start = Vec::new();
            File::open(path)?.take(header::MAGIC.len() as u64).read_to_end(&mut start)?;
            if start == header::MAGIC {
                bail!("it is a cltrace trace, which would be lost");
            }
            mode = metadata.mode();
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        Ok(Self::Draft { draft: crate::draft::beside(&path, mode)?, path })
    }

    pub fn writer(&self) -> Result<BufWriter<File>> {
        let file = match self {
            Self::Stream(file) => file,
            Self::Draft { draft, .. } => draft.as_file(),
        };
        Ok(BufWriter::with_capacity(256 << 10, file.try_clone()?))
    }

    /// For a format that opens its file itself.
    pub fn file(&self) -> Result<&Path> {
        match self {
            Self::Stream(_) => bail!("this format can only be written to a regular file"),
            Self::Draft { draft, .. } => Ok(draft.path()),
        }
    }

    /// Puts the finished file in its place.
    pub fn commit(self) -> Result<()> {
        if let Self::Draft { draft, path } = self {
            draft.persist(path).map_err(|failure| failure.error)?;
        }
        Ok(())
    }
}
