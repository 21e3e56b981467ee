//! Files that have no name while they are written, and then replace their destination atomically. However
//! the process ends, the kernel deletes an unfinished one.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub struct Draft {
    pub file: File,
    /// Its destination.
    path: PathBuf,
    mode: u32,
}

impl Draft {
    /// Creates an empty draft for `path`, which must be absolute.
    pub fn new(path: PathBuf, mode: u32) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_TMPFILE).mode(mode);
        // NFS lacks `O_TMPFILE`.
        let unlinked = |_| named_beside(&path, |name| create(name, mode)).map(|it| it.into_file());
        Ok(Self { file: options.open(directory_of(&path)).or_else(unlinked)?, path, mode })
    }

    /// A file on the same disk for a library that needs a name. It has one only while `open` runs.
    pub fn scratch<T>(&self, open: impl FnOnce(&Path) -> T) -> io::Result<(File, T)> {
        let scratch = named_beside(&self.path, |name| create(name, 0o600))?;
        let opened = open(scratch.path());
        Ok((scratch.into_file(), opened))
    }

    /// Moves the file to its destination, atomically.
    pub fn persist(mut self) -> io::Result<()> {
        if link(&self.file, &self.path).is_ok() {
            return Ok(());
        }
        // `linkat` cannot replace a file, so link to a temporary name and rename. An unlinked file cannot
        // be linked again, and has to be copied.
        let named = named_beside(&self.path, |name| {
            link(&self.file, name).or_else(|_| {
                let mut copy = create(name, self.mode)?;
                let copied = self.file.rewind().and_then(|()| io::copy(&mut self.file, &mut copy));
                copied.map(drop).inspect_err(|_| _ = std::fs::remove_file(name))
            })
        })?;
        named.persist(&self.path).map_err(|failure| failure.error)
    }
}

fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn create(path: &Path, mode: u32) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(mode).open(path)
}

/// Creates a temporary file beside `path`. Its name is not hidden, so the user sees it if it is left behind.
fn named_beside<T>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    // Unlike `tempfile_in`, this keeps the random name out of the error.
    tempfile::Builder::new().prefix("cltrace-").suffix(".part").make_in(directory_of(path), make)
}

/// A path that leads to an open file, whatever has become of its name.
pub fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn link(file: &File, to: &Path) -> io::Result<()> {
    let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
    let (from, to, here) = (text(&path_of(file))?, text(to)?, libc::AT_FDCWD);
    // SAFETY: both paths end with NUL.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn a_draft_that_cannot_be_linked_is_copied_into_place() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        std::fs::write(&path, "old").unwrap();
        let mut draft = Draft::new(path.clone(), 0o600).unwrap();
        draft.file = draft.scratch(|_| ()).unwrap().0;
        draft.file.write_all(b"new").unwrap();
        draft.persist().unwrap();
        assert_eq!(std::fs::read(path).unwrap(), b"new");
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }
}
