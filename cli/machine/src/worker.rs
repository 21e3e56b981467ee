//! Starts this binary again as a worker process, and exchanges messages with it over a socket.

use collector::format::wire;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// The hidden subcommand of every worker. Its argument is the [`Role`].
pub const SUBCOMMAND: &str = "worker";

/// The variable that gives a worker the descriptor of its socket.
const SOCKET: &str = "__CLTRACE_WORKER_SOCKET";

const BUFFER_BYTES: usize = 64 << 10;

/// What a worker is for.
#[derive(Clone, Copy, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// Asks one platform about itself.
    Probe,
    /// Makes the calls of a replay.
    Interpreter,
    /// Runs a kernel's PTX under CUDA, for NVIDIA's profiler.
    Cuda,
    /// Removes temporary directories once cltrace has ended.
    Janitor,
    /// Reads the trace once `run`'s application has ended.
    AfterRun,
    /// Runs an application on a server. SSH starts it, so it uses stdin and stdout instead of a socket.
    RemoteAgent,
    /// Does the work of `profile` on a server, while the agent passes on its streams.
    RemoteProfiler,
}

/// Writes a message, after its length.
pub fn send(out: &mut (impl Write + ?Sized), message: &impl Serialize) -> io::Result<()> {
    let body = wire::encode(message);
    out.write_all(&(body.len() as u64).to_le_bytes())?;
    out.write_all(&body)
}

/// None once the other end has closed.
pub fn receive<T: DeserializeOwned>(from: &mut impl Read) -> Option<T> {
    let (mut length, mut body) = ([0; 8], Vec::new());
    from.read_exact(&mut length).ok()?;
    let length = u64::from_le_bytes(length);
    (from.take(length).read_to_end(&mut body).ok()? as u64 == length)
        .then(|| wire::decode(&body))?
}

/// One end of a worker's socket.
pub struct Connection {
    input: BufReader<UnixStream>,
    output: BufWriter<UnixStream>,
}

impl Connection {
    fn new(socket: UnixStream) -> io::Result<Self> {
        let output = BufWriter::with_capacity(BUFFER_BYTES, socket.try_clone()?);
        Ok(Self { input: BufReader::with_capacity(BUFFER_BYTES, socket), output })
    }

    /// The worker's end. Any worker but the janitor is killed when the thread that started it ends, so
    /// that a kernel which hangs cannot outlive cltrace.
    ///
    /// # Safety
    /// It is called once, before the process has opened any file or started a thread.
    pub unsafe fn to_parent(role: Role) -> io::Result<Self> {
        let descriptor = std::env::var(SOCKET).ok().and_then(|text| text.parse::<RawFd>().ok());
        // SAFETY: there is no other thread. An application that the worker starts is not to get this.
        unsafe { std::env::remove_var(SOCKET) };
        // SAFETY: the call only changes a descriptor's flag, and fails if that is not open.
        let is_open =
            |it: &RawFd| unsafe { libc::fcntl(*it, libc::F_SETFD, libc::FD_CLOEXEC) } == 0;
        let descriptor = descriptor.filter(is_open);
        let descriptor = descriptor.ok_or(io::Error::other("only cltrace starts a worker"))?;
        if !matches!(role, Role::Janitor) {
            // SAFETY: the call takes only a signal's number.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        }
        // SAFETY: the descriptor is open and was inherited, so nothing in this process owns it.
        Self::new(unsafe { UnixStream::from_raw_fd(descriptor) })
    }

    pub fn socket(&self) -> &UnixStream {
        self.input.get_ref()
    }

    /// The message may wait in a buffer until the next `flush` or `send`.
    pub fn post(&mut self, message: &impl Serialize) -> io::Result<()> {
        send(&mut self.output, message)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.post(message).and_then(|()| self.flush())
    }

    /// None once the other end has closed.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        receive(&mut self.input)
    }
}

/// A running worker.
pub struct Worker {
    pub process: Child,
    pub connection: Connection,
}

impl Worker {
    /// The command for [`Self::start`], with no standard input. The caller may change its streams and its
    /// environment.
    pub fn command(role: Role) -> Command {
        // This is the running binary, even if an upgrade has replaced its file meanwhile.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("cltrace").args([SUBCOMMAND, role.into()]).stdin(Stdio::null());
        command
    }

    /// Like [`Self::command`], under a program such as `oclgrind` that takes a command line.
    pub fn command_under(mut wrapper: Command, role: Role) -> io::Result<Command> {
        wrapper.arg(std::env::current_exe()?).args([SUBCOMMAND, role.into()]).stdin(Stdio::null());
        Ok(wrapper)
    }

    pub fn start(mut command: Command) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let descriptor = theirs.as_raw_fd();
        // SAFETY: `fcntl` is async-signal-safe, and `theirs` stays open until the child has started.
        unsafe { command.pre_exec(move || Ok(_ = libc::fcntl(descriptor, libc::F_SETFD, 0))) };
        let connection = Connection::new(ours)?;
        Ok(Self { process: command.env(SOCKET, descriptor.to_string()).spawn()?, connection })
    }
}

/// Ends a worker without the exit handlers, in which drivers may crash.
pub fn exit() -> ! {
    // SAFETY: the call only ends the process.
    unsafe { libc::_exit(0) }
}
