//! Joins each recorded call with what was captured of it.

mod mappings;

use super::creation::{self, creates_memory};
use super::translate::{DAMAGED, Translator};
use crate::numbers::casts;
use crate::numbers::element::Element;
use crate::read::device_builds::DeviceBuilds;
use crate::script::{Checked, Data, Hints, Invocation, Launch, Op, Operand, Output, Script};
use anyhow::{Context, Result, bail, ensure};
use collector::api::{Action, CommandKind, Role, Type};
use collector::cl;
use collector::format::capture;
use collector::format::contents::Fact;
use kernel::access::Access;
use model::{Call, Object, ProcessState};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A kernel that has a build of its own on some device gets a number that is higher by a multiple of this.
const KERNELS_PER_DEVICE: u64 = 1_000_000_000;

/// A part of what a call comes to, before it has its place in the order.
pub enum Item {
    Op(Op),
    Launch(Launch, Vec<Output>),
    /// The commands of a command buffer.
    Batch(Vec<Item>, Vec<Output>),
    /// The host waits for all commands.
    Finish,
    Gap(String),
}

/// A command of a command buffer.
#[derive(Clone)]
enum Recorded {
    Call(Invocation),
    Launch(Launch),
}

/// An origin and a region, in bytes or in pixels.
type Part = [[u64; 3]; 2];

/// The state that earlier calls have left.
#[derive(Default)]
pub struct ReaderState {
    handles: FxHashMap<u64, Object>,
    allocations: BTreeMap<u64, Object>,
    allocated: u64,
    /// The mappings for writing, by their memory and their address.
    mappings: FxHashMap<(Object, u64), Vec<Part>>,
    /// A command buffer's commands, or why they are unknown.
    batches: FxHashMap<Object, Result<Vec<Recorded>, String>>,
    hints: FxHashMap<Object, Hints>,
    ordinals: FxHashMap<Arc<str>, u64>,
    /// The type with which each memory was last written, or else read.
    elements: FxHashMap<Object, Element>,
    pub device_builds: DeviceBuilds,
}

/// One call, with what was captured of it.
pub struct CallReader<'a> {
    pub call: &'a Call<'a>,
    pub state: &'a ProcessState,
    pub facts: &'a [Fact],
    pub script: &'a mut Script,
    pub earlier: &'a mut ReaderState,
}

impl CallReader<'_> {
    fn translator(&self) -> Translator<'_> {
        let sent = self.facts.iter().find_map(|fact| match fact {
            Fact::Sent(content) => Some(Data::of(content)),
            _ => None,
        });
        let Self { call, state, .. } = *self;
        let allocations = &self.earlier.allocations;
        Translator { call, state, script: self.script, allocations, sent }
    }

    fn named(&self, memory: capture::Memory) -> Result<Object> {
        let found = match memory {
            capture::Memory::Object(handle) => self.earlier.handles.get(&handle),
            capture::Memory::Allocation(address) => self.earlier.allocations.get(&address),
        };
        Ok(self.translator().memory(found.copied())?.0)
    }

    /// A write of `data`, into this part of an image or from this origin of other memory on.
    fn write(&self, name: Object, [origin, region]: Part, data: Data) -> Result<Invocation> {
        let memory = &self.script.memories[&name];
        let (region, size) = match memory.image {
            Some(image) => (region, region.into_iter().try_fold(image.pixel, u64::checked_mul)),
            None => {
                let fits = origin[0].checked_add(data.size()).is_some_and(|end| end <= memory.size);
                ([data.size(), 1, 1], fits.then_some(data.size()))
            }
        };
        ensure!(size == Some(data.size()), DAMAGED);
        Ok(memory.transfer(name, [origin, region], Operand::Sent(data)))
    }

    fn outputs(&mut self, launches: &[&Launch]) -> Result<Vec<Output>> {
        let mut arguments = FxHashMap::default();
        for launch in launches {
            for (index, binding) in launch.arguments.iter().enumerate().rev() {
                let Some(object) = binding.object() else { continue };
                arguments.insert(object, index);
                let only_reads =
                    matches!(launch.kernel.access(index), Access::Reads | Access::Unused);
                match launch.kernel.parameters().get(index).and_then(casts::element) {
                    _ if only_reads && self.earlier.elements.contains_key(&object) => None,
                    Some(element) => self.earlier.elements.insert(object, element),
                    None => self.earlier.elements.remove(&object),
                };
            }
        }
        let outputs = self.facts.iter().filter_map(|fact| match fact {
            Fact::Output(memory, content) => Some((*memory, content)),
            _ => None,
        });
        let outputs = outputs.map(|(memory, content)| {
            let memory = self.named(memory)?;
            ensure!(content.size == self.script.memories[&memory].size, DAMAGED);
            let argument = arguments.get(&memory).copied();
            Ok(Output { argument, ..self.output(memory, Data::of(content)) })
        });
        outputs.collect()
    }

    fn output(&self, memory: Object, data: Data) -> Output {
        let of_image = self.script.memories[&memory].image.map(|it| it.element());
        let element = of_image.or(self.earlier.elements.get(&memory).copied());
        Output { memory, is_received: false, data, element, argument: None, needs_poison: false }
    }

    fn create_memory(&mut self, items: &mut Vec<Item>) -> Result<()> {
        let (name, (memory, create)) = match self.call.signature.action {
            Action::Allocate(placement) => {
                self.earlier.allocated += 1;
                let name = Object { kind: Type::Allocation, number: self.earlier.allocated };
                let made = self.translator().allocation(name, placement)?;
                self.earlier.allocations.insert(made.0.recorded, name);
                (name, made)
            }
            _ => {
                let name = self.call.created().context(DAMAGED)?;
                let made = self.translator().object(name)?;
                self.earlier.handles.insert(made.0.recorded, name);
                (name, made)
            }
        };
        let host = create.operand(Role::HostMemory).cloned().unwrap_or(Operand::NULL);
        let is_blank =
            matches!(host, Operand::Word(_)) && memory.parent.is_none() && name.kind != Type::Pipe;
        items.extend(matches!(host, Operand::Pointer(..)).then_some(Item::Finish));
        items.push(Item::Op(Op::Call(create)));
        items.extend(is_blank.then(|| Item::Op(Op::Clear(memory.clear(name)))));
        self.script.memories.insert(name, memory);
        Ok(())
    }

    fn transfer(&mut self) -> Result<Option<Op>> {
        let Some(mut call) = self.translator().transfer()? else { return Ok(None) };
        if self.call.signature.has(Type::Color) {
            let (calls, outputs) = (vec![call], self.outputs(&[])?);
            let checked = Checked { calls, outputs, ..Checked::default() };
            return Ok(Some(Op::Checked(Box::new(checked))));
        }
        let received = self.facts.iter().find_map(|fact| match fact {
            Fact::Received(content) => Some(Data::of(content)),
            _ => None,
        });
        let source = call.operand(Role::Reads).and_then(Operand::object);
        if let Some(target) = call.operand(Role::Writes).and_then(Operand::object)
            && let Some(&element) = source.and_then(|it| self.earlier.elements.get(&it))
        {
            self.earlier.elements.insert(target, element);
        }
        let (Some(data), Some(source), Some(&Operand::Room(size)), Some(blocking)) =
            (received, source, call.operand(Role::Writes), call.entry().with_role(Role::Blocking))
        else {
            return Ok(Some(Op::Call(call)));
        };
        ensure!(size == data.size(), DAMAGED);
        call.operands[blocking] = Operand::Word(1);
        let outputs = vec![Output { is_received: true, ..self.output(source, data) }];
        let checked = Checked { calls: vec![call], outputs, ..Checked::default() };
        Ok(Some(Op::Checked(Box::new(checked))))
    }

    fn record(&self) -> Result<Option<Recorded>> {
        let (signature, translator) = (self.call.signature, self.translator());
        Ok(match signature.operands().next() {
            Some(_) => translator.transfer()?.map(Recorded::Call),
            None if signature.has(Type::Kernel) => {
                Some(Recorded::Launch(translator.launch(&self.earlier.hints)?))
            }
            None => None,
        })
    }

    fn execute(&mut self) -> Result<Item> {
        let batch = self.call.object(Type::CommandBuffer).context("it runs the host's own code")?;
        let recorded = self.earlier.batches.get(&batch).cloned().unwrap_or(Ok(Vec::new()));
        let recorded = recorded.map_err(|why| anyhow::anyhow!("in its command buffer, {why}"))?;
        let launches = recorded.iter().filter_map(|it| match it {
            Recorded::Launch(launch) => Some(launch),
            Recorded::Call(_) => None,
        });
        let outputs = self.outputs(&launches.collect::<Vec<_>>())?;
        let outputs = outputs.into_iter().map(|output| Output { argument: None, ..output });
        let items = recorded.into_iter().map(|it| match it {
            Recorded::Launch(launch) => Item::Launch(launch, Vec::new()),
            Recorded::Call(call) => Item::Op(Op::Call(call)),
        });
        Ok(Item::Batch(items.collect(), outputs.collect()))
    }

    fn command(&mut self, kind: CommandKind, items: &mut Vec<Item>) -> Result<()> {
        let call = self.call;
        match kind {
            CommandKind::Launch => {
                let mut launch = self.translator().launch(&self.earlier.hints)?;
                if let Some((device, kernel)) =
                    self.earlier.device_builds.launched(call, self.state)
                {
                    launch.object.number += device.number * KERNELS_PER_DEVICE;
                    launch.kernel = kernel;
                }
                let ordinal = self.earlier.ordinals.entry(launch.name.clone()).or_default();
                *ordinal += 1;
                launch.ordinal = *ordinal;
                let outputs = self.outputs(&[&launch])?;
                items.push(Item::Launch(launch, outputs));
            }
            CommandKind::Execute => items.push(self.execute()?),
            CommandKind::Transfer | CommandKind::Fill => {
                items.extend(self.transfer()?.map(Item::Op))
            }
            CommandKind::Map => self.map()?,
            CommandKind::Unmap => items.extend(self.unmap()?.map(Item::Op)),
            CommandKind::Other
                if !call.signature.has(Role::Frees) && !call.is(cl!(clEnqueueMemAdviseINTEL)) =>
            {
                bail!("cltrace cannot replay this function")
            }
            // These only order commands, or move memory that keeps its contents.
            _ => return Ok(()),
        }
        ensure!(self.facts.contains(&Fact::Complete), "the capture ends before its command does");
        Ok(())
    }

    /// Keeps what a call tells of kernels, samplers and command buffers.
    fn follow(&mut self, items: &mut Vec<Item>) -> Option<()> {
        let (call, earlier) = (self.call, &mut *self.earlier);
        match (call.signature.action, call.signature.result) {
            (Action::SetExecutionInfo, _) => {
                let hint = (call.word(Role::Question)?, call.bytes(Type::Info)?.to_vec());
                let all =
                    Arc::make_mut(earlier.hints.entry(call.object(Type::Kernel)?).or_default());
                all.retain(|(question, _)| *question != hint.0);
                all.push(hint);
            }
            (Action::RecordCommand, _) => {
                let (recorded, batch) = (self.record(), call.object(Type::CommandBuffer)?);
                match (recorded, self.earlier.batches.entry(batch).or_insert(Ok(Vec::new()))) {
                    (Ok(recorded), Ok(all)) => all.extend(recorded),
                    (Err(why), all) => *all = Err(why.to_string()),
                    _ => {}
                }
            }
            (_, Some(Type::Kernel)) => {
                let hints = earlier.hints.get(&call.object(Role::Parent)?)?.clone();
                earlier.hints.insert(call.created()?, hints);
            }
            (_, Some(Type::CommandBuffer)) => {
                let original = earlier.batches.get(&call.object(Type::CommandBuffer)?)?.clone();
                earlier.batches.insert(call.created()?, original);
            }
            (_, Some(Type::Sampler)) => {
                let (name, properties) = (call.created()?, creation::sampler(call));
                self.script.samplers.insert(name, properties);
                items.push(Item::Op(Op::Call(Invocation::create_sampler(name, properties))));
            }
            _ if call.signature.has(Type::DispatchConfig) => {
                let why = "an update of a command was not captured".into();
                earlier.batches.insert(call.object(Type::CommandBuffer)?, Err(why));
            }
            _ => {}
        }
        Some(())
    }

    pub fn join(&mut self, items: &mut Vec<Item>) -> Result<()> {
        let call = self.call;
        ensure!(call.signature.is_known(), "cltrace does not know this function");
        for fact in self.facts {
            match fact {
                Fact::Omitted(what) => bail!("cltrace cannot capture {what}"),
                Fact::HostWrite(memory, offset, content) => {
                    let name = self.named(*memory)?;
                    let part = [[*offset, 0, 0], self.script.memories[&name].whole()[1]];
                    items.push(Item::Op(Op::Call(self.write(name, part, Data::of(content))?)));
                }
                _ => {}
            }
        }
        if let Some(kind) = call.signature.command() {
            if self.script.device.name.is_none() || self.earlier.ordinals.is_empty() {
                let device = self.state.place(call).device.map(|(_, handle)| handle);
                self.script.device =
                    device.map(|it| self.state.hardware.identity(it)).unwrap_or_default();
            }
            self.command(kind, items)?;
        } else if creates_memory(call) {
            ensure!(call.outcome.end().is_some(), "the recording ends in it");
            self.create_memory(items)?;
        } else {
            self.follow(items);
        }
        for name in call.freed().filter_map(|address| self.earlier.allocations.remove(&address)) {
            items
                .extend([Item::Finish, Item::Op(Op::Call(self.script.memories[&name].free(name)))]);
        }
        Ok(())
    }
}
