//! The protocol between the debugger and the library. Both always come from the same build.
//!
//! A private directory holds a socket and a [`Board`], where the debugger marks functions with
//! breakpoints. A thread that calls one connects to the socket, and blocks until it is told to
//! resume. So the application keeps no descriptor open, and a debugger that has died stops nothing.

use crate::api::COUNT;
use crate::format::capture::{CallKey, Region};
use crate::format::metadata::Bytes;
use crate::format::wire;
use memmap2::MmapRaw;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::{AtomicU8, Ordering};

/// The variable that names the directory.
pub const VARIABLE: &str = "CLTRACE_DEBUGGER";

/// The socket's name in it.
pub const SOCKET: &str = "socket";

/// The most bytes that one [`Request::Read`] gives.
pub const MAX_READ: u64 = 64 << 20;

/// A flag for each function of the table, and one for calls that fail, in shared memory.
pub struct Board(MmapRaw);

impl Board {
    /// The position of the flag for calls that fail.
    pub const FAILURES: usize = COUNT;

    /// Opens the board, or creates it.
    pub fn open(directory: &Path, creates: bool) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create_new(creates)
            .open(directory.join("board"))?;
        file.set_len(COUNT as u64 + 1)?;
        Ok(Self(MmapRaw::map_raw(&file)?))
    }

    fn flags(&self) -> &[AtomicU8] {
        // SAFETY: the mapping has these bytes, and every process uses them as atomics.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) }
    }

    /// Whether the flag at this position is set.
    pub fn wants(&self, position: usize) -> bool {
        self.flags()[position].load(Ordering::SeqCst) != 0
    }

    /// Sets every flag.
    pub fn set(&self, wants: impl Fn(usize) -> bool) {
        (0..)
            .zip(self.flags())
            .for_each(|(at, flag)| flag.store(wants(at).into(), Ordering::SeqCst));
    }
}

/// A thread has reached a call that has a breakpoint. The call is in the trace.
#[derive(Debug, Serialize, Deserialize)]
pub struct Arrival {
    /// Its process.
    pub pid: u32,
    /// The thread.
    pub tid: u32,
    /// The call.
    pub call: CallKey,
    /// The function's position in the table.
    pub function: usize,
    /// Whether the call has been made, and has failed.
    pub has_failed: bool,
    /// If it is a launch: the kernel's name, and which of its launches this is.
    pub launch: Option<(String, u64)>,
    /// The thread may be one of the driver's, so that stopping it may stall a queue.
    pub may_be_in_callback: bool,
}

/// What the debugger asks of a thread that has arrived.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Go on. There is no answer.
    Resume,
    /// Put this launch's inputs into the trace. The answer is a `Result<(), String>`.
    Capture,
    /// The answer is a `Result<Contents, String>`.
    Read {
        /// A memory object's handle, or an address in an SVM allocation.
        handle: u64,
        /// A queue of its context whose commands are to come first, or zero.
        queue: u64,
        /// The first byte, and how many at most.
        range: [u64; 2],
    },
    /// Let the debugger's children attach, and go on if one of them lets the thread run. Any
    /// further request ends that. The answer is `()`.
    Yield {
        /// The debugger's pid.
        debugger: u32,
    },
}

/// The answer to [`Request::Read`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Contents {
    /// What was read from.
    pub region: Region,
    /// Fewer bytes than requested if the range passes the end of the region.
    pub bytes: Bytes,
}

/// One end of a connection.
pub struct Link(pub UnixStream);

impl Link {
    /// Refuses a peer that is another user's.
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        let (mut peer, mut length) =
            (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as u32);
        // SAFETY: `peer` has the room that `length` says.
        let is_own = unsafe {
            let fd = stream.as_raw_fd();
            libc::getsockopt(
                fd,
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut peer).cast(),
                &mut length,
            ) == 0
                && peer.uid == libc::geteuid()
        };
        if is_own { Ok(Self(stream)) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    /// Connects to the socket with this path.
    pub fn connect(socket: &Path) -> io::Result<Self> {
        loop {
            match UnixStream::connect(socket) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                connected => return Self::new(connected?),
            }
        }
    }

    /// Whether an error of [`Self::connect`] shows that nobody will listen again.
    pub fn is_gone(error: &io::Error) -> bool {
        use io::ErrorKind::{ConnectionRefused, NotFound, PermissionDenied};
        matches!(error.kind(), ConnectionRefused | NotFound | PermissionDenied)
    }

    /// A peer that has gone is an error, and never a `SIGPIPE`.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let body = wire::encode(message);
        for mut rest in [&(body.len() as u64).to_le_bytes()[..], &body] {
            while !rest.is_empty() {
                // SAFETY: the slice is readable.
                match unsafe {
                    libc::send(
                        self.0.as_raw_fd(),
                        rest.as_ptr().cast(),
                        rest.len(),
                        libc::MSG_NOSIGNAL,
                    )
                } {
                    sent @ 0.. => rest = &rest[sent as usize..],
                    _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                    _ => return Err(io::Error::last_os_error()),
                }
            }
        }
        Ok(())
    }

    /// Waits for a message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let (mut length, mut body) = ([0; 8], Vec::new());
        self.0.read_exact(&mut length)?;
        (&self.0).take(u64::from_le_bytes(length)).read_to_end(&mut body)?;
        wire::decode(&body).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    /// Whether a message arrives, or the peer closes the connection, within the timeout.
    pub fn has_news(&self, milliseconds: i32) -> bool {
        let mut wanted = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: this is one `pollfd`.
        unsafe { libc::poll(&mut wanted, 1, milliseconds) > 0 }
    }
}
