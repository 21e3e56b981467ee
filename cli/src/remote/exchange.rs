//! The user's end of one request: passes on stdio and signals, and stores the files that come back.

use super::Remote;
use super::connection::Connection;
use super::protocol::{PIECE, Sender, ToAgent, ToClient};
use crate::launch::output::{NewTrace, Output};
use crate::launch::signals;
use anyhow::{Context, Result, anyhow, bail, ensure};
use collector::format::metadata::Run;
use machine::worker;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use terminal::Progress;

fn pump_stdin(sender: &Sender, taken: &mpsc::Receiver<()>) {
    let mut piece = vec![0; PIECE];
    loop {
        let length = std::io::stdin().read(&mut piece).unwrap_or(0);
        if sender.send(&ToAgent::Stdin(piece[..length].to_vec().into())).is_err()
            || length == 0
            || taken.recv().is_err()
        {
            return;
        }
    }
}

/// The process on the server has ended, and only its files are still to come.
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// Signals go to the server's process. Once that has ended, they drop the connection, so that the old
/// trace is restored and the user is told where the new one is.
fn relay_signals(sender: Sender, ssh: Arc<Mutex<Child>>) {
    signals::relay(move |signal| match HAS_ENDED.load(Relaxed) {
        false => _ = sender.send(&ToAgent::Signal(signal)),
        true if signals::ENDING.contains(&signal) => _ = ssh.lock().map(|mut it| it.kill()),
        true => {}
    });
}

/// Waits for `ssh`, while signals act on this process again.
fn wait(ssh: &Mutex<Child>) -> Result<ExitStatus> {
    signals::end_relay();
    Ok(ssh.lock().unwrap_or_else(PoisonError::into_inner).wait()?)
}

/// Stores a file, given its extension and its contents.
pub type Store<'a> = &'a dyn Fn(&str, &[u8]) -> Result<()>;

/// The files that go with a request.
#[derive(Default)]
pub struct Transfers<'a> {
    /// A trace to send.
    pub upload: Option<&'a Path>,
    /// Takes the trace that comes back. If none does, the file that it has replaced is restored.
    pub download: Option<NewTrace>,
    pub others: Option<Store<'a>>,
}

/// What became of a request.
#[derive(Default)]
pub struct Outcome {
    started: Option<(u32, OsString)>,
    pub run: Option<Run>,
    pub trace: Option<Output>,
    pub status: u8,
}

/// A trace that has yet to arrive whole.
struct Download {
    trace: NewTrace,
    file: File,
}

impl Download {
    fn append(&mut self, piece: &[u8]) -> Result<()> {
        let (file, path) = (&mut self.file, &self.trace.path);
        let written = if piece.is_empty() { file.sync_all() } else { file.write_all(piece) };
        written.with_context(|| format!("cannot write the trace {path:?}"))?;
        // Otherwise the server would delete the only copy.
        ensure!(
            !piece.is_empty() || file.metadata()?.nlink() > 0,
            "the trace {path:?} was deleted during the run"
        );
        Ok(())
    }
}

impl Outcome {
    fn await_replies(
        &mut self,
        remote: &Remote,
        request: &ToAgent,
        files: Transfers,
    ) -> Result<()> {
        let begin =
            |trace: NewTrace| File::create(&trace.path).map(|file| Download { trace, file });
        let mut download = files.download.map(begin).transpose()?;
        let Connection { ssh, to_agent, mut from_agent } = Connection::open(remote)?;
        let ssh = Arc::new(Mutex::new(ssh));
        let (sender, (took, taken)) = (Sender::new(to_agent), mpsc::channel());
        let _ = sender.send(request);
        if let Some(path) = files.upload {
            let progress = Progress::new();
            let sent = sender.send_trace(path, |piece, sent, size| {
                progress.progress("sending the trace", sent, size);
                ToAgent::Trace(piece)
            });
            sent.with_context(|| format!("cannot send the trace to {}", remote.host()))?;
        }
        if !matches!(request, ToAgent::Subcommand(_)) {
            relay_signals(sender.clone(), ssh.clone());
        }
        // Only an application has a trace to send back, and input to read.
        if download.is_some() {
            let sender = sender.clone();
            std::thread::spawn(move || pump_stdin(&sender, &taken));
        }
        while let Some(message) = worker::receive(&mut from_agent) {
            match message {
                ToClient::Started(pid, path) => self.started = Some((pid, path)),
                ToClient::Output(descriptor, bytes) => {
                    let out: &mut dyn Write = if descriptor == 1 {
                        &mut std::io::stdout()
                    } else {
                        &mut std::io::stderr()
                    };
                    if out.write_all(&bytes).and_then(|()| out.flush()).is_err() {
                        let _ = sender.send(&ToAgent::Closed(descriptor));
                    }
                }
                ToClient::Taken => _ = took.send(()),
                ToClient::Ended(run) => {
                    HAS_ENDED.store(true, Relaxed);
                    self.run = run;
                }
                ToClient::Trace(piece) => {
                    download.as_mut().context("the reply is damaged")?.append(&piece)?;
                    self.trace = download.take_if(|_| piece.is_empty()).map(|it| it.trace.keep());
                }
                ToClient::File { extension, contents } => {
                    let store = files.others.filter(|_| !extension.contains('/'));
                    store.context("the reply is damaged")?(&extension, &contents)?;
                }
                ToClient::Done(status) => {
                    self.status = status;
                    let _ = sender.send(&ToAgent::Fetched);
                    return wait(&ssh).map(drop);
                }
            }
        }
        bail!("the connection to {} has dropped ({})", remote.host(), wait(&ssh)?)
    }
}

/// Sends a request and handles the replies. An error says what stays on the server.
pub fn exchange(remote: &Remote, request: &ToAgent, files: Transfers) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let Err(error) = outcome.await_replies(remote, request, files) else { return Ok(outcome) };
    let (pid, there) = outcome.started.ok_or_else(|| anyhow!("{error:#}"))?;
    let (process, files) = match request {
        ToAgent::Profile(_) => ("profiler", "its files stay on the server: fetch them"),
        _ => ("application", "the trace stays on the server: fetch it"),
    };
    let running =
        format!("the {process}, process {pid}, runs on with its further output beside the trace; ");
    let there = format!("{}:{}*", remote.host(), there.display());
    bail!(
        "{error:#}; {}{files} with scp {} .",
        if HAS_ENDED.load(Relaxed) { "" } else { &running },
        shell_words::quote(&there)
    )
}
