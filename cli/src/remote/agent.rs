//! The server's end: runs the application, and sends its output and its trace. If the connection
//! drops it carries on, and leaves both in files.

use super::protocol::{Launch, PIECE, Sender, ToAgent, ToClient};
use crate::launch::after_run::{self, Job};
use crate::launch::application::Application;
use crate::launch::environment::Environment;
use anyhow::{Context, Result, bail};
use collector::options::{self, SETTINGS, Settings};
use collector::read::{ProcessStatus, Trace};
use machine::worker;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use terminal::say;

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

fn is_recording(path: &Path) -> bool {
    Trace::open(path, &|_, _| {})
        .is_ok_and(|trace| trace.recordings.iter().any(|it| it.status == ProcessStatus::Running))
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

/// A name beside this binary that no other run has.
fn trace_path(launch: &Launch) -> Result<PathBuf> {
    let directory = std::env::current_exe()?.with_file_name("").with_file_name("traces");
    std::fs::create_dir_all(&directory)?;
    let (stem, seconds) =
        (options::trace_stem(&launch.argv[0]), std::time::UNIX_EPOCH.elapsed()?.as_secs());
    Ok(directory.join(format!("{stem}-{seconds}-{}.cltrace", std::process::id())))
}

fn run(launch: Launch, sender: &Sender) -> Result<()> {
    let (path, (directory, is_required)) = (trace_path(&launch)?, &launch.directory);
    if let Some(error) = std::env::set_current_dir(directory).err().filter(|_| *is_required) {
        bail!("cannot enter {directory:?} on the server: {error}");
    }
    let (mut environment, mut settings) = (Environment::with_files(&[])?, Settings::default());
    environment.variables.extend(launch.variables);
    for (name, value) in launch.settings {
        if let Some(setting) = SETTINGS.iter().find(|it| it.name == name) {
            settings.set(setting, value);
        }
    }
    settings.set(&options::OUTPUT, collector::cluster::escape(path.as_os_str()));
    let application = Application {
        argv: launch.argv,
        environment,
        settings,
        config: None,
        inputs: Vec::new(),
        checks: launch.checks,
    };
    // A group of its own lets Ctrl-C reach its children too, as it would on a terminal.
    let pipes = |command: &mut Command| {
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
    };
    let mut started = match application.start(pipes)? {
        Ok(started) => started,
        Err(status) => return Ok(sender.send(&ToClient::Done(status))?),
    };
    let (pid, stdin, for_listener) =
        (started.child.id(), started.child.stdin.take(), sender.clone());
    let _ = sender.send(&ToClient::Started(pid, path.clone().into()));
    let listener = std::thread::spawn(move || listen(pid, stdin, for_listener));
    let pipes = [
        started.child.stdout.take().map(OwnedFd::from),
        started.child.stderr.take().map(OwnedFd::from),
    ];
    let (ended, has_writers) = std::thread::scope(|scope| {
        let streams = [(1, "stdout"), (2, "stderr")].into_iter().zip(pipes.into_iter().flatten());
        let pumps = streams.map(|((descriptor, name), pipe)| {
            let fallback = path.with_added_extension(name);
            scope.spawn(move || pump(descriptor, pipe.into(), sender, &fallback))
        });
        let (pumps, ended) = (pumps.collect::<Vec<_>>(), started.wait());
        HAS_ENDED.store(true, Relaxed);
        (ended, pumps.into_iter().flat_map(|pump| pump.join()).any(|is_held| is_held))
    });
    let ((run, recording), is_still_running) = (ended?, has_writers || is_recording(&path));
    terminal::warn_of(&recording.warnings);
    if is_still_running {
        say(&format!(
            "warning: the application has left processes running; their further calls and output go to {}* on the server",
            path.display()
        ));
    }
    after_run::run(&Job::Embed(path.clone().into())).map(drop).unwrap_or_else(|error| {
        say(&format!("warning: cannot put the source lines into the trace: {error:#}"))
    });
    sender.send(&ToClient::Ended(run))?;
    let (mut file, mut piece) = (File::open(&path)?, vec![0; 16 * PIECE]);
    while let length @ 1.. = file.read(&mut piece)? {
        sender.send(&ToClient::Trace(piece[..length].to_vec().into()))?;
    }
    sender.send(&ToClient::Done(0))?;
    if listener.join().unwrap_or(false) && !is_still_running {
        std::fs::remove_file(&path)?;
    }
    Ok(())
}

pub fn serve() -> Result<()> {
    writeln!(std::io::stdout(), "{}", super::connection::READY)?;
    let sender = Sender::new(std::io::stdout());
    match worker::receive(&mut std::io::stdin()).context("the connection has dropped")? {
        ToAgent::Run(launch) => run(launch, &sender).or_else(|error| {
            say(&format!("{error:#}"));
            // Once there is a trace, the client is to say where it stays.
            if HAS_ENDED.load(Relaxed) {
                Ok(())
            } else {
                Ok(sender.send(&ToClient::Done(terminal::BAD_INPUT))?)
            }
        }),
        ToAgent::Subcommand(args) => {
            let output = Command::new(std::env::current_exe()?)
                .args(args)
                .stdin(Stdio::null())
                .stderr(Stdio::inherit())
                .output()?;
            sender.send(&ToClient::Output(1, output.stdout.into()))?;
            let status = output.status.code().map_or(terminal::BAD_INPUT, |code| code as u8);
            Ok(sender.send(&ToClient::Done(status))?)
        }
        _ => bail!("the request is damaged"),
    }
}
