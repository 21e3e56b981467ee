//! What the two ends say to each other. They are the same binary.

use super::launch::Launch;
use crate::profiling::Options;
use collector::format::metadata::Run;
use machine::worker;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

/// The most bytes of a stream in one message.
pub const PIECE: usize = 64 << 10;

/// The most bytes of a trace in one message.
const TRACE_PIECE: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Profiling {
    pub options: Options,
    /// None if a trace follows.
    pub launch: Option<Launch>,
    pub runs_once: bool,
    /// The user's names for the files.
    pub trace: OsString,
    pub page: Option<OsString>,
    /// The user's standard output takes colours.
    pub has_colour: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ToAgent {
    /// The first message is `Run`, `Profile` or `Subcommand`.
    Run(Launch),
    Profile(Box<Profiling>),
    Subcommand(Vec<String>),
    /// A piece of the trace to profile, empty at its end.
    Trace(ByteBuf),
    /// A piece of standard input, empty at its end. The next comes only after [`ToClient::Taken`].
    Stdin(ByteBuf),
    Signal(i32),
    /// Nobody reads this descriptor any more.
    Closed(usize),
    /// The trace and the other files have arrived.
    Fetched,
}

#[derive(Serialize, Deserialize)]
pub enum ToClient {
    /// The pid of the application or the profiler, and the path of its trace on the server.
    Started(u32, OsString),
    /// A descriptor, and bytes that the application wrote to it.
    Output(usize, ByteBuf),
    /// The latest piece of standard input has been passed to the application.
    Taken,
    /// It says how, unless that was the profiler.
    Ended(Option<Run>),
    /// A piece of the trace, empty at its end.
    Trace(ByteBuf),
    /// A file that `profile` has written.
    File { extension: String, contents: ByteBuf },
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

    /// Sends a file in pieces, the last one empty. `message` also gets the bytes so far, and all of them.
    pub fn send_trace<T: Serialize>(
        &self,
        path: &Path,
        message: impl Fn(ByteBuf, u64, u64) -> T,
    ) -> io::Result<()> {
        let (mut file, mut piece, mut sent) = (File::open(path)?, vec![0; TRACE_PIECE], 0);
        let size = file.metadata()?.len();
        loop {
            let length = file.read(&mut piece)?;
            sent += length as u64;
            self.send(&message(piece[..length].to_vec().into(), sent, size))?;
            if length == 0 {
                return Ok(());
            }
        }
    }
}
