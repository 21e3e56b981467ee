//! Starts the trace file of a run, in a way that can be undone until the application has started.

use anyhow::{Context, Result, bail, ensure};
use collector::cluster;
use collector::format::header;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// An empty trace. Dropping it puts back what was there.
pub struct NewTrace {
    /// Where it is, whatever directory the application changes to.
    pub path: PathBuf,
    shown: PathBuf,
    displaced: Option<TempPath>,
    created: bool,
}

impl NewTrace {
    /// Starts `wanted` afresh, or a new file that is named after `program`.
    pub fn create<'a>(
        wanted: Option<&OsStr>,
        program: &OsStr,
        inputs: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Self> {
        let explain = |path: &Path| format!("cannot write the trace {path:?}");
        let rank = cluster::rank().map(|rank| format!("rank{rank}"));
        if let Some((wanted, is_own)) = wanted.map(cluster::expand) {
            let mut wanted = PathBuf::from(wanted);
            // Ranks never overwrite one another.
            if let Some(rank) = rank.filter(|_| !is_own) {
                let extension = wanted.extension().unwrap_or_default().to_owned();
                wanted = wanted.with_extension(rank).with_added_extension(extension);
            }
            return Self::replace(&wanted, inputs).with_context(|| explain(&wanted));
        }
        let stem = collector::options::trace_stem(program)
            + &rank.map_or(String::new(), |rank| format!(".{rank}"));
        let mut name = PathBuf::from(format!("{stem}.cltrace"));
        for attempt in 2.. {
            match Self::at(&name).and_then(|trace| trace.begin(0o666)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    name = format!("{stem}.{attempt}.cltrace").into();
                }
                result => return result.with_context(|| explain(&name)),
            }
        }
        bail!("there is no unused name for the trace; give one with -o")
    }

    fn at(shown: &Path) -> std::io::Result<Self> {
        // A link is followed, also to a file that does not exist yet.
        let linked =
            || fs::read_link(shown).map_or(shown.into(), |to| shown.with_file_name("").join(to));
        let path = shown.canonicalize().or_else(|_| std::path::absolute(linked()))?;
        Ok(Self { path, shown: shown.into(), displaced: None, created: false })
    }

    fn replace<'a>(wanted: &Path, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        let mut trace = Self::at(wanted)?;
        let Ok(old) = trace.path.metadata() else { return Ok(trace.begin(0o666)?) };
        ensure!(!old.is_dir(), "it is a directory");
        ensure!(old.is_file(), "it is not a regular file");
        let mut inputs = inputs.filter_map(|input| input.metadata().ok());
        let is_input = inputs.any(|input| (input.dev(), input.ino()) == (old.dev(), old.ino()));
        ensure!(!is_input, "this run needs that file as it is");
        File::options().append(true).open(&trace.path)?;
        // A process that still writes to the old file keeps it, and cannot disturb the new one.
        let aside = crate::draft::beside(&trace.path, 0o600)?.into_temp_path();
        fs::rename(&trace.path, &aside)?;
        trace.displaced = Some(aside);
        Ok(trace.begin(old.mode())?)
    }

    fn begin(mut self, mode: u32) -> std::io::Result<Self> {
        let mut file = File::options().write(true).create_new(true).mode(mode).open(&self.path)?;
        self.created = true;
        file.write_all(&header::bytes())?;
        Ok(self)
    }

    /// Lets go of the old file. Returns the trace's full path, and its name as the user knows it.
    pub fn keep(mut self) -> (PathBuf, PathBuf) {
        self.created = false;
        if let Some(old) = self.displaced.take() {
            collector::read::discard_spools(&old);
        }
        (self.path.clone(), self.shown.clone())
    }
}

impl Drop for NewTrace {
    fn drop(&mut self) {
        if self.created {
            let _ = fs::remove_file(&self.path);
        }
        if let Some(Err(failure)) = self.displaced.take().map(|old| old.persist(&self.path)) {
            let _ = failure.path.keep();
        }
    }
}
