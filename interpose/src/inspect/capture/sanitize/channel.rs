//! The library's end of the channel to the rewriter.

use collector::control::Link;
use collector::rewriting::Request;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub const GONE: &str = "the cltrace that rewrites kernels had ended";

pub struct Channel {
    socket: PathBuf,
    is_gone: AtomicBool,
}

impl Channel {
    pub fn new(socket: PathBuf) -> Self {
        Self { socket, is_gone: AtomicBool::new(false) }
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone.load(Relaxed)
    }

    /// Sends a request, and has `converse` take the answers. An error is a sentence for the user.
    pub fn exchange<T>(
        &self,
        request: &Request,
        converse: impl FnOnce(&mut Link) -> io::Result<T>,
    ) -> Result<T, String> {
        let outcome = Link::connect(&self.socket).and_then(|mut link| {
            link.send(request)?;
            converse(&mut link)
        });
        outcome.map_err(|error| match Link::is_gone(&error) {
            true => {
                self.is_gone.store(true, Relaxed);
                GONE.into()
            }
            false => format!("cltrace's rewriter did not answer: {error}"),
        })
    }

    /// For a request whose answer is `()`. Nobody needs to know if it fails.
    pub fn tell(&self, request: &Request) {
        _ = self.exchange(request, Link::receive::<()>);
    }
}
