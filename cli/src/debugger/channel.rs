//! The debugger's end of the control channel.

use anyhow::{Context, Result};
use collector::control::{Arrival, Board, Link, Request, SOCKET};
use serde::de::DeserializeOwned;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use tempfile::TempDir;

/// A socket's path has at most 107 bytes.
const MAX_DIRECTORY: usize = 70;

pub struct Channel {
    listener: UnixListener,
    pub board: Board,
    /// Threads whose [`Arrival`] has been read, and that wait for their turn.
    waiting: RefCell<VecDeque<(Link, Arrival)>>,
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
        Ok(Self { listener, board: Board::open(directory, true)?, waiting: RefCell::default() })
    }

    /// The next thread to come. The others wait for their turn.
    pub fn next(&self) -> Result<(Link, Arrival)> {
        if let Some(first) = self.waiting.borrow_mut().pop_front() {
            return Ok(first);
        }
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

    /// Sends a stopped thread a request that waits for a queue. If that takes long, threads that may be
    /// in a callback are resumed, because the queue may be waiting for them.
    pub fn ask<T: DeserializeOwned>(
        &self,
        link: &mut Link,
        request: &Request,
    ) -> Result<Result<T, String>> {
        link.send(request)?;
        self.listener.set_nonblocking(true)?;
        let mut timeout = 100;
        while !link.has_news(std::mem::replace(&mut timeout, 1)) {
            let newcomer = self.listener.accept().and_then(|(stream, _)| Link::new(stream));
            let newcomer =
                newcomer.and_then(|mut other| other.receive::<Arrival>().map(|it| (other, it)));
            self.waiting
                .borrow_mut()
                .extend(newcomer.ok().filter(|(_, it)| !it.may_be_in_callback));
        }
        self.listener.set_nonblocking(false)?;
        Ok(link.receive()?)
    }

    /// Resumes every thread that is waiting for its turn.
    pub fn dismiss_all(&self) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        self.waiting.borrow_mut().clear();
        while self.listener.accept().is_ok() {}
        Ok(self.listener.set_nonblocking(false)?)
    }
}
