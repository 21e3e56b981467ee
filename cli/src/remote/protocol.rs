//! What the two ends say to each other. They are the same binary.

use collector::format::metadata::Run;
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
    /// Those that the user's files add to the server's.
    pub variables: Vec<(OsString, OsString)>,
    /// By name.
    pub settings: Vec<(String, OsString)>,
    /// Where to run, and whether it is an error if the server has no such place.
    pub directory: (OsString, bool),
}

#[derive(Serialize, Deserialize)]
pub enum ToAgent {
    /// One of these two comes first.
    Run(Launch),
    Subcommand(Vec<String>),
    /// An empty one is the end. The next comes only after [`ToClient::Taken`].
    Stdin(ByteBuf),
    Signal(i32),
    /// Nobody reads this descriptor any more.
    Closed(usize),
    /// The trace has arrived.
    Fetched,
}

#[derive(Serialize, Deserialize)]
pub enum ToClient {
    /// With the application's pid, and its trace.
    Started(u32, OsString),
    /// With the descriptor.
    Output(usize, ByteBuf),
    Taken,
    Ended(Run),
    Trace(ByteBuf),
    /// The last, with the exit status.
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
