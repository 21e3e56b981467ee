//! The debugger's end of the control channel.

use anyhow::Result;
use collector::control::{Arrival, Board, Link, Request};
use machine::channel::Directory;
use serde::de::DeserializeOwned;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::os::unix::net::UnixListener;

pub struct Channel {
    listener: UnixListener,
    pub board: Board,
    /// Threads whose [`Arrival`] has been read, and that wait for their turn.
    waiting: RefCell<VecDeque<(Link, Arrival)>>,
}

impl Channel {
    pub fn open(directory: &Directory) -> Result<Self> {
        let (listener, board) = (directory.listen()?, Board::open(directory.path(), true)?);
        Ok(Self { listener, board, waiting: RefCell::default() })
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
