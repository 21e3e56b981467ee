//! What the two ends say to each other. They are the same binary.

use collector::format::metadata::Run;
use collector::rewriting::Selection;
use machine::worker;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

/// The most bytes of a stream in one message.
pub const PIECE: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub argv: Vec<OsString>,
    /// The variables that the user's files add to the server's environment.
    pub variables: Vec<(OsString, OsString)>,
    /// The recording options, by name.
    pub settings: Vec<(String, OsString)>,
    /// What `sanitize` checks.
    pub checks: Option<Selection>,
    /// Where to run, and whether it is an error if the server has no such place.
    pub directory: (OsString, bool),
}

#[derive(Serialize, Deserialize)]
pub enum ToAgent {
    /// The first message is `Run` or `Subcommand`.
    Run(Launch),
    Subcommand(Vec<String>),
    /// A piece of standard input, empty at its end. The next comes only after [`ToClient::Taken`].
    Stdin(ByteBuf),
    Signal(i32),
    /// Nobody reads this descriptor any more.
    Closed(usize),
    /// The trace has arrived.
    Fetched,
}

#[derive(Serialize, Deserialize)]
pub enum ToClient {
    /// The application's pid, and the path of its trace on the server.
    Started(u32, OsString),
    /// A descriptor, and bytes that the application wrote to it.
    Output(usize, ByteBuf),
    /// The latest piece of standard input has been passed to the application.
    Taken,
    Ended(Run),
    Trace(ByteBuf),
    /// The last message, with the exit status.
    Done(u8),
}

/// Several threads send on one connection.
#[derive(Clone)]
pub struct Sender(Arc<Mutex<dyn Write + Send>>);

impl Sender {
    pub fn new(out: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(io::BufWriter::with_capacity(2 * PIECE, out))))
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut out = self.0.lock().map_err(|_| io::ErrorKind::BrokenPipe)?;
        worker::send(&mut *out, message)?;
        out.flush()
    }
}
