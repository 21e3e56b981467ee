//! Temporary directories that only the user can read, and that go however cltrace ends.
//!
//! They hold a trace's buffers and headers. A compiler needs names for the headers, so unnamed files
//! will not do. A janitor process removes the directories when its socket to cltrace closes.

use anyhow::{Context, Result};
use machine::worker::{Connection, Role, Worker};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::OnceLock;

/// It takes paths that end with NUL: once when a directory is made, and again when that is gone. An
/// empty path has it remove all directories now, and answer.
static JANITOR: OnceLock<std::io::Result<UnixStream>> = OnceLock::new();

/// Has the directories gone before whoever sent the signal sees cltrace end.
extern "C" fn end_by(signal: libc::c_int) {
    if let Some(Ok(janitor)) = JANITOR.get() {
        let mut byte = 0u8;
        // SAFETY: both calls are async-signal-safe, and move one byte of a local.
        unsafe {
            libc::write(janitor.as_raw_fd(), (&raw const byte).cast(), 1);
            libc::read(janitor.as_raw_fd(), (&raw mut byte).cast(), 1);
        }
    }
    // SAFETY: both calls are async-signal-safe. The signal is delivered when the handler returns.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn start_janitor() -> std::io::Result<UnixStream> {
    let mut command = Worker::command(Role::Janitor);
    // In a group of its own, it does not get the signals that a terminal or `timeout` sends to ours.
    command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    let ours = Worker::start(command)?.connection.socket().try_clone()?;
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: the action is a zeroed local, and the handler is async-signal-safe.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                libc::signal(signal, end_by as extern "C" fn(libc::c_int) as libc::sighandler_t);
            }
        }
    }
    Ok(ours)
}

fn janitor() -> Result<&'static UnixStream> {
    let janitor = JANITOR.get_or_init(start_janitor).as_ref();
    janitor.context("cannot start the process that removes temporary files")
}

fn tell(mut janitor: &UnixStream, directory: &Path) -> std::io::Result<()> {
    janitor.write_all(&[directory.as_os_str().as_bytes(), b"\0"].concat())
}

/// For a temporary directory that is no [`Scratch`].
pub fn remove_at_exit(directory: &Path) -> Result<()> {
    Ok(tell(janitor()?, directory)?)
}

pub struct Scratch {
    directory: tempfile::TempDir,
    janitor: &'static UnixStream,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> Result<Self> {
        let (janitor, private) = (janitor()?, PermissionsExt::from_mode(0o700));
        let directory =
            tempfile::Builder::new().prefix("cltrace-").permissions(private).tempdir_in(parent)?;
        tell(janitor, directory.path())?;
        Ok(Self { directory, janitor })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if std::fs::remove_dir_all(self.path()).is_ok() {
            let _ = tell(self.janitor, self.path());
        }
    }
}

fn remove(directories: &BTreeSet<OsString>) {
    for directory in directories {
        // A worker that has yet to die may add a file meanwhile.
        while std::fs::remove_dir_all(directory)
            .is_err_and(|error| error.kind() == std::io::ErrorKind::DirectoryNotEmpty)
        {}
    }
}

/// The janitor's end.
pub fn serve(parent: Connection) {
    let mut socket = parent.socket();
    let mut directories = BTreeSet::new();
    for path in BufReader::new(socket).split(0).map_while(Result::ok) {
        let path = OsString::from_vec(path);
        if path.is_empty() {
            remove(&directories);
            let _ = socket.write_all(&[0]);
        } else if !directories.remove(&path) {
            directories.insert(path);
        }
    }
    remove(&directories);
}
