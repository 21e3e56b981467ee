//! A file that stays ours, whatever the application does with its descriptors.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Far above the numbers that programs get from `open`, and below the usual limit of 1024.
const LOWEST_DESCRIPTOR: libc::c_int = 900;

/// Gives the calling thread an empty table of descriptors of its own, which the application can
/// neither see nor close. Kernels before 5.9 refuse; [`HeldFile`] copes with a shared table.
///
/// # Safety
/// The thread will not use any descriptor that is open now.
pub unsafe fn leave_descriptor_table() {
    // SAFETY: with this flag the call closes only this thread's copies, which it does not use.
    unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) };
}

/// An open file that is checked before each use, and opened again if the descriptor has gone.
pub struct HeldFile {
    path: PathBuf,
    identity: (u64, u64),
    again: OpenOptions,
    file: Option<File>,
}

impl HeldFile {
    /// Opens `path` with the options `first`, and with `again` should it have to later.
    pub fn open(path: &Path, first: &OpenOptions, again: OpenOptions) -> io::Result<Self> {
        let file = out_of_the_way(first.open(path)?);
        Ok(Self { path: path.into(), identity: identity(&file)?, again, file: Some(file) })
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file.
    pub fn get(&mut self) -> io::Result<&File> {
        let file = match self.take_if_ours() {
            Some(file) => file,
            None => {
                let file = out_of_the_way(self.again.open(&self.path)?);
                if identity(&file)? != self.identity {
                    return Err(io::Error::from_raw_os_error(libc::ESTALE));
                }
                file
            }
        };
        Ok(self.file.insert(file))
    }

    /// Closes the descriptor until the next [`Self::get`].
    pub fn release(&mut self) {
        self.take_if_ours();
    }

    fn take_if_ours(&mut self) -> Option<File> {
        let file = self.file.take()?;
        if identity(&file).is_ok_and(|found| found == self.identity) {
            return Some(file);
        }
        // The application closed it, and the number may be one of its own by now.
        std::mem::forget(file);
        None
    }
}

/// The file's device and inode.
pub fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn out_of_the_way(file: File) -> File {
    // SAFETY: `fcntl` returns a new descriptor, which nothing else owns.
    unsafe {
        match libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR) {
            -1 => file,
            high => File::from_raw_fd(high),
        }
    }
}
