//! Runs a script's steps on one device, through an interpreter in a process of its own.

use super::protocol::{Reply, Request, SUBCOMMAND};
use crate::model::{Object, names};
use crate::remote::protocol::receive;
use crate::replay::recipe::{Purpose, Recipe};
use crate::replay::script::{Checked, Data, Invocation, Op, Operand, Script, Store};
use anyhow::{Context, Result, anyhow, bail};
use collector::format::wire;
use rustc_hash::FxHashMap;
use std::io::{BufReader, BufWriter, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// A device did not get past a step.
#[derive(Debug)]
pub struct Stopped {
    pub device: String,
    pub step: usize,
    /// Its process ended. Otherwise a call failed.
    pub has_crashed: bool,
    pub cause: String,
}

impl std::fmt::Display for Stopped {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.cause)
    }
}

impl std::error::Error for Stopped {}

pub struct Runner<'a> {
    script: &'a Script,
    pub device: String,
    /// By step: the nanoseconds of its launches, the first time that it ran.
    pub times: FxHashMap<usize, u64>,
    child: Child,
    requests: BufWriter<UnixStream>,
    replies: BufReader<UnixStream>,
    scratch: TempDir,
}

impl<'a> Runner<'a> {
    /// `device` is as `--device` names it. `printed` gets what kernels print.
    pub fn start(script: &'a Script, device: Option<&str>, printed: Stdio) -> Result<Self> {
        let (scratch, (ours, theirs)) =
            (tempfile::Builder::new().prefix("cltrace-").tempdir()?, UnixStream::pair()?);
        let position = scratch.path().join("position");
        std::fs::write(&position, [0; 8])?;
        let recorded = script.device.name.as_deref().unwrap_or_default();
        let child = Command::new(std::env::current_exe()?)
            .args([SUBCOMMAND, "--"])
            .arg(position)
            .arg(recorded.replace('\0', ""))
            .args(device)
            .stdin(OwnedFd::from(theirs))
            .stdout(printed)
            .spawn()?;
        let (requests, replies) =
            (BufWriter::with_capacity(1 << 16, ours.try_clone()?), BufReader::new(ours));
        let (device, times) = Default::default();
        let mut runner = Self { script, device, times, child, requests, replies, scratch };
        match runner.reply() {
            Ok(Reply::Ready(name)) => runner.device = name,
            Ok(_) => bail!("the replay's process did not begin"),
            Err(error) => bail!("{error}"),
        }
        Ok(runner)
    }

    fn reply(&mut self) -> Result<Reply> {
        let _ = self.requests.flush();
        let (has_crashed, cause) = match receive(&mut self.replies) {
            Some(Reply::Failed(cause)) => (false, cause),
            Some(reply) => return Ok(reply),
            None => {
                let status = self.child.wait()?;
                (
                    true,
                    format!(
                        "the process ended with {}",
                        status.signal().map_or(status.to_string(), names::signal)
                    ),
                )
            }
        };
        let position = std::fs::read(self.scratch.path().join("position"))?;
        let step = crate::model::number(&position).unwrap_or(0) as usize;
        Err(Stopped { device: self.device.clone(), step, has_crashed, cause }.into())
    }

    fn send(&mut self, request: &Request) -> Result<()> {
        let body = wire::encode(request);
        let length = (body.len() as u64).to_le_bytes();
        match [&length[..], &body].into_iter().try_for_each(|part| self.requests.write_all(part)) {
            Ok(()) => Ok(()),
            Err(error) => Err(self.reply().err().unwrap_or(anyhow!(error))),
        }
    }

    fn call(&mut self, call: &Invocation, store: &mut Store) -> Result<()> {
        let mut call = call.clone();
        for operand in &mut call.operands {
            if let Operand::Sent(data @ Data::Recorded(_)) = operand {
                *data = Data::own(store.bytes(data)?);
            }
        }
        let made = call.result.and_then(|it| Some((it, self.script.memories.get(&it)?)));
        self.send(&Request::Call(call))?;
        match made.filter(|(_, memory)| memory.placement.is_some()) {
            Some((name, memory)) => {
                self.send(&Request::Allocated(name, memory.recorded, memory.size))
            }
            None => Ok(()),
        }
    }

    /// Has a step done, and does not wait for it.
    pub fn begin(&mut self, step: usize, store: &mut Store) -> Result<()> {
        self.send(&Request::Step(step as u64))?;
        if let Op::Build(program) = &self.script.steps[step].op {
            let directory = self.scratch.path().join(step.to_string());
            let recipe = Recipe::of_program(program, "".as_ref(), &directory, Purpose::Run)?;
            self.send(&Request::Build(program.object, recipe))?;
        }
        self.script.steps[step].calls().iter().try_for_each(|call| self.call(call, store))
    }

    /// Has the outputs of the step that has just begun read. [`Self::outputs`] gives them.
    pub fn ask_for_outputs(&mut self, step: &Checked) -> Result<()> {
        if !step.outputs.iter().any(|output| output.is_received) {
            self.send(&Request::Wait)?;
        }
        for output in step.outputs.iter().filter(|output| !output.is_received) {
            let memory = &self.script.memories[&output.memory];
            self.send(&Request::Call(memory.transfer(
                output.memory,
                memory.whole(),
                Operand::Room(memory.size),
            )))?;
        }
        let expected = step.outputs.iter().map(|it| Some(it.data.clone()).filter(Data::is_stored));
        self.send(&Request::Report(expected.collect()))?;
        self.requests.flush().or_else(|_| self.reply().map(drop))
    }

    fn report(&mut self) -> Result<Vec<Option<Data>>> {
        let Reply::Report(outputs, times) = self.reply()? else {
            bail!("the replay's process is confused")
        };
        for run in times.chunk_by(|one, next| one.0 == next.0) {
            self.times.entry(run[0].0 as usize).or_insert(run.iter().map(|it| it.1).sum());
        }
        Ok(outputs.into_iter().map(|bytes| Some(Data::own(bytes?.into_vec()))).collect())
    }

    /// Each is the recorded one if it has the same bytes.
    pub fn outputs(&mut self, step: &Checked) -> Result<Vec<Data>> {
        let all = self.report()?;
        let all =
            (all.len() == step.outputs.len()).then_some(all).context("the trace is damaged")?;
        Ok(all
            .into_iter()
            .zip(&step.outputs)
            .map(|(own, it)| own.unwrap_or_else(|| it.data.clone()))
            .collect())
    }

    pub fn write(&mut self, name: Object, data: &Data, store: &mut Store) -> Result<()> {
        let memory = &self.script.memories[&name];
        self.call(&memory.transfer(name, memory.whole(), Operand::Sent(data.clone())), store)
    }

    /// Waits for all that has begun.
    pub fn finish(&mut self) -> Result<()> {
        self.send(&Request::Report(Vec::new()))?;
        self.report()?;
        self.requests.get_ref().shutdown(std::net::Shutdown::Write)?;
        Ok(self.child.wait().map(drop)?)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
