//! Builds and runs versions of one captured launch's kernel, on one device and in one interpreter.
//!
//! If the interpreter crashes or times out, that request fails with [`Stopped`]. The next one starts a new
//! interpreter, in which kernels are built again and buffers are created again, with zeros.

mod buffers;
mod device;
mod environment;
mod kernels;
mod probes;
mod runs;
mod trials;

pub use buffers::Buffer;
pub use environment::Prepare;
pub use kernels::{KernelId, Refused};
pub use runs::{Restore, Run};

use crate::checks::Checker;
use crate::engine::{Runner, Stopped, Zones};
use crate::scratch::Scratch;
use crate::script::{Slice, Store};
use anyhow::{Result, anyhow};
use collector::api::Type;
use collector::format::capture::Side;
use machine::choice::Device;
use model::Object;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};
use terminal::units;

/// This bit in an object's number sets a session's own objects apart from the application's.
const OWN: u64 = 1 << 62;

/// A running interpreter, and what it has been sent.
struct Interpreter {
    runner: Runner,
    has_memory: bool,
    has_inputs: bool,
    /// The session's own kernels and buffers that exist in it.
    objects: FxHashSet<Object>,
}

pub struct LaunchSession {
    device: Device,
    zones: Zones,
    /// It checks every launch of the session.
    checker: Option<Arc<Checker>>,
    slice: Arc<Slice>,
    inputs: Arc<Vec<Vec<u8>>>,
    timeout: Option<Duration>,
    environment: environment::Environment,
    interpreter: Option<Interpreter>,
    kernels: FxHashMap<KernelId, Arc<kernels::Definition>>,
    original: Option<KernelId>,
    buffers: FxHashMap<Object, Buffer>,
    /// How many objects and directories have been named.
    count: u64,
    /// For the headers of recipes. It outlives the interpreters.
    scratch: Scratch,
}

impl LaunchSession {
    fn new(
        device: &Device,
        zones: Zones,
        slice: Arc<Slice>,
        inputs: Arc<Vec<Vec<u8>>>,
    ) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            zones,
            checker: None,
            slice,
            inputs,
            timeout: None,
            environment: environment::Environment::default(),
            interpreter: None,
            kernels: FxHashMap::default(),
            original: None,
            buffers: FxHashMap::default(),
            count: 0,
            scratch: Scratch::new()?,
        })
    }

    /// Memory is created only for the first run. What kernels print is discarded.
    pub fn open(slice: &Slice, store: &mut Store, device: &Device, zones: Zones) -> Result<Self> {
        Self::open_with(slice, store, device, zones, None)
    }

    /// With `prepare`, what kernels print goes where that sends it.
    pub fn open_with(
        slice: &Slice,
        store: &mut Store,
        device: &Device,
        zones: Zones,
        prepare: Option<Prepare>,
    ) -> Result<Self> {
        slice.check()?;
        let inputs = slice.contents(Side::Before, store)?;
        let mut session = Self::new(device, zones, Arc::new(slice.clone()), Arc::new(inputs))?;
        session.environment.prepare = prepare;
        if !session.runner()?.has_svm() {
            let with_buffers = slice.without_svm(&session.inputs);
            session.slice =
                Arc::new(with_buffers.map_err(|it| anyhow!("on {}, {it}", device.name.device))?);
        }
        Ok(session)
    }

    /// Another session for the same launch and inputs. Its interpreter starts with its first request,
    /// and ends with the thread that makes that.
    pub fn sibling(&self) -> Result<Self> {
        let session = Self::new(&self.device, self.zones, self.slice.clone(), self.inputs.clone())?;
        Ok(Self { timeout: self.timeout, ..session })
    }

    /// A sibling whose every run is checked. [`Checker::take_verdicts`] has a run's verdict once it has returned.
    pub fn checked_sibling(&self, checker: Arc<Checker>) -> Result<Self> {
        Ok(Self { checker: Some(checker), ..self.sibling()? })
    }

    /// Has every later run checked. Kernels are built again, in a new interpreter.
    pub fn check_with(&mut self, checker: Arc<Checker>) {
        (self.checker, self.interpreter) = (Some(checker), None);
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The launch. On a device without SVM its allocations have become buffers.
    pub fn slice(&self) -> &Slice {
        &self.slice
    }

    /// The bytes that each region has at the start of a run.
    pub fn inputs(&self) -> &[Vec<u8>] {
        &self.inputs
    }

    pub fn set_inputs(&mut self, inputs: impl Into<Arc<Vec<Vec<u8>>>>) {
        self.inputs = inputs.into();
        if let Some(interpreter) = &mut self.interpreter {
            interpreter.has_inputs = false;
        }
    }

    /// Limits the time of each later build and run.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout;
    }

    fn interpreter(&mut self) -> Result<&mut Interpreter> {
        let interpreter = match self.interpreter.take() {
            Some(running) => running,
            None => {
                let mut runner = self.start_runner()?;
                // Between launches it is at no step, so that no failure is attributed to one.
                runner.enter_step(self.slice.script.steps.len())?;
                let objects = FxHashSet::default();
                Interpreter { runner, has_memory: false, has_inputs: false, objects }
            }
        };
        Ok(self.interpreter.insert(interpreter))
    }

    /// Starts the interpreter if none is running.
    pub fn runner(&mut self) -> Result<&mut Runner> {
        Ok(&mut self.interpreter()?.runner)
    }

    /// Does some work with the interpreter, and drops that if it has stopped.
    fn with<T>(&mut self, work: impl FnOnce(&mut Interpreter, &Slice) -> Result<T>) -> Result<T> {
        let (slice, timeout) = (self.slice.clone(), self.timeout);
        let interpreter = self.interpreter()?;
        interpreter.runner.set_timeout(timeout)?;
        let began = Instant::now();
        let mut result = work(interpreter, &slice);
        if let Some(stopped) = result.as_mut().err().and_then(|it| it.downcast_mut::<Stopped>()) {
            if let Some(timeout) =
                timeout.filter(|&it| stopped.has_crashed && began.elapsed() >= it)
            {
                let timeout = units::duration(timeout.as_nanos() as u64);
                stopped.cause = format!("the process was stopped after {timeout}");
            }
            self.interpreter = None;
        }
        result
    }

    fn new_object(&mut self, kind: Type) -> Object {
        self.count += 1;
        Object { kind, number: OWN | self.count }
    }
}
