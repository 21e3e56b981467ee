//! Runs a script's steps on one device, through an interpreter in a process of its own.

use super::protocol::{Reply, Request};
use crate::guard::{self, Guard, Overrun};
use crate::recipe::{Purpose, Recipe};
use crate::scratch::Scratch;
use crate::script::{Checked, Data, Invocation, Op, Operand, Script, Store};
use anyhow::{Result, anyhow, bail, ensure};
use collector::api::Type;
use machine::choice::Device;
use machine::worker::{self, Connection, Role, Worker};
use model::{Object, Program};
use rustc_hash::FxHashMap;
use std::process::{Child, Stdio};

const CONFUSED: &str = "the replay's process is confused";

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
    pub device: &'a Device,
    /// The device's limits on the size of a buffer. None if memory gets no guard zones.
    limits: Option<[u64; 2]>,
    guards: FxHashMap<Object, Guard>,
    /// By step: the nanoseconds of its launches, the first time that it ran.
    pub times: FxHashMap<usize, u64>,
    child: Child,
    connection: Connection,
    scratch: Scratch,
}

impl<'a> Runner<'a> {
    /// `printed` gets what kernels print.
    pub fn start(
        script: &'a Script,
        device: &'a Device,
        printed: Stdio,
        is_guarded: bool,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        let position = scratch.path().join("position");
        std::fs::write(&position, [0; 8])?;
        let mut command = Worker::command(Role::Interpreter);
        device.isolate(command.stdout(printed));
        let Worker { process: child, connection } = Worker::start(command)?;
        let mut runner = Self {
            script,
            device,
            limits: None,
            guards: FxHashMap::default(),
            times: FxHashMap::default(),
            child,
            connection,
            scratch,
        };
        let is_same = script.device.name.as_deref().map(str::trim) == Some(&device.name.device);
        match runner.ask(&Request::Open(device.name.clone(), is_same, position.into())) {
            Ok(Reply::Ready(limits)) => runner.limits = is_guarded.then_some(limits),
            Ok(_) => bail!(CONFUSED),
            Err(error) => bail!("on {}, {error}", device.name.device),
        }
        Ok(runner)
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        self.send(request)?;
        self.reply()
    }

    fn reply(&mut self) -> Result<Reply> {
        let _ = self.connection.flush();
        let (has_crashed, cause) = match self.connection.receive() {
            Some(Reply::Failed(cause)) => (false, cause),
            Some(reply) => return Ok(reply),
            None => {
                let status = self.child.wait()?;
                (true, format!("the process ended with {}", worker::ending(status)))
            }
        };
        let position = std::fs::read(self.scratch.path().join("position"))?;
        let step = model::number(&position).unwrap_or(0) as usize;
        Err(Stopped { device: self.device.name.device.clone(), step, has_crashed, cause }.into())
    }

    fn send(&mut self, request: &Request) -> Result<()> {
        match self.connection.post(request) {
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
        let guard = made.and_then(|(name, _)| self.enlarge(name, &mut call));
        self.send(&Request::Call(call))?;
        let Some((name, memory)) = made else { return Ok(()) };
        if memory.placement.is_some() {
            self.send(&Request::Allocated(name, memory.recorded, memory.size))?;
        }
        self.guards.extend(guard.map(|guard| (name, guard)));
        self.fill_guard(name, store)
    }

    /// Has a creation make room for a guard zone. A zone before the memory would need a sub-buffer,
    /// which is not what the application gave the driver.
    fn enlarge(&self, name: Object, create: &mut Invocation) -> Option<Guard> {
        let size = self.script.memories[&name].size;
        let guard = Guard { before: 0, size, after: guard::ZONE, serial: self.guards.len() as u16 };
        let position = create
            .guarded_size()
            .filter(|_| self.limits.as_ref().is_some_and(|it| guard.fits(it)))?;
        create.operands[position] = Operand::Word(guard.total());
        for operand in &mut create.operands {
            if let Operand::Sent(Data::Own(bytes)) = operand {
                *operand =
                    Operand::Sent(Data::own([&bytes[..], &[0; guard::ZONE as usize]].concat()));
            }
        }
        Some(guard)
    }

    /// A read or a write of a guard zone.
    fn zone_transfer(&self, name: Object, offset: u64, host: Operand) -> Invocation {
        self.script.memories[&name].transfer(name, [[offset, 0, 0], [guard::ZONE, 1, 1]], host)
    }

    fn fill_guard(&mut self, name: Object, store: &mut Store) -> Result<()> {
        for (offset, bytes) in self.guards.get(&name).map(Guard::zones).into_iter().flatten() {
            self.call(&self.zone_transfer(name, offset, Operand::Sent(Data::own(bytes))), store)?;
        }
        Ok(())
    }

    /// The guard zones of what a step may write: each one's memory, its offset and its bytes.
    fn zones(&self, step: &Checked) -> Vec<(Object, u64, Vec<u8>)> {
        let roots = self.script.written_by(step).into_iter();
        let guards = roots.filter_map(|root| Some((root, self.guards.get(&root)?)));
        guards.flat_map(|(root, it)| it.zones().map(move |(at, bytes)| (root, at, bytes))).collect()
    }

    fn recipe(&self, step: usize, program: &Program) -> Result<Recipe> {
        let directory = self.scratch.path().join(step.to_string());
        Recipe::of_program(program, "".as_ref(), &directory, Purpose::Run)
    }

    /// Has a step done, and does not wait for it.
    pub fn begin(&mut self, step: usize, store: &mut Store) -> Result<()> {
        self.send(&Request::Step(step as u64))?;
        if let Op::Build(program) = &self.script.steps[step].op {
            self.send(&Request::Build(program.object, self.recipe(step, program)?))?;
        }
        self.script.steps[step].calls().iter().try_for_each(|call| self.call(call, store))
    }

    /// Returns why the device refuses to build a program, if it does.
    pub fn try_build(&mut self, step: usize, program: &Program) -> Result<Option<String>> {
        self.send(&Request::Step(step as u64))?;
        match self.ask(&Request::TryBuild(self.recipe(step, program)?))? {
            Reply::Tried(refusal) => Ok(refusal),
            _ => bail!(CONFUSED),
        }
    }

    /// Whether a step may change a pipe or a program's variables, which cannot be restored.
    pub fn has_hidden_state(&mut self, step: &Checked) -> Result<bool> {
        let operands = step.calls.iter().flat_map(|call| &call.operands);
        let arguments = step.launch.iter().flat_map(|launch| launch.arguments.iter());
        let mut objects =
            operands.filter_map(Operand::object).chain(arguments.filter_map(|it| it.object()));
        let programs = self.script.programs_of(step).map(|it| it.object).collect();
        match self.ask(&Request::HasVariables(programs))? {
            Reply::HasVariables(has_any) => Ok(has_any || objects.any(|it| it.kind == Type::Pipe)),
            _ => bail!(CONFUSED),
        }
    }

    /// Runs a step to its end, and returns its outputs.
    pub fn run(&mut self, position: usize, step: &Checked, store: &mut Store) -> Result<Vec<Data>> {
        self.begin(position, store)?;
        self.ask_for_outputs(step)?;
        Ok(self.outputs(step, store)?.0)
    }

    /// The same in a new process, after all earlier steps.
    pub fn run_from_the_start(
        &self,
        position: usize,
        step: &Checked,
        store: &mut Store,
    ) -> Result<Vec<Data>> {
        let mut other = Self::start(self.script, self.device, Stdio::null(), true)?;
        (0..position).try_for_each(|earlier| other.begin(earlier, store))?;
        other.run(position, step, store)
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
        let mut expected: Vec<_> = expected.collect();
        for (root, offset, bytes) in self.zones(step) {
            self.send(&Request::Call(self.zone_transfer(
                root,
                offset,
                Operand::Room(guard::ZONE),
            )))?;
            expected.push(Some(Data::own(bytes)));
        }
        self.send(&Request::Report(expected))?;
        self.connection.flush().or_else(|_| self.reply().map(drop))
    }

    fn report(&mut self) -> Result<Vec<Option<Data>>> {
        let Reply::Report(outputs, times) = self.reply()? else { bail!(CONFUSED) };
        for run in times.chunk_by(|one, next| one.0 == next.0) {
            self.times.entry(run[0].0 as usize).or_insert(run.iter().map(|it| it.1).sum());
        }
        Ok(outputs.into_iter().map(|bytes| Some(Data::own(bytes?.into_vec()))).collect())
    }

    /// Each is the recorded one if it has the same bytes. They come with the writes beyond them.
    pub fn outputs(
        &mut self,
        step: &Checked,
        store: &mut Store,
    ) -> Result<(Vec<Data>, Vec<Overrun>)> {
        let (all, zones, mut overruns) = (self.report()?, self.zones(step), Vec::new());
        ensure!(all.len() == step.outputs.len() + zones.len(), "the trace is damaged");
        for ((root, offset, expected), found) in zones.into_iter().zip(&all[step.outputs.len()..]) {
            let (Some(Data::Own(found)), guard) = (found, self.guards[&root]) else { continue };
            let output = step.outputs.iter().find(|it| it.memory == root);
            let memory = output.map_or(root.to_string(), |it| it.name(step.launch.as_ref()));
            let byte = guard.changed(offset, [&expected, found]);
            overruns.extend(byte.map(|byte| Overrun { memory, byte, size: guard.size }));
            self.fill_guard(root, store)?;
        }
        let outputs = all.into_iter().zip(&step.outputs);
        Ok((outputs.map(|(own, it)| own.unwrap_or_else(|| it.data.clone())).collect(), overruns))
    }

    pub fn write(&mut self, name: Object, data: &Data, store: &mut Store) -> Result<()> {
        let memory = &self.script.memories[&name];
        self.call(&memory.transfer(name, memory.whole(), Operand::Sent(data.clone())), store)
    }

    /// Waits for all that has begun.
    pub fn finish(&mut self) -> Result<()> {
        self.send(&Request::Report(Vec::new()))?;
        self.report()?;
        self.connection.socket().shutdown(std::net::Shutdown::Write)?;
        Ok(self.child.wait().map(drop)?)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
