//! Starts the trace file of a run, in a way that can be undone until the application has started.

use anyhow::{Context, Result, bail, ensure};
use collector::cluster;
use collector::file::trace_lock;
use collector::format::length;
use collector::options::output::{conflict, is_trace, leads_to};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use terminal::{say, units};

const IN_USE: &str = "another run is still recording into it; wait for that, or give another name";

/// An empty trace. Dropping it restores the file that it replaced.
pub struct NewTrace {
    /// Where it is, whatever directory the application changes to.
    pub path: PathBuf,
    /// The path as the user gave it.
    pub shown: PathBuf,
    /// Where the file that had this name before has been moved.
    displaced: Option<PathBuf>,
    /// None until it has been created. It holds the lock that excludes other runs.
    file: Option<File>,
}

/// The trace of an application that has started.
pub struct Output {
    pub path: PathBuf,
    /// The path as the user gave it, for messages.
    pub shown: PathBuf,
    /// Holds the lock that excludes other runs, and still refers to the trace after a rename.
    pub file: File,
}

/// The command line and the files of a run. The trace must not replace any file that they name.
pub struct RunInputs<'a> {
    pub argv: &'a [OsString],
    pub files: &'a [PathBuf],
}

impl NewTrace {
    /// Starts `wanted` afresh, or a new file that is named after `program`.
    pub fn create(wanted: Option<&OsStr>, program: &OsStr, inputs: RunInputs) -> Result<Self> {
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
        Ok(Self { path, shown: shown.into(), displaced: None, file: None })
    }

    fn replace(wanted: &Path, inputs: RunInputs) -> Result<Self> {
        let mut trace = Self::at(wanted)?;
        let old = trace.path.metadata().ok();
        if let Some(old) = &old {
            ensure!(!old.is_dir(), "it is a directory");
            ensure!(old.is_file(), "it is not a regular file");
            let is_input = inputs.files.iter().any(|input| leads_to(input, old));
            ensure!(!is_input, "this run needs that file as it is");
        }
        if let Some(conflict) = conflict(&trace.path, inputs.argv, Path::new("")) {
            bail!("{conflict}, so this run needs that file as it is");
        }
        if old.is_some() {
            trace.displace()?;
        }
        match trace.begin(old.map_or(0o666, |old| old.mode())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!(IN_USE),
            begun => Ok(begun?),
        }
    }

    /// Moves the old file to a name under which the user finds it, should this process be killed.
    fn displace(&mut self) -> Result<()> {
        let old = File::options().append(true).open(&self.path)?;
        let is_free = trace_lock::exclude(&old) && leads_to(&self.path, &old.metadata()?);
        // A process without a recording thread holds no lock, and some file systems have none.
        ensure!(is_free && !collector::read::is_being_recorded(&self.path), IN_USE);
        // A long name is cut so that the suffix fits in the 255 bytes of a file name.
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let name = &name[..name.floor_char_boundary(240)];
        let names =
            std::iter::once(format!("{name}.old")).chain((2..).map(|n| format!("{name}.old.{n}")));
        let unused = names
            .map(|name| self.path.with_file_name(name))
            .find(|path| path.symlink_metadata().is_err());
        let kept = unused.context("there is no unused name for the old file")?;
        fs::rename(&self.path, &kept)?;
        self.displaced = Some(kept);
        Ok(())
    }

    fn begin(mut self, mode: u32) -> std::io::Result<Self> {
        let mut options = File::options();
        let file = options.read(true).write(true).create_new(true).mode(mode).open(&self.path)?;
        // Another run may have taken the new file for an old one before it was locked.
        if !(trace_lock::share(&file) && leads_to(&self.path, &file.metadata()?)) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.file.insert(file).write_all(&length::empty_trace())?;
        Ok(self)
    }

    /// Deletes the old file if it is empty or a trace, and otherwise says where it is.
    pub fn keep(mut self) -> Output {
        match self.displaced.take() {
            Some(old) if is_trace(&old) || old.metadata().is_ok_and(|it| it.len() == 0) => {
                collector::read::discard_spools(&old, &self.path);
                let _ = fs::remove_file(old);
            }
            Some(old) => {
                let near = self.shown.with_file_name(old.file_name().unwrap_or_default());
                let is_near = old.metadata().is_ok_and(|it| leads_to(&near, &it));
                let old = if is_near { near } else { old };
                say(&format!("{:?} was not a trace; it is kept as {old:?}", self.shown));
            }
            None => {}
        }
        let file = self.file.take().expect("`create` has begun it");
        Output { path: self.path.clone(), shown: self.shown.clone(), file }
    }
}

impl Drop for NewTrace {
    fn drop(&mut self) {
        if self.file.is_some() {
            let _ = fs::remove_file(&self.path);
        }
        let Some(old) = self.displaced.take() else { return };
        if self.path.exists() || fs::rename(&old, &self.path).is_err() {
            say(&format!("the old {:?} is kept as {old:?}", self.shown));
        }
    }
}

impl Output {
    /// Tells the user where the trace is.
    pub fn announce(&self) -> Result<()> {
        let size = units::bytes(self.file.metadata()?.len());
        say(&format!("trace: {} ({size})", self.shown.display()));
        Ok(())
    }

    /// Follows a trace that was renamed during the run. False if it was deleted.
    pub fn follow(&mut self) -> bool {
        let Ok(file) = self.file.metadata() else { return true };
        if leads_to(&self.path, &file) {
            return true;
        }
        let held = output::draft::path_of(&self.file);
        if let Some(renamed) = fs::read_link(&held).ok().filter(|path| leads_to(path, &file)) {
            say(&format!("the trace {:?} was renamed to {renamed:?} during the run", self.shown));
            (self.path, self.shown) = (renamed.clone(), renamed);
            return true;
        }
        collector::read::discard_spools(&held, &self.path);
        false
    }
}
