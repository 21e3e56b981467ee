//! Turns a recorded transfer, fill or launch into one of a script, by the roles of its parameters.
//! Whatever it lets through is safe to give to a driver, even if the trace is damaged.

use crate::script::{Binding, Data, Hints, Invocation, Launch, Memory, Operand, Script, memory};
use anyhow::{Context, Result, bail, ensure};
use collector::api::{Arg, Encoding, FUNCTIONS, Length, Region, Role, Type};
use collector::cl;
use model::{Argument, Call, Object, ProcessState};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub const DAMAGED: &str = "its arguments and its captured bytes disagree, so the trace is damaged";

/// The functions that enqueue what a command buffer records, by the shapes of what they read and write.
const TRANSFERS: [usize; 7] = [
    cl!(clEnqueueCopyBuffer),
    cl!(clEnqueueCopyBufferRect),
    cl!(clEnqueueCopyBufferToImage),
    cl!(clEnqueueCopyImage),
    cl!(clEnqueueCopyImageToBuffer),
    cl!(clEnqueueFillBuffer),
    cl!(clEnqueueFillImage),
];

/// A call, with the script's memory as it stands.
pub struct Translator<'a> {
    pub call: &'a Call<'a>,
    pub state: &'a ProcessState,
    pub script: &'a Script,
    /// The live ones, by their recorded addresses.
    pub allocations: &'a BTreeMap<u64, Object>,
    pub sent: Option<Data>,
}

impl Translator<'_> {
    pub fn memory(&self, object: Option<Object>) -> Result<(Object, &Memory)> {
        let found = object.and_then(|it| Some((it, self.script.memories.get(&it)?)));
        found.context("it uses memory whose creation was not captured")
    }

    /// The allocation that an address lies in or ends, and the offset into that.
    pub fn pointer(&self, address: u64) -> Option<(Object, u64)> {
        let (start, object) = self.allocations.range(..=address).next_back()?;
        let offset = address - start;
        (offset <= self.script.memories[object].size).then_some((*object, offset))
    }

    /// What a parameter of pointer type stands for. An operand in the host's memory is packed.
    fn address(&self, position: Arg) -> Result<Operand> {
        let (call, memory) = (self.call, &self.state.memory);
        let size = memory.bytes(call).context(DAMAGED)?;
        let within = |(object, offset): &(Object, u64)| *offset < self.script.memories[object].size;
        if let Some((object, offset)) =
            call.word(position).and_then(|it| self.pointer(it)).filter(within)
        {
            let end = memory.extent(call, position).context(DAMAGED)?.bounds().end;
            let room = self.script.memories[&object].size - offset;
            ensure!(end <= room, "it goes beyond the end of its allocation");
            return Ok(Operand::Pointer(object, offset));
        }
        if call.signature.params[position.0].role == Role::Writes {
            return Ok(Operand::Room(size));
        }
        let sent = self.sent.clone().context("the bytes that it sent were not captured")?;
        ensure!(sent.size() == size, DAMAGED);
        Ok(Operand::Sent(sent))
    }

    fn operand(&self, position: Arg) -> Result<Operand> {
        let call = self.call;
        let kind = FUNCTIONS[call.signature.id.context(DAMAGED)?].params[position.0].kind;
        Ok(match kind.encoding {
            Encoding::Value if kind.ty == Type::Mem => {
                Operand::Object(self.memory(call.object(position))?.0)
            }
            Encoding::Value if kind.ty.is_pointer() => self.address(position)?,
            Encoding::Value => Operand::Word(call.word(position).context(DAMAGED)?),
            Encoding::Input(length) => {
                let count = match length {
                    Length::One => 1,
                    Length::Fixed(count) => count as u64,
                    Length::Of(count) => call.word(count).context(DAMAGED)?,
                };
                let mut bytes = call.bytes(position).context(DAMAGED)?.to_vec();
                // A depth image's colour has one channel.
                (kind.ty == Type::Color).then(|| bytes.resize(kind.ty.size(), 0));
                let size = count.checked_mul(kind.ty.size() as u64);
                ensure!(size == Some(bytes.len() as u64), DAMAGED);
                Operand::Block(bytes)
            }
            _ => bail!("cltrace cannot replay this function"),
        })
    }

    /// A transfer or a fill with only pointers for operands. None if it never leaves the host.
    fn of_pointers(&self) -> Result<Option<Invocation>> {
        let (call, signature) = (self.call, self.call.signature);
        if signature
            .operands()
            .all(|(at, _)| call.word(at).and_then(|it| self.pointer(it)).is_none())
        {
            return Ok(None);
        }
        let size = Operand::Word(self.state.memory.bytes(call).context(DAMAGED)?);
        let side = |role| {
            let found = signature.operands().find(|(_, param)| param.role == role);
            found.map(|(position, _)| self.address(position)).transpose()
        };
        let (to, from) = (side(Role::Writes)?.context(DAMAGED)?, side(Role::Reads)?);
        let sides = [from.as_ref().and_then(Operand::object), to.object()];
        let is_usm = sides.iter().flatten().any(|it| self.script.memories[it].is_usm());
        if let Some(from) = from {
            let blocks = Operand::Word(call.word(Role::Blocking).unwrap_or(0));
            return Ok(Some(memory::copy(is_usm, [Operand::Queue, blocks, to, from, size])));
        }
        let byte = || Some(vec![call.word(Type::Int)? as u8]);
        let pattern =
            call.bytes(Role::Pattern).map(<[u8]>::to_vec).or_else(byte).context(DAMAGED)?;
        let (length, pattern) = (Operand::Word(pattern.len() as u64), Operand::Block(pattern));
        Ok(Some(memory::fill(is_usm, [Operand::Queue, to, pattern, length, size])))
    }

    /// The core function that does what this call enqueues or records.
    fn function(&self) -> Option<usize> {
        let signature = self.call.signature;
        if signature.command().is_some() {
            return signature.id.filter(|&id| FUNCTIONS[id].origin.extension.is_none());
        }
        let shapes = |id: usize| {
            let operands = FUNCTIONS[id].params.iter().filter(|it| it.kind.role.is_operand());
            operands.map(|it| (it.kind.role, std::mem::discriminant(&it.kind.region)))
        };
        let recorded = signature.id?;
        TRANSFERS.into_iter().find(|&id| shapes(id).eq(shapes(recorded)))
    }

    /// A transfer or a fill. None if it never leaves the host.
    pub fn transfer(&self) -> Result<Option<Invocation>> {
        let call = self.call;
        let is_pointer = call.signature.operands().all(|(_, param)| param.ty.is_pointer());
        if is_pointer && !call.signature.has(Type::Program) {
            return self.of_pointers();
        }
        let function = self.function().context("cltrace cannot replay this function")?;
        let entry = &FUNCTIONS[function];
        // Between the queue and the wait list, a recorded command has the parameters of its enqueue.
        let is_preamble = |ty| matches!(ty, Type::CommandBuffer | Type::Queue | Type::Property);
        let own = call.params().skip_while(|(_, param)| is_preamble(param.ty));
        let count = entry.with_role(Role::Waits).context(DAMAGED)? - 2;
        let operands = own.take(count).map(|(position, _)| self.operand(position));
        let operands: Vec<_> =
            [Ok(Operand::Queue)].into_iter().chain(operands).collect::<Result<_>>()?;
        let mut invocation = Invocation::new(function, operands);
        for (position, param) in entry.params.iter().enumerate() {
            if !matches!(invocation.operands[position], Operand::Sent(_) | Operand::Room(_)) {
                continue;
            }
            if let Region::Rect { origin, .. } = param.kind.region {
                invocation.operands[origin.0] = Operand::sizes(&[0; 3]);
            }
            if let Region::Rect { pitches, .. } | Region::Rows { pitches: Some(pitches), .. } =
                param.kind.region
            {
                pitches.into_iter().for_each(|pitch| invocation.operands[pitch.0] = Operand::NULL);
            }
        }
        Ok(Some(invocation))
    }

    fn binding(&self, argument: &Argument) -> Option<Binding> {
        Some(match argument {
            Argument::Unset => return None,
            Argument::Bytes(bytes) => Binding::Bytes(bytes.clone()),
            Argument::Local(size) => Binding::Size(*size),
            Argument::Object(object) => {
                let Script { memories, samplers, .. } = self.script;
                let is_known = memories.contains_key(object) || samplers.contains_key(object);
                is_known.then_some(Binding::Object(*object))?
            }
            // Had the kernel been able to follow it, the trace would say that it was not captured.
            Argument::Pointer(address) => match self.pointer(*address) {
                Some((allocation, offset)) => Binding::Pointer(allocation, offset),
                None => Binding::Size(8),
            },
        })
    }

    /// It has no ordinal yet.
    pub fn launch(&self, hints: &FxHashMap<Object, Hints>) -> Result<Launch> {
        let (call, lost) = (self.call, "the trace lacks the calls that made its kernel");
        let object = call.object(Type::Kernel).context(lost)?;
        let state = self.state.programs.kernel(object).context(lost)?;
        ensure!(state.kernel.program.is_some(), lost);
        let arguments = state.arguments.iter().enumerate().map(|(index, argument)| {
            self.binding(argument).with_context(|| format!("its argument {index} was not captured"))
        });
        let [offset, mut global, mut local] =
            [Role::GlobalOffset, Role::GlobalSize, Role::LocalSize]
                .map(|role| call.words(role).collect::<Vec<_>>());
        if !call.signature.has(Role::GlobalOffset) {
            (global, local) = (vec![1], vec![1]);
        } else if call.signature.has(Role::GroupCount) {
            let groups = call.words(Role::GroupCount).zip(&local);
            global = groups.map(|(count, size)| count.saturating_mul(*size)).collect();
        }
        // A null global size is an empty range.
        global.resize(global.len().max(offset.len()).max(local.len()).max(1), 0);
        let fits = |sizes: &Vec<u64>| sizes.is_empty() || sizes.len() == global.len();
        ensure!(fits(&offset) && fits(&local) && global.len() <= 3, DAMAGED);
        Ok(Launch {
            object,
            kernel: state.kernel.clone(),
            name: state.kernel.name.clone().context(lost)?,
            ordinal: 0,
            arguments: arguments.collect::<Result<_>>()?,
            hints: hints.get(&object).cloned().unwrap_or_default(),
            sizes: [offset, global, local],
        })
    }
}
