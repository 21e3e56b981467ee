//! Passes the streams and the signals of a process on the server through the connection. If that drops,
//! the process's further output goes into files.

use super::protocol::{PIECE, Sender, ToAgent, ToClient};
use machine::worker;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread::JoinHandle;

/// The most pieces that are read after the application has ended, because processes that it has left
/// running may write for ever.
const LAST_PIECES: usize = 64;

static HAS_ENDED: AtomicBool = AtomicBool::new(false);
static IS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Returns whether something that the application left running still has the pipe.
fn pump(descriptor: usize, mut pipe: File, sender: &Sender, fallback: &Path) -> bool {
    let fallback = || File::options().append(true).create(true).open(fallback);
    let (mut piece, mut left) = (vec![0; PIECE], LAST_PIECES);
    while left > 0 && !IS_CLOSED[descriptor].load(Relaxed) {
        let has_ended = HAS_ENDED.load(Relaxed);
        let mut wanted = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: this is one `pollfd`.
        if unsafe { libc::poll(&mut wanted, 1, 100) } <= 0 {
            left = if has_ended { 0 } else { left };
            continue;
        }
        let Ok(length @ 1..) = pipe.read(&mut piece) else { return false };
        left -= usize::from(has_ended);
        if sender.send(&ToClient::Output(descriptor, piece[..length].to_vec().into())).is_err() {
            let _ = fallback().and_then(|mut file| file.write_all(&piece[..length]));
        }
    }
    // Without a reader, the next write to the pipe would kill the process that still has it.
    let drain = |file| Command::new("cat").stdin(pipe).stdout(file).stderr(Stdio::null()).spawn();
    left == 0 && fallback().and_then(drain).is_ok()
}

/// Returns whether the trace was fetched.
fn listen(pid: u32, stdin: Option<ChildStdin>, sender: Sender) -> bool {
    // An application that does not read must not hold signals up.
    let (feed, pieces) = mpsc::channel::<serde_bytes::ByteBuf>();
    let mut feed = Some(feed);
    std::thread::spawn(move || {
        let Some(mut stdin) = stdin else { return };
        pieces.iter().try_for_each(|piece| {
            stdin.write_all(&piece).and_then(|()| sender.send(&ToClient::Taken)).ok()
        });
    });
    while let Some(message) = worker::receive(&mut std::io::stdin()) {
        match message {
            ToAgent::Stdin(piece) if piece.is_empty() => feed = None,
            ToAgent::Stdin(piece) => _ = feed.as_ref().map(|feed| feed.send(piece)),
            ToAgent::Signal(signal) if !HAS_ENDED.load(Relaxed) => {
                // SAFETY: the call takes only numbers.
                unsafe { libc::kill(-(pid as libc::pid_t), signal) };
            }
            ToAgent::Closed(descriptor) => IS_CLOSED[descriptor.min(2)].store(true, Relaxed),
            ToAgent::Fetched => return true,
            _ => {}
        }
    }
    false
}

/// Prepares a command for [`Relay::start`].
pub fn connect(command: &mut Command) {
    // A group of its own lets Ctrl-C reach its children too, as it would on a terminal.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
}

pub fn has_ended() -> bool {
    HAS_ENDED.load(Relaxed)
}

pub struct Relay<'a> {
    sender: &'a Sender,
    trace: &'a Path,
    /// Standard output and standard error.
    pipes: [Option<OwnedFd>; 2],
    listener: JoinHandle<bool>,
}

impl<'a> Relay<'a> {
    pub fn start(child: &mut Child, trace: &'a Path, sender: &'a Sender) -> Self {
        let (pid, stdin, for_listener) = (child.id(), child.stdin.take(), sender.clone());
        let _ = sender.send(&ToClient::Started(pid, trace.into()));
        let listener = std::thread::spawn(move || listen(pid, stdin, for_listener));
        let pipes = [child.stdout.take().map(Into::into), child.stderr.take().map(Into::into)];
        Self { sender, trace, pipes, listener }
    }

    /// Sends the output while `wait` waits for the process. Also returns whether something that the
    /// process left running still has its pipes.
    pub fn send_output<T>(&mut self, wait: impl FnOnce() -> T) -> (T, bool) {
        let (sender, pipes) = (self.sender, std::mem::take(&mut self.pipes));
        std::thread::scope(|scope| {
            let streams =
                [(1, "stdout"), (2, "stderr")].into_iter().zip(pipes.into_iter().flatten());
            let pumps = streams.map(|((descriptor, name), pipe)| {
                let fallback = self.trace.with_added_extension(name);
                scope.spawn(move || pump(descriptor, pipe.into(), sender, &fallback))
            });
            let (pumps, ended) = (pumps.collect::<Vec<_>>(), wait());
            HAS_ENDED.store(true, Relaxed);
            (ended, pumps.into_iter().flat_map(|pump| pump.join()).any(|is_held| is_held))
        })
    }

    /// Sends the exit status. Returns whether the user's end has stored all that was sent.
    pub fn finish(self, status: u8) -> std::io::Result<bool> {
        self.sender.send(&ToClient::Done(status))?;
        Ok(self.listener.join().unwrap_or(false))
    }
}
