//! One process's live state, moved on by each of its calls and annotations.

use super::command::{Command, Work};
use super::counted::Counted;
use super::effect::Effect;
use super::hardware::Hardware;
use super::memory::{Change, Memory};
use super::objects::Objects;
use super::programs::Programs;
use super::ranges::OpenRanges;
use super::{
    Allocation, Call, CallTimes, Captured, Object, Process, Time, TraceItem, decode, enqueue,
};
use anyhow::Result;
use collector::api::constants::*;
use collector::format::Ticks;
use collector::format::annotation::{CommandEnd, Mark, QueryResult, Timing};
use collector::format::capture::{Body, CallKey, Headers, Part};

use collector::read::{Field, ProcessStatus};
use std::collections::BTreeMap;
use std::sync::Arc;

const MAX_EARLY: usize = 4096;

/// Hears what follows from a call or an annotation.
pub trait Listener {
    fn event(&mut self, event: TraceItem) -> Result<()>;
    fn command(&mut self, command: &mut Command) -> Result<()>;
    /// Only if the trace is skimmed.
    fn routine(&mut self, _: CallTimes) {}
}

/// Where commands go. A command buffer has that of its queue.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub queue: Option<Object>,
    pub context: Option<Object>,
    /// With its handle.
    pub device: Option<(Object, u64)>,
}

/// One process's live state.
pub struct ProcessState {
    /// As it was last seen, if its trace still grows.
    pub(super) process: Arc<Process>,
    effects: Vec<Effect>,
    pub hardware: Hardware,
    places: Counted<Place>,
    pub programs: Programs,
    pub memory: Memory,
    allocated: u64,
    ranges: OpenRanges,
    /// In a growing trace, one thread may be seen to record a command's end before the other is seen
    /// to enqueue it.
    early: BTreeMap<CallKey, (Timing, Time)>,
    /// Commands whose end is to come.
    pending: BTreeMap<CallKey, Box<Command>>,
}

impl ProcessState {
    pub(super) fn new(process: &Arc<Process>) -> Self {
        Self {
            process: process.clone(),
            effects: process.recording.table.iter().map(Effect::of).collect(),
            hardware: Hardware::default(),
            places: Counted::default(),
            programs: Programs::default(),
            memory: Memory::default(),
            allocated: 0,
            ranges: OpenRanges::default(),
            early: BTreeMap::new(),
            pending: BTreeMap::new(),
        }
    }

    #[inline]
    pub(super) fn call(&mut self, call: &Call, listener: &mut impl Listener) -> Result<()> {
        let word = |position| decode::word(call.raw.field(position));
        let first = || call.objects.given(word(0)?);
        let (mut program, mut change) = (None, None);
        match self.effects[call.function_index()] {
            Effect::None => return Ok(()),
            // A failed build or link leaves a log.
            Effect::Build => program = self.programs.build(call),
            Effect::CreateProgram => program = self.programs.create_program(call),
            _ if call.failed() => {}
            Effect::Query => return self.overhear(call, listener),
            Effect::Specialise => _ = self.programs.specialise(call),
            Effect::SetArgument => _ = self.programs.set_argument(call),
            Effect::Enqueue(ty, work) => return self.enqueue(call, ty, work, listener),
            Effect::Retain => first().into_iter().for_each(|object| {
                self.places.retain(object);
                self.programs.retain(object);
                self.memory.retain(object);
            }),
            Effect::Release => {
                change = first().and_then(|object| {
                    // A flight recorder has dropped some retains, so no release is known to be the last.
                    if !self.process.recording.is_overwritten() {
                        self.places.release(object);
                        self.programs.release(object);
                    }
                    self.memory.release(object)
                });
            }
            Effect::Free(pointer) => {
                change = word(pointer).and_then(|address| self.memory.free(address))
            }
            Effect::Allocate => change = self.memory.allocate(call),
            Effect::CreateMemory => change = self.memory.create(call),
            Effect::CreateKernels => self.programs.create_kernels(call),
            Effect::CreateQueue => {
                let (queue, context, device) = (
                    call.created(),
                    call.object("context"),
                    call.object("device").zip(call.word("device")),
                );
                if let Some(object) = queue {
                    self.places.insert(object, Place { queue, context, device });
                }
            }
            Effect::CreateCommandBuffer => {
                if let Some(object) = call.created() {
                    self.places.insert(object, self.place(call));
                }
            }
        }
        if let Some(program) = program {
            listener.event(TraceItem::Program(&self.process, program))?;
        }
        change.map_or(Ok(()), |change| self.change_memory(change, call.start, listener))
    }

    fn change_memory(
        &mut self,
        change: Change,
        time: Time,
        listener: &mut impl Listener,
    ) -> Result<()> {
        self.allocated = change.applied_to(self.allocated);
        listener.event(TraceItem::Allocation(Allocation {
            process: &self.process,
            time,
            change,
            total: self.allocated,
        }))
    }

    /// Where a call enqueues to.
    pub fn place(&self, call: &Call) -> Place {
        let names = ["command_queue", "queues", "command_buffer"];
        let object = names.into_iter().find_map(|name| call.object(name));
        let unknown = Place { queue: call.object("command_queue"), ..Place::default() };
        object.and_then(|object| self.places.get(object)).copied().unwrap_or(unknown)
    }

    fn overhear(&mut self, call: &Call, listener: &mut impl Listener) -> Result<()> {
        let (Field::Value(object), Field::Block(answer)) =
            (call.raw.field(0), call.field("param_value"))
        else {
            return Ok(());
        };
        let question = call.word("param_name").unwrap_or(0) as u32;
        if question != CL_PROGRAM_BUILD_LOG && !Hardware::cares_for(question) {
            return Ok(());
        }
        let result = QueryResult {
            object,
            detail: call.word("device").unwrap_or(0),
            question,
            answer: answer.to_vec().into(),
        };
        self.learn(&result, call.objects, listener)
    }

    fn enqueue(
        &mut self,
        call: &Call,
        ty: Option<&'static str>,
        work: Work,
        listener: &mut impl Listener,
    ) -> Result<()> {
        let Place { queue, context, device } = self.place(call);
        let is_timed = self.process.recording.device_timing.is_some();
        let untimed = match (call.outcome.end(), self.process.recording.status) {
            (None, _) => "its call has not returned",
            _ if !is_timed => "device timing was off",
            (_, ProcessStatus::Exited) => "it had not ended when the process exited",
            (_, ProcessStatus::Running) => "its times have not been read yet",
            _ => "the recording ended before its times were read",
        };
        let mut command = Box::new(Command {
            call: call.id,
            key: call.key(),
            process: self.process.clone(),
            tid: call.tid,
            function: call.function_index(),
            site: call.site(),
            range: self.ranges.innermost(call.tid),
            enqueue: [call.start, call.outcome.end().unwrap_or(call.start)],
            ty,
            work: enqueue::direction(call, work, &self.memory),
            queue,
            context,
            device: device.map(|(object, handle)| self.hardware.device(object, handle).clone()),
            bytes: enqueue::bytes(call, work, &mut self.memory),
            launch: self.programs.launch(call, device.map(|(object, _)| object)),
            times: Err(untimed.into()),
            horizon: call.start,
            is_leftover: true,
            reading: None,
        });
        let early_end = self.early.remove(&call.key());
        if let Some((timing, read)) = early_end {
            command.conclude(timing, read);
        }
        let done = match is_timed && early_end.is_none() && call.outcome.end().is_some() {
            true => self.pending.insert(call.key(), command),
            false => Some(command),
        };
        if ty == Some("CL_COMMAND_SVM_FREE") && call.frees_shared_memory() {
            for address in decode::words(call.field("svm_pointers")) {
                let change = self.memory.free(address);
                change.map_or(Ok(()), |change| self.change_memory(change, call.start, listener))?;
            }
        }
        done.map_or(Ok(()), |command| self.show(command, call.start, listener))
    }

    fn show(
        &self,
        mut command: Box<Command>,
        now: Time,
        listener: &mut impl Listener,
    ) -> Result<()> {
        command.horizon = self.pending.values().next().map_or(now, |oldest| oldest.enqueue[0]);
        listener.command(&mut command)
    }

    pub(super) fn command_ended(
        &mut self,
        end: &CommandEnd,
        ticks: Ticks,
        now: Time,
        listener: &mut impl Listener,
    ) -> Result<()> {
        let entry = Ticks(ticks.0.wrapping_sub(end.age));
        let key = CallKey { entry, stream: end.stream };
        let Some(mut command) = self.pending.remove(&key) else {
            self.early.insert(key, (end.timing, now));
            if self.early.len() > MAX_EARLY {
                self.early.pop_first();
            }
            return Ok(());
        };
        command.conclude(end.timing, now);
        self.show(command, now, listener)
    }

    pub(super) fn learn(
        &mut self,
        result: &QueryResult,
        objects: &Objects,
        listener: &mut impl Listener,
    ) -> Result<()> {
        let object = objects.returned(result.object);
        if Hardware::cares_for(result.question) {
            self.hardware.learn(result.object, object, result.question, &result.answer);
            return Ok(());
        }
        let program = object.and_then(|object| self.programs.learn(object, result, objects));
        program.map_or(Ok(()), |program| listener.event(TraceItem::Program(&self.process, program)))
    }

    pub(super) fn mark(
        &mut self,
        tid: u32,
        mark: &Mark,
        now: Time,
        listener: &mut impl Listener,
    ) -> Result<()> {
        self.ranges
            .mark(tid, mark, now)
            .map_or(Ok(()), |range| listener.event(TraceItem::Range(&self.process, &range)))
    }

    pub(super) fn learn_headers(&mut self, headers: &Headers, objects: &Objects) {
        if let Some(program) = objects.given(headers.program) {
            self.programs.set_headers(program, headers);
        }
    }

    pub(super) fn show_capture(
        &self,
        part: &Part,
        objects: &Objects,
        listener: &mut impl Listener,
    ) -> Result<()> {
        let (mut kernel, mut names) = (None, Vec::new());
        if let Body::Launch(launch) = &part.body {
            kernel =
                objects.given(launch.kernel).and_then(|it| Some(&self.programs.kernel(it)?.kernel));
            names = launch
                .regions
                .iter()
                .map(|region| [region.handle, region.root].map(|it| objects.given(it)))
                .collect();
        }
        listener.event(TraceItem::Capture(&Captured {
            process: &self.process,
            part,
            kernel,
            names,
        }))
    }

    /// Shows the devices, and the ranges and the commands whose end never came.
    pub(super) fn finish(self, listener: &mut impl Listener) -> Result<()> {
        self.hardware.identities().try_for_each(|it| listener.event(TraceItem::Device(&it)))?;
        self.ranges
            .0
            .values()
            .try_for_each(|range| listener.event(TraceItem::Range(&self.process, range)))?;
        self.pending.into_values().try_for_each(|mut command| listener.command(&mut command))
    }
}
