//! cltrace's end of an interpreter. It belongs to no script, so it can run several variants of one.

use super::guard::{Guards, Overrun, Zone, Zones};
use super::protocol::{Capabilities, Open, Reply, Request};
use crate::program::recipe::{Purpose, Recipe};
use crate::scratch::Scratch;
use crate::script::{Checked, Data, Invocation, Op, Operand, Script, Store};
use anyhow::{Result, anyhow, bail, ensure};
use collector::api::Type;
use collector::cl;
use machine::choice::Device;
use machine::worker::{Role, Worker};
use model::{Identity, Object, Program, names};
use rustc_hash::FxHashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub(super) const CONFUSED: &str = "the replay's process is confused";

/// The bytes of a read, or none if they were the expected ones.
type ReadBytes = Option<Vec<u8>>;

/// The error of an interpreter that did not get past a step. It takes no further requests.
#[derive(Debug)]
pub struct Stopped {
    pub device: String,
    pub step: usize,
    /// Its process ended. Otherwise a call or a build failed.
    pub has_crashed: bool,
    /// The function of the call that failed.
    pub function: Option<usize>,
    pub cause: String,
}

impl Stopped {
    /// Whether the driver refused a launch, so that its kernel never ran.
    pub fn is_refused_launch(&self) -> bool {
        self.function == Some(cl!(clEnqueueNDRangeKernel))
    }
}

impl std::fmt::Display for Stopped {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.cause)
    }
}

impl std::error::Error for Stopped {}

pub struct Runner {
    /// The name of its device.
    pub device: String,
    pub(super) capabilities: Capabilities,
    pub(super) guards: Guards,
    /// By step: the nanoseconds of its launches, the first time that it ran.
    pub times: FxHashMap<usize, u64>,
    /// What its programs are laid out for.
    pub(super) purpose: Purpose,
    worker: Worker,
    pub(super) scratch: Scratch,
}

impl Runner {
    /// Takes over an interpreter that has just been started. Without a device it opens the first.
    pub fn connect(worker: Worker, device: Option<&Device>, recorded: &Identity) -> Result<Self> {
        let name = device.map(|it| it.name.device.clone());
        let is_recorded_device =
            name.is_some() && recorded.name.as_deref().map(str::trim) == name.as_deref();
        let mut runner = Self {
            device: name.unwrap_or_default(),
            capabilities: Capabilities::default(),
            guards: Guards::new(Zones::None, [0; 2]),
            times: FxHashMap::default(),
            purpose: Purpose::Run,
            worker,
            scratch: Scratch::new()?,
        };
        let position = runner.scratch.path().join("position");
        std::fs::write(&position, [0; 8])?;
        let device = device.map(|it| it.name.clone());
        runner.send(&Open { device, is_recorded_device, position: position.into() })?;
        let Reply::Ready(capabilities) = runner.reply()? else { bail!(CONFUSED) };
        runner.capabilities = capabilities;
        Ok(runner)
    }

    fn start_on(mut command: Command, device: &Device, recorded: &Identity) -> Result<Self> {
        device.isolate(&mut command);
        Self::connect(Worker::start(command)?, Some(device), recorded)
            .map_err(|error| anyhow!("on {}, {error}", device.name.device))
    }

    /// Starts an interpreter whose command has the library check its launches.
    pub(crate) fn start_checked(
        command: Command,
        device: &Device,
        recorded: &Identity,
    ) -> Result<Self> {
        let mut runner = Self::start_on(command, device, recorded)?;
        runner.purpose = Purpose::Check;
        Ok(runner)
    }

    /// Starts an interpreter on a device. `printed` gets what kernels print.
    pub fn start(
        device: &Device,
        recorded: &Identity,
        printed: Stdio,
        zones: Zones,
    ) -> Result<Self> {
        let mut command = Worker::command(Role::Interpreter);
        command.stdout(printed);
        Self::start_with(command, device, recorded, zones)
    }

    /// Like [`Self::start`], from an interpreter's command with any streams and environment.
    pub fn start_with(
        command: Command,
        device: &Device,
        recorded: &Identity,
        zones: Zones,
    ) -> Result<Self> {
        let mut runner = Self::start_on(command, device, recorded)?;
        runner.guards = Guards::new(zones, runner.capabilities.size_limits);
        Ok(runner)
    }

    pub fn process(&self) -> &Child {
        &self.worker.process
    }

    pub(crate) fn socket(&self) -> Result<std::os::unix::net::UnixStream> {
        Ok(self.worker.connection.socket().try_clone()?)
    }

    pub fn kill(&mut self) {
        let _ = self.worker.process.kill();
        let _ = self.worker.process.wait();
    }

    /// From now on the interpreter is killed if a reply takes longer than this.
    pub fn set_timeout(&mut self, timeout: impl Into<Option<Duration>>) -> Result<()> {
        Ok(self.worker.connection.socket().set_read_timeout(timeout.into())?)
    }

    pub(super) fn send(&mut self, request: &impl serde::Serialize) -> Result<()> {
        // The socket fails when the interpreter has ended, and its last reply says why.
        let sent = self.worker.connection.post(request);
        sent.map_err(|error| self.reply().err().unwrap_or(error.into()))
    }

    fn flush(&mut self) -> Result<()> {
        self.worker.connection.flush().or_else(|_| self.reply().map(drop))
    }

    fn reply(&mut self) -> Result<Reply> {
        let Worker { process, connection } = &mut self.worker;
        let _ = connection.flush();
        let (has_crashed, function, cause) = match connection.receive() {
            Some(Reply::Failed { cause, function }) => (false, function, cause),
            Some(reply) => return Ok(reply),
            None => {
                if connection.socket().read_timeout()?.is_some() {
                    process.kill()?;
                }
                let status = process.wait()?;
                let ending = status.signal().map_or(status.to_string(), names::signal);
                (true, None, format!("the process ended with {ending}"))
            }
        };
        let position = std::fs::read(self.scratch.path().join("position"))?;
        let step = model::number(&position).unwrap_or(0) as usize;
        Err(Stopped { device: self.device.clone(), step, has_crashed, function, cause }.into())
    }

    pub(super) fn ask(&mut self, request: &Request) -> Result<Reply> {
        self.send(request)?;
        self.reply()
    }

    fn call(&mut self, script: &Script, call: &Invocation, store: &mut Store) -> Result<()> {
        let mut call = call.clone();
        for operand in &mut call.operands {
            if let Operand::Sent(data @ Data::Recorded(_)) = operand {
                *data = Data::own(store.bytes(data)?);
            }
        }
        let Some((&name, memory)) = call.result.and_then(|it| script.memories.get_key_value(&it))
        else {
            return self.send(&Request::Call(call));
        };
        for call in self.guards.create(script, name, call) {
            self.send(&Request::Call(call))?;
        }
        let (within, recorded, size) = (self.guards.outer(name), memory.recorded, memory.size);
        match (memory.placement, memory.image) {
            (Some(_), _) => self.send(&Request::Allocated { name, within, recorded, size }),
            (_, Some(image)) => self.send(&Request::CheckPixelSize(name, image.pixel)),
            _ => Ok(()),
        }
    }

    fn recipe(&self, script: &Script, position: usize, program: &Program) -> Result<Recipe> {
        let directory = self.scratch.path().join(position.to_string());
        let edit = script.edits.get(&(program.object, program.builds)).cloned().unwrap_or_default();
        Ok(Recipe::new(program, &edit, "".as_ref(), &directory, self.purpose)?.0)
    }

    /// Sends a step, and does not wait for it.
    pub fn begin(&mut self, script: &Script, position: usize, store: &mut Store) -> Result<()> {
        self.send(&Request::Step(position as u64))?;
        let step = &script.steps[position];
        if let Op::Build(program) = &step.op {
            self.send(&Request::Build(program.object, self.recipe(script, position, program)?))?;
        }
        step.calls().iter().try_for_each(|call| self.call(script, call, store))
    }

    /// Returns why the device refuses to build a program, if it does.
    pub fn try_build(
        &mut self,
        script: &Script,
        position: usize,
        program: &Program,
    ) -> Result<Option<String>> {
        self.send(&Request::Step(position as u64))?;
        self.build(None, &self.recipe(script, position, program)?)
    }

    /// Whether a step may change a pipe or a program's variables, which cannot be restored.
    pub fn has_hidden_state(&mut self, script: &Script, step: &Checked) -> Result<bool> {
        let operands = step.calls.iter().flat_map(|call| &call.operands);
        let arguments = step.launch.iter().flat_map(|launch| launch.arguments.iter());
        let mut objects =
            operands.filter_map(Operand::object).chain(arguments.filter_map(|it| it.object()));
        let programs = script.programs_of(step).map(|it| it.object).collect();
        match self.ask(&Request::HasVariables(programs))? {
            Reply::HasVariables(has_any) => Ok(has_any || objects.any(|it| it.kind == Type::Pipe)),
            _ => bail!(CONFUSED),
        }
    }

    /// The call that replaces all the bytes of some memory.
    pub(super) fn write_call(
        &self,
        script: &Script,
        name: Object,
        bytes: Vec<u8>,
    ) -> Result<Invocation> {
        ensure!(bytes.len() as u64 == script.memories[&name].size, "the trace is damaged");
        Ok(self.guards.transfer(script, name, Operand::Sent(Data::own(bytes))))
    }

    pub fn write(&mut self, script: &Script, name: Object, bytes: Vec<u8>) -> Result<()> {
        self.send(&Request::Call(self.write_call(script, name, bytes)?))
    }

    /// Enqueues a read of all of some memory, for the next report.
    pub(super) fn read(&mut self, script: &Script, name: Object) -> Result<()> {
        let call = self.guards.transfer(script, name, Operand::Room(script.memories[&name].size));
        self.send(&Request::Call(call))
    }

    /// Enqueues reads of guard zones, and asks for a report of the `earlier` reads and of those.
    pub(super) fn ask_for_report(
        &mut self,
        script: &Script,
        mut earlier: Vec<Option<Data>>,
        zones: &[Zone],
    ) -> Result<()> {
        for zone in zones {
            let room = Operand::Room(zone.bytes.len() as u64);
            self.send(&Request::Call(zone.transfer(script, room)))?;
            earlier.push(Some(Data::own(zone.bytes.clone())));
        }
        self.send(&Request::Report(earlier))?;
        self.flush()
    }

    /// What each read gave, and the nanoseconds of the latest launch.
    pub(super) fn report(&mut self) -> Result<(Vec<ReadBytes>, Option<u64>)> {
        let Reply::Report { reads, times } = self.reply()? else { bail!(CONFUSED) };
        for run in times.chunk_by(|one, next| one.0 == next.0) {
            self.times.entry(run[0].0 as usize).or_insert(run.iter().map(|it| it.1).sum());
        }
        let reads = reads.into_iter().map(|bytes| Some(bytes?.into_vec())).collect();
        Ok((reads, times.last().map(|it| it.1)))
    }

    /// Mends the zones that a report shows to have changed. Returns each one's root and first such byte.
    pub(super) fn mend(
        &mut self,
        script: &Script,
        zones: &[Zone],
        found: &[ReadBytes],
    ) -> Result<Vec<(Object, i64)>> {
        let mut changes = Vec::new();
        for (zone, found) in zones.iter().zip(found) {
            if let Some(byte) = found.as_ref().and_then(|it| zone.first_change(it)) {
                changes.push((zone.root, byte));
                self.send(&Request::Call(zone.fill(script)))?;
            }
        }
        Ok(changes)
    }

    /// Asks for the outputs of the step that has just begun. [`Self::outputs`] waits for them, so that
    /// two devices can work at once.
    pub fn ask_for_outputs(&mut self, script: &Script, step: &Checked) -> Result<()> {
        if !step.outputs.iter().any(|output| output.is_received) {
            self.send(&Request::Wait)?;
        }
        for output in step.outputs.iter().filter(|output| !output.is_received) {
            self.read(script, output.memory)?;
        }
        let expected = step.outputs.iter().map(|it| Some(it.data.clone()).filter(Data::is_stored));
        let zones = self.guards.zones(&script.written_by(step));
        self.ask_for_report(script, expected.collect(), &zones)
    }

    /// A step's outputs, and its writes beyond them. An output with the recorded bytes is the recorded
    /// [`Data`] itself.
    pub fn outputs(
        &mut self,
        script: &Script,
        step: &Checked,
    ) -> Result<(Vec<Data>, Vec<Overrun>)> {
        let (all, zones) = (self.report()?.0, self.guards.zones(&script.written_by(step)));
        ensure!(all.len() == step.outputs.len() + zones.len(), "the trace is damaged");
        let changes = self.mend(script, &zones, &all[step.outputs.len()..])?;
        let overruns = changes.into_iter().map(|(root, byte)| {
            let output = step.outputs.iter().find(|it| it.memory == root);
            let memory = output.map_or(root.to_string(), |it| it.name(step.launch.as_ref()));
            Overrun { memory, byte, size: script.memories[&root].size }
        });
        let outputs = all.into_iter().zip(&step.outputs);
        let outputs = outputs.map(|(own, it)| own.map_or_else(|| it.data.clone(), Data::own));
        Ok((outputs.collect(), overruns.collect()))
    }

    /// Runs a step to its end, and returns its outputs.
    pub fn run(
        &mut self,
        script: &Script,
        position: usize,
        store: &mut Store,
    ) -> Result<Vec<Data>> {
        self.begin(script, position, store)?;
        let Some(step) = script.steps[position].checked() else { return Ok(Vec::new()) };
        self.ask_for_outputs(script, step)?;
        Ok(self.outputs(script, step)?.0)
    }

    /// Tells the interpreter to end after all that it has been sent. [`Self::wait_for_end`] follows.
    pub fn close(&mut self) -> Result<()> {
        self.send(&Request::Report(Vec::new()))?;
        self.flush()?;
        Ok(self.worker.connection.socket().shutdown(std::net::Shutdown::Write)?)
    }

    pub fn wait_for_end(&mut self) -> Result<()> {
        self.report()?;
        Ok(self.worker.process.wait().map(drop)?)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.kill();
    }
}
