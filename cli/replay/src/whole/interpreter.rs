//! The process that makes a script's calls on one device. It knows nothing but what it is asked.

use super::protocol::{Reply, Request};
use crate::relocation::Relocation;
use crate::script::{Data, Invocation, Operand};
use crate::worker;
use anyhow::{Context as _, Result, bail};
use collector::api::{Action, Role};
use machine::opencl::{Context, Handle, Loader};
use machine::worker::Connection;
use model::Object;
use rustc_hash::{FxHashMap, FxHashSet};

/// The queue is drained once its commands have so many bytes of the host's, or so many events.
const MAX_LENT: usize = 256 << 20;
const MAX_EVENTS: usize = 4096;

struct Interpreter<'a> {
    context: Context<'a>,
    is_same_device: bool,
    step: u64,
    handles: FxHashMap<Object, usize>,
    /// The programs that have variables.
    stateful: FxHashSet<Object>,
    /// To this process's addresses, and back.
    relocations: [Relocation; 2],
    /// What commands read and write, in the order of their calls. Only a wait frees it.
    lent: Vec<Vec<u8>>,
    lent_bytes: usize,
    /// Each launch's step, and its event or its nanoseconds.
    events: Vec<(u64, Handle)>,
    times: Vec<(u64, u64)>,
}

impl Interpreter<'_> {
    fn handle(&self, object: Object) -> Result<usize> {
        self.handles.get(&object).copied().with_context(|| format!("{object} does not exist"))
    }

    fn lend(&mut self, mut bytes: Vec<u8>) -> usize {
        let address = bytes.as_mut_ptr().expose_provenance();
        self.lent_bytes += bytes.len();
        self.lent.push(bytes);
        address
    }

    fn call(&mut self, call: Invocation) -> Result<()> {
        let is_usm = call.entry().origin.extension.is_some();
        let call = call.with_svm().filter(|_| is_usm && !self.context.has_usm()).unwrap_or(call);
        let may_point =
            matches!(call.entry().action, Action::SetArgument | Action::SetExecutionInfo)
                || call.operand(Role::Pattern).is_some();
        let (mut event, mut words, mut blocks) = (Handle::NULL, Vec::new(), Vec::new());
        let mut block = |mut bytes: Vec<u8>| {
            let address = bytes.as_mut_ptr().expose_provenance();
            blocks.push(bytes);
            address
        };
        let [context, queue, device] = self.context.handles();
        for operand in &call.operands {
            words.push(match operand {
                Operand::Word(word) => *word as usize,
                Operand::Context => context,
                Operand::Queue => queue,
                Operand::Device => device,
                Operand::Object(object) => self.handle(*object)?,
                Operand::Handle(object) => block(self.handle(*object)?.to_le_bytes().into()),
                Operand::Pointer(object, offset) => {
                    self.handle(*object)?.wrapping_add(*offset as usize)
                }
                Operand::Block(bytes) => {
                    let mut bytes = bytes.clone();
                    may_point.then(|| self.relocations[0].apply(&mut bytes));
                    block(bytes)
                }
                Operand::Description(members, parent) => {
                    let parent = parent.map_or(Ok(0), |it| self.handle(it))? as u64;
                    block(members.iter().chain([&parent]).flat_map(|it| it.to_le_bytes()).collect())
                }
                Operand::Sent(Data::Own(bytes)) => {
                    let mut bytes = bytes.to_vec();
                    self.relocations[0].apply(&mut bytes);
                    self.lend(bytes)
                }
                Operand::Sent(Data::Recorded(_)) => bail!("its bytes were not sent"),
                Operand::Room(size) => {
                    let mut room = Vec::new();
                    room.try_reserve_exact(*size as usize)?;
                    room.resize(*size as usize, 0);
                    self.lend(room)
                }
                Operand::Event => (&raw mut event).expose_provenance(),
                Operand::ErrorCode => continue,
            });
        }
        // SAFETY: each pointer of an invocation leads to as much as its function uses, and what a
        // command uses stays until the queue has drained.
        match unsafe { self.context.call(call.function, &words) } {
            Ok(result) => self.handles.extend(call.result.zip(Some(result))),
            Err(_) if call.may_fail() => {}
            Err(error) => return Err(error),
        }
        call.operand(Role::Releases)
            .and_then(Operand::object)
            .map(|gone| self.handles.remove(&gone));
        self.events.extend((event != Handle::NULL).then_some((self.step, event)));
        Ok(())
    }

    /// Returns what was lent to the commands.
    fn drain(&mut self) -> Result<Vec<Vec<u8>>> {
        self.call(Invocation::finish())?;
        for (step, event) in self.events.drain(..) {
            self.times.extend(self.context.time_of(event)?.map(|time| (step, time)));
        }
        self.lent_bytes = 0;
        Ok(std::mem::take(&mut self.lent))
    }

    fn take(&mut self, request: Request) -> Result<Option<Reply>> {
        match request {
            Request::Open(..) => bail!("it has a device already"),
            Request::Step(step) => {
                if self.lent_bytes > MAX_LENT || self.events.len() > MAX_EVENTS {
                    self.drain()?;
                }
                self.step = step;
            }
            Request::Call(call) => self.call(call)?,
            Request::Wait => drop(self.drain()?),
            Request::Build(program, recipe) => {
                let built = worker::build(&self.context, &recipe, self.is_same_device)?;
                self.handles.insert(program, built.word() as usize);
                let has_variables = recipe.may_have_variables && self.context.has_variables(built);
                self.stateful.extend(has_variables.then_some(program));
            }
            Request::TryBuild(recipe) => {
                let refusal = worker::build(&self.context, &recipe, self.is_same_device).err();
                return Ok(Some(Reply::Tried(refusal.map(|error| format!("{error:#}")))));
            }
            Request::HasVariables(programs) => {
                let has_any = programs.iter().any(|it| self.stateful.contains(it));
                return Ok(Some(Reply::HasVariables(has_any)));
            }
            Request::Allocated(allocation, recorded, size) => {
                let address = self.handle(allocation)? as u64;
                self.relocations[0].add(recorded, address, size);
                self.relocations[1].add(address, recorded, size);
            }
            Request::Report(expected) => {
                let mut rooms = self.drain()?;
                let rooms = rooms.split_off(rooms.len().saturating_sub(expected.len()));
                let outputs = rooms.into_iter().zip(expected).map(|(mut bytes, expected)| {
                    self.relocations[1].apply(&mut bytes);
                    (!expected.is_some_and(|it| it.matches(&bytes))).then(|| bytes.into())
                });
                return Ok(Some(Reply::Report(outputs.collect(), std::mem::take(&mut self.times))));
            }
        }
        Ok(None)
    }
}

fn work(parent: &mut Connection) -> Result<()> {
    let Some(Request::Open(device, is_same_device, position)) = parent.receive() else {
        bail!("it was given no device")
    };
    let file = std::fs::File::options().read(true).write(true).open(position)?;
    // SAFETY: only this process writes the file, and nobody shortens it.
    let mut position = unsafe { memmap2::MmapMut::map_mut(&file) }?;
    let loader = Loader::open()?;
    let context = Context::new(&loader, loader.device(Some(&device))?)?;
    parent.send(&Reply::Ready(context.size_limits()))?;
    let mut interpreter = Interpreter {
        context,
        is_same_device,
        step: 0,
        handles: FxHashMap::default(),
        stateful: FxHashSet::default(),
        relocations: Default::default(),
        lent: Vec::new(),
        lent_bytes: 0,
        events: Vec::new(),
        times: Vec::new(),
    };
    while let Some(request) = parent.receive() {
        // The memory of commands that may still run must outlive a failure.
        let reply = interpreter
            .take(request)
            .inspect_err(|_| std::mem::forget(std::mem::take(&mut interpreter.lent)))?;
        position.copy_from_slice(&interpreter.step.to_le_bytes());
        reply.map(|reply| parent.send(&reply)).transpose()?;
    }
    Ok(())
}

/// The worker's end.
pub fn serve(mut parent: Connection) -> ! {
    if let Err(error) = work(&mut parent) {
        let _ = parent.send(&Reply::Failed(format!("{error:#}")));
    }
    let _ = worker::silence();
    machine::worker::exit()
}
