//! The debugger's end of the control channel.

use anyhow::{Context, Result};
use collector::control::{Arrival, Board, Link, SOCKET};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use tempfile::TempDir;

/// A socket's path has at most 107 bytes.
const MAX_DIRECTORY: usize = 70;

pub struct Channel {
    listener: UnixListener,
    pub board: Board,
}

impl Channel {
    /// A directory that only this user can enter.
    pub fn directory() -> Result<TempDir> {
        let usual = std::path::absolute(std::env::temp_dir())
            .ok()
            .filter(|path| path.as_os_str().len() <= MAX_DIRECTORY);
        let (root, private) =
            (usual.unwrap_or("/tmp".into()), std::fs::Permissions::from_mode(0o700));
        let made =
            tempfile::Builder::new().prefix("cltrace-").permissions(private).tempdir_in(&root);
        made.with_context(|| format!("cannot make a directory in {root:?}; set TMPDIR"))
    }

    pub fn open(directory: &Path) -> Result<Self> {
        let listener = UnixListener::bind(directory.join(SOCKET))?;
        std::fs::set_permissions(directory.join(SOCKET), std::fs::Permissions::from_mode(0o600))?;
        Ok(Self { listener, board: Board::open(directory, true)? })
    }

    /// The next thread to come. The others wait for their turn.
    pub fn next(&self) -> Result<(Link, Arrival)> {
        loop {
            let (stream, _) = self.listener.accept()?;
            // Another user, or a process that has been killed meanwhile.
            if let Ok(found) =
                Link::new(stream).and_then(|mut link| link.receive().map(|it| (link, it)))
            {
                return Ok(found);
            }
        }
    }

    /// Lets every thread go on that is waiting for its turn.
    pub fn dismiss_all(&self) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        while self.listener.accept().is_ok() {}
        Ok(self.listener.set_nonblocking(false)?)
    }
}
