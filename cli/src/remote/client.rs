//! The user's end: passes on stdio and signals, and fetches the trace.

use super::Remote;
use super::connection::Connection;
use super::protocol::{Launch, PIECE, Sender, ToAgent, ToClient};
use crate::launch::application::{Application, Recording};
use crate::launch::output::{NewTrace, RunInputs};
use crate::launch::{program, signals};
use anyhow::{Context, Result, anyhow, ensure};
use collector::format::metadata::Run;
use collector::options::{self, SETTINGS};
use machine::worker;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;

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

/// What became of a request.
#[derive(Default)]
struct Outcome {
    started: Option<(u32, OsString)>,
    run: Option<Run>,
    /// None if the connection dropped.
    status: Option<u8>,
}

/// Sends a request and handles the replies. `trace` gets the trace in pieces, the last one empty.
fn exchange(
    remote: &Remote,
    request: &ToAgent,
    outcome: &mut Outcome,
    mut trace: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let Connection { mut ssh, to_agent, mut from_agent } = Connection::open(remote)?;
    let (sender, (took, taken)) = (Sender::new(to_agent), mpsc::channel());
    let _ = sender.send(request);
    if matches!(request, ToAgent::Run(_)) {
        let (for_signals, for_stdin) = (sender.clone(), sender.clone());
        signals::relay(move |signal| _ = for_signals.send(&ToAgent::Signal(signal)));
        std::thread::spawn(move || pump_stdin(&for_stdin, &taken));
    }
    while let Some(message) = worker::receive(&mut from_agent).filter(|_| outcome.status.is_none())
    {
        match message {
            ToClient::Started(pid, path) => outcome.started = Some((pid, path)),
            ToClient::Output(descriptor, bytes) => {
                let out: &mut dyn Write =
                    if descriptor == 1 { &mut std::io::stdout() } else { &mut std::io::stderr() };
                if out.write_all(&bytes).and_then(|()| out.flush()).is_err() {
                    let _ = sender.send(&ToAgent::Closed(descriptor));
                }
            }
            ToClient::Taken => _ = took.send(()),
            ToClient::Ended(run) => {
                outcome.run = Some(run);
                signals::end_relay();
            }
            ToClient::Trace(bytes) => trace(&bytes)?,
            ToClient::Done(status) => {
                outcome.run.iter().try_for_each(|_| trace(&[]))?;
                outcome.status = Some(status);
                let _ = sender.send(&ToAgent::Fetched);
            }
        }
    }
    let status = ssh.wait()?;
    outcome.status.map(drop).ok_or(anyhow!(
        "the connection to {} has dropped ({status})",
        remote.host.as_deref().unwrap_or_default()
    ))
}

/// Runs one of cltrace's own commands on the server.
pub fn ask(remote: &Remote, args: Vec<String>) -> Result<ExitCode> {
    let mut outcome = Outcome::default();
    exchange(remote, &ToAgent::Subcommand(args), &mut outcome, |_| Ok(()))?;
    Ok(outcome.status.unwrap_or_default().into())
}

/// The inner error is the exit status for an application that could not be started.
pub fn run(
    remote: &Remote,
    directory: Option<&Path>,
    application: Application,
) -> Result<Result<(Run, Recording), u8>> {
    let Application { argv, environment, settings, inputs, checks, .. } = application;
    // The server's linker is known here only if this machine has one of the same name.
    let name = program::behind_linker(Some(argv[0].as_ref()), &argv).unwrap_or(&argv[0]);
    let run_inputs = RunInputs { argv: &argv, files: &inputs };
    let mut fresh = Some(NewTrace::create(settings.get(&options::OUTPUT), name, run_inputs)?);
    let path = fresh.as_ref().map(|it| it.path.clone()).unwrap_or_default();
    let given = SETTINGS.iter().filter(|it| it.name != options::OUTPUT.name);
    let request = ToAgent::Run(Launch {
        argv,
        checks,
        variables: environment.from_files,
        settings: given.filter_map(|it| Some((it.name.into(), settings.get(it)?.into()))).collect(),
        directory: directory
            .map_or((std::env::current_dir().unwrap_or_default().into(), false), |it| {
                (it.into(), true)
            }),
    });
    let (mut outcome, mut file, mut kept) =
        (Outcome::default(), std::fs::File::create(&path)?, None);
    let ended = exchange(remote, &request, &mut outcome, |bytes| {
        let written = if bytes.is_empty() { file.sync_all() } else { file.write_all(bytes) };
        written.with_context(|| format!("cannot write the trace {path:?}"))?;
        // Otherwise the server would delete the only copy.
        ensure!(
            !bytes.is_empty() || file.metadata()?.nlink() > 0,
            "the trace {path:?} was deleted during the run"
        );
        kept = fresh.take_if(|_| bytes.is_empty()).map(NewTrace::keep);
        Ok(())
    });
    ended.map_err(|error| match &outcome.started {
        None => error,
        Some((pid, there)) => {
            let (host, there) = (remote.host.as_deref().unwrap_or_default(), there.to_string_lossy());
            let status = if outcome.run.is_some() { String::new() } else { format!("the application, process {pid}, runs on with its further output beside the trace; ") };
            anyhow!("{error:#}; {status}the trace stays on the server: fetch it with scp {} .", shell_words::quote(&format!("{host}:{there}*")))
        }
    })?;
    Ok(match outcome.run.zip(kept) {
        Some((run, mut output)) => {
            signals::keep_status(signals::shell_status(run.status, run.signal));
            let is_damaged = !output.follow();
            Ok((
                run,
                Recording { output, program: None, settings, is_damaged, warnings: Vec::new() },
            ))
        }
        None => Err(outcome.status.unwrap_or_default()),
    })
}
