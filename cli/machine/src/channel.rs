//! The directory through which the library in another process reaches this one.

use anyhow::{Context, Result};
use collector::control::SOCKET;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use tempfile::TempDir;

/// A socket's path has at most 107 bytes.
const MAX_DIRECTORY: usize = 70;

/// Only this user can enter it. It is removed when it is dropped.
pub struct Directory(TempDir);

impl Directory {
    pub fn new() -> Result<Self> {
        let usual = std::path::absolute(std::env::temp_dir())
            .ok()
            .filter(|path| path.as_os_str().len() <= MAX_DIRECTORY);
        let (root, private) = (usual.unwrap_or("/tmp".into()), Permissions::from_mode(0o700));
        let made =
            tempfile::Builder::new().prefix("cltrace-").permissions(private).tempdir_in(&root);
        made.map(Self).with_context(|| format!("cannot make a directory in {root:?}; set TMPDIR"))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn listen(&self) -> Result<UnixListener> {
        let socket = self.path().join(SOCKET);
        let listener = UnixListener::bind(&socket)?;
        std::fs::set_permissions(socket, Permissions::from_mode(0o600))?;
        Ok(listener)
    }
}
