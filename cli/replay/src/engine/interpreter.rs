//! The worker process that makes a script's calls on one device. It knows only what it is sent.

use super::context::Context;
use super::protocol::{Capabilities, Open, Reply, Request, Subject};
use crate::script::{Data, Invocation, Operand, Relocation};
use anyhow::{Context as _, Result, bail, ensure};
use collector::api::constants::*;
use collector::api::handles::{Handle, cl_event};
use collector::api::{Action, Query, Role, Type};
use machine::worker::{self, Connection};
use model::Object;
use rustc_hash::{FxHashMap, FxHashSet};
use std::os::fd::AsRawFd;

/// The queue is drained once its commands hold so many bytes of host memory, or so many events.
const MAX_LENT: usize = 256 << 20;
const MAX_EVENTS: usize = 4096;

struct Interpreter {
    context: Context,
    step: u64,
    /// The handle or the address of each object that is alive.
    handles: FxHashMap<Object, usize>,
    /// The writes that give a launch its inputs.
    restore: Vec<Invocation>,
    /// The programs that have variables.
    stateful: FxHashSet<Object>,
    /// From the recorded addresses to this process's, and back.
    relocations: [Relocation; 2],
    /// The host memory that commands read and write, in the order of their calls. Only a wait frees it.
    lent: Vec<Vec<u8>>,
    lent_bytes: usize,
    /// Each launch's step, with its event until it has ended, and then with its nanoseconds.
    events: Vec<(u64, cl_event)>,
    times: Vec<(u64, u64)>,
}

/// Flushes what kernels have printed, and discards all further output.
fn silence() -> Result<()> {
    let nowhere = std::fs::File::create("/dev/null")?;
    // SAFETY: all three descriptors are open, and a null stream stands for all streams.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::dup2(nowhere.as_raw_fd(), libc::STDOUT_FILENO);
        libc::dup2(nowhere.as_raw_fd(), libc::STDERR_FILENO);
    }
    Ok(())
}

impl Interpreter {
    fn word(&self, object: Object) -> Result<usize> {
        self.handles.get(&object).copied().with_context(|| format!("{object} does not exist"))
    }

    fn handle<H: Handle>(&self, object: Object) -> Result<H> {
        let kind = if object.kind.is_memory() { Type::Mem } else { object.kind };
        ensure!(kind == H::TYPE, "{object} is of another kind");
        // SAFETY: the driver has returned it for an object of this kind, and a release removes it.
        self.word(object).map(|word| unsafe { H::wrap(word) })
    }

    fn query(&self, subject: Subject) -> Result<Query> {
        let device = self.context.device;
        Ok(match subject {
            Subject::Device => Query::Device(device),
            Subject::Program(program) => Query::Program(self.handle(program)?),
            Subject::Build(program) => Query::Build(self.handle(program)?, device),
            Subject::WorkGroup(kernel) => Query::WorkGroup(self.handle(kernel)?, device),
        })
    }

    fn lend(&mut self, mut bytes: Vec<u8>) -> usize {
        let address = bytes.as_mut_ptr().expose_provenance();
        self.lent_bytes += bytes.len();
        self.lent.push(bytes);
        address
    }

    fn call(&mut self, call: Invocation) -> Result<()> {
        let lacks_usm = call.entry().origin.extension.is_some() && !self.context.has_usm();
        let call = lacks_usm.then(|| call.with_svm()).flatten().unwrap_or(call);
        let may_point =
            matches!(call.entry().action, Action::SetArgument | Action::SetExecutionInfo)
                || call.operand(Role::Pattern).is_some();
        let (may_fail, released) =
            (call.may_fail(), call.operand(Role::Releases).and_then(Operand::object));
        let (mut event, mut words, mut blocks) = (cl_event::default(), Vec::new(), Vec::new());
        let mut block = |mut bytes: Vec<u8>| {
            let address = bytes.as_mut_ptr().expose_provenance();
            blocks.push(bytes);
            address
        };
        for operand in call.operands {
            words.push(match operand {
                Operand::Word(word) => word as usize,
                Operand::Context => self.context.context.raw(),
                Operand::Queue => self.context.queue.raw(),
                Operand::Device => self.context.device.raw(),
                Operand::Object(object) => self.word(object)?,
                Operand::Handle(object) => block(self.word(object)?.to_le_bytes().into()),
                Operand::Pointer(object, offset) => {
                    self.word(object)?.wrapping_add(offset as usize)
                }
                Operand::Block(mut bytes) => {
                    may_point.then(|| self.relocations[0].apply(&mut bytes));
                    block(bytes)
                }
                Operand::Description(members, parent) => {
                    let parent = parent.map_or(Ok(0), |it| self.word(it))? as u64;
                    block(members.iter().chain([&parent]).flat_map(|it| it.to_le_bytes()).collect())
                }
                Operand::Sent(Data::Own(bytes)) => {
                    let mut bytes = std::sync::Arc::unwrap_or_clone(bytes).into_vec();
                    self.relocations[0].apply(&mut bytes);
                    self.lend(bytes)
                }
                Operand::Sent(Data::Recorded(_)) => bail!("its bytes were not sent"),
                Operand::Room(size) => {
                    let mut room = Vec::new();
                    room.try_reserve_exact(size as usize)?;
                    room.resize(size as usize, 0);
                    self.lend(room)
                }
                Operand::Event => (&raw mut event).expose_provenance(),
                Operand::ErrorCode => continue,
            });
        }
        // SAFETY: the readers of a script see to it that each pointer of an invocation leads to as much
        // as its function uses. Blocks outlive the call, and lent memory stays until the queue has drained.
        match unsafe { self.context.call(call.function, &words) } {
            Ok(result) => self.handles.extend(call.result.zip(Some(result))),
            Err(_) if may_fail => {}
            Err(error) => return Err(error),
        }
        released.map(|gone| self.handles.remove(&gone));
        self.events.extend((event != cl_event::default()).then_some((self.step, event)));
        Ok(())
    }

    /// Waits for all commands, and returns what was lent to them.
    fn drain(&mut self) -> Result<Vec<Vec<u8>>> {
        self.call(Invocation::finish())?;
        for (step, event) in self.events.drain(..) {
            // SAFETY: the launch gave us this reference, and the event has just left the list.
            self.times.extend(unsafe { self.context.take_time(event) }?.map(|time| (step, time)));
        }
        self.lent_bytes = 0;
        Ok(std::mem::take(&mut self.lent))
    }

    fn report(&mut self, expected: Vec<Option<Data>>) -> Result<Reply> {
        let mut rooms = self.drain()?;
        let rooms = rooms.split_off(rooms.len().saturating_sub(expected.len()));
        let reads = rooms.into_iter().zip(expected).map(|(mut bytes, expected)| {
            self.relocations[1].apply(&mut bytes);
            (!expected.is_some_and(|it| it.matches(&bytes))).then(|| bytes.into())
        });
        Ok(Reply::Report { reads: reads.collect(), times: std::mem::take(&mut self.times) })
    }

    fn take(&mut self, request: Request) -> Result<Option<Reply>> {
        match request {
            Request::Step(step) => {
                if self.lent_bytes > MAX_LENT || self.events.len() > MAX_EVENTS {
                    self.drain()?;
                }
                self.step = step;
            }
            Request::Call(call) => self.call(call)?,
            Request::SetRestore(calls) => self.restore = calls,
            Request::Restore(positions) => {
                for position in positions {
                    self.call(self.restore.get(position).context("it has no inputs")?.clone())?;
                }
            }
            Request::Wait => drop(self.drain()?),
            Request::Build(program, recipe) => {
                let built = self.context.build(&recipe)?;
                self.handles.insert(program, built.raw());
                let has_variables = recipe.may_have_variables && self.context.has_variables(built);
                self.stateful.extend(has_variables.then_some(program));
            }
            Request::Allocated { name, within: (outer, offset), recorded, size } => {
                let address = self.word(outer)? as u64 + offset;
                self.handles.insert(name, address as usize);
                self.relocations[0].add(recorded, address, size);
                self.relocations[1].add(address, recorded, size);
            }
            Request::CheckPixelSize(image, size) => {
                let image = Query::Image(self.handle(image)?);
                let own: usize = self.context.cl.info(image, CL_IMAGE_ELEMENT_SIZE)?;
                ensure!(own as u64 == size, "its pixels have another size on this device");
            }
            Request::Silence => silence()?,
            Request::TryBuild(program, recipe) => {
                let built = self.context.build(&recipe);
                self.handles.extend(program.zip(built.as_ref().ok().map(|it| it.raw())));
                return Ok(Some(Reply::Refusal(built.err().map(|error| format!("{error:#}")))));
            }
            Request::TryCalls(calls) => {
                let refusal = calls.into_iter().try_for_each(|call| self.call(call)).err();
                return Ok(Some(Reply::Refusal(refusal.map(|error| format!("{error:#}")))));
            }
            Request::Info(subject, question) => {
                let answer = self.context.cl.info_bytes(self.query(subject)?, question);
                return Ok(Some(Reply::Answer(answer.ok().map(Into::into))));
            }
            Request::Binary(program) => {
                let binary = self.context.binary(self.handle(program)?);
                return Ok(Some(Reply::Answer(binary.ok().map(Into::into))));
            }
            Request::HasVariables(programs) => {
                let has_any = programs.iter().any(|it| self.stateful.contains(it));
                return Ok(Some(Reply::HasVariables(has_any)));
            }
            Request::ParameterTypes(kernel, count) => {
                let (cl, kernel) = (&self.context.cl, self.handle(kernel)?);
                let ask =
                    |index| cl.info_text(Query::KernelArg(kernel, index), CL_KERNEL_ARG_TYPE_NAME);
                return Ok(Some(Reply::ParameterTypes((0..count).map(ask).collect())));
            }
            Request::Report(expected) => return self.report(expected).map(Some),
        }
        Ok(None)
    }
}

/// `function` is that of the latest request, if that was a call.
fn work(parent: &mut Connection, function: &mut Option<usize>) -> Result<()> {
    let open: Open = parent.receive().context("it was given no device")?;
    let file = std::fs::File::options().read(true).write(true).open(open.position)?;
    // SAFETY: only this process writes the file, and nobody shortens it.
    let mut position = unsafe { memmap2::MmapMut::map_mut(&file) }?;
    let context = Context::open(open.device.as_ref(), open.is_recorded_device)?;
    let capabilities =
        Capabilities { size_limits: context.size_limits(), has_svm: context.has_svm() };
    parent.send(&Reply::Ready(capabilities))?;
    // It is never dropped: commands may still be running, in the driver and on the lent memory.
    let interpreter = Box::leak(Box::new(Interpreter {
        context,
        step: 0,
        handles: FxHashMap::default(),
        restore: Vec::new(),
        stateful: FxHashSet::default(),
        relocations: Default::default(),
        lent: Vec::new(),
        lent_bytes: 0,
        events: Vec::new(),
        times: Vec::new(),
    }));
    while let Some(request) = parent.receive() {
        *function = if let Request::Call(call) = &request { Some(call.function) } else { None };
        let reply = interpreter.take(request)?;
        position.copy_from_slice(&interpreter.step.to_le_bytes());
        reply.map(|reply| parent.send(&reply)).transpose()?;
    }
    Ok(())
}

/// The worker's main function.
pub fn serve(mut parent: Connection) -> ! {
    let mut function = None;
    if let Err(error) = work(&mut parent, &mut function) {
        // cltrace may be blocked in sending a large request, and reads this reply only if that fails.
        let _ = parent.socket().shutdown(std::net::Shutdown::Read);
        let _ = parent.send(&Reply::Failed { cause: format!("{error:#}"), function });
    }
    let _ = silence();
    worker::exit()
}
