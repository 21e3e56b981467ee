//! One process's objects, memory and dependency graph, which each of its calls updates.

use super::hardware::Hardware;
use super::ledger::Ledger;
use super::places::{EnqueueTarget, EnqueueTargets};
use super::programs::Programs;
use crate::graph::{CommandSet, Edge, Graph, Node};
use crate::items::origins::OtherProcesses;
use crate::items::work;
use crate::memory::{Mappings, Memory, MemoryUse};
use crate::values::objects::Objects;
use crate::{Call, Command, Object, Platform, Process, Program, Work};
use collector::api::constants::*;
use collector::api::{Action, Arg, BuildStep, CommandKind, Role, Subject, Type};
use collector::format::annotation::QueryResult;
use collector::read::ProcessStatus;
use kernel::access::Access;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The state before the call that a reader is being given. `enqueued` and `awaited` describe that call.
pub struct ProcessState {
    /// For a trace that still grows, this is the process as of the latest read.
    pub process: Arc<Process>,
    pub hardware: Hardware,
    pub ledger: Ledger,
    pub programs: Programs,
    pub memory: Memory,
    pub mappings: Mappings,
    pub graph: Graph,
    /// The command that the call enqueues, unless its queue is unknown.
    pub enqueued: Option<Arc<Node>>,
    /// The commands that the call waits for, if it blocks.
    pub awaited: Option<CommandSet>,
    /// If false, the graph stays empty, and the ledger ignores the events of commands.
    has_graph: bool,
    places: EnqueueTargets,
    /// By function: the type of its commands in plain words.
    labels: FxHashMap<usize, Arc<str>>,
}

/// What a call has changed, for the walker to deliver.
pub(crate) enum Change<'a> {
    Program(&'a Program),
    Enqueued(Box<Command>),
}

/// Queries about the current call.
impl ProcessState {
    /// Where the call enqueues to.
    pub fn place(&self, call: &Call) -> EnqueueTarget {
        self.places.of(call)
    }

    /// The platform of the call's first object.
    pub fn platform(&self, call: &Call) -> Option<&Platform> {
        let (first, param) = call.params().find(|(_, param)| param.ty.is_object())?;
        if matches!(param.ty, Type::Platform | Type::Device) {
            return self.hardware.platform(call.word(first)?);
        }
        let (_, context) = self.ledger.get(call.object(first)?)?.context?;
        self.hardware.platform(*self.hardware.devices_of(context).first()?)
    }

    /// What the call, or its command, waits for directly.
    pub fn edges<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = Edge> + 'a {
        let waits = self.enqueued.is_some() || (self.awaited.is_some() && !call.is_enqueue());
        waits.then(|| self.graph.edges(call, self.enqueued.as_deref())).into_iter().flatten()
    }

    /// Adds the memory that its command uses to `uses`. False if it may use other memory too.
    pub fn memory_uses(&self, call: &Call, uses: &mut Vec<MemoryUse>) -> bool {
        match call.signature.command() {
            Some(CommandKind::Launch) => match self.programs.kernel_of(call) {
                Some(kernel) => uses.extend(self.memory.uses_of_launch(kernel)),
                None => return false,
            },
            None | Some(CommandKind::Execute | CommandKind::Other) => return false,
            Some(CommandKind::Unmap) => {
                let region = self.mappings.ended_by(call, &self.memory).map(|it| it.region);
                uses.extend(region.filter(|region| region.access == Access::Writes));
            }
            // A migration may discard the contents.
            Some(CommandKind::Migrate) => {
                let flags = call.word(Type::MigrationFlags).unwrap_or(u64::MAX);
                return flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0;
            }
            Some(_) => uses.extend(self.memory.uses_of_operands(call)),
        }
        true
    }
}

/// Updates.
impl ProcessState {
    pub(crate) fn new(process: &Arc<Process>, has_graph: bool) -> Self {
        Self {
            process: process.clone(),
            hardware: Hardware::default(),
            ledger: Ledger::default(),
            programs: Programs::default(),
            memory: Memory::default(),
            mappings: Mappings::default(),
            graph: Graph::default(),
            enqueued: None,
            awaited: None,
            has_graph,
            places: EnqueueTargets::default(),
            labels: FxHashMap::default(),
        }
    }

    /// Adds a call to the graph, before readers see it.
    #[inline]
    pub(crate) fn begin(&mut self, call: &Call) {
        if !self.has_graph {
            return;
        }
        self.graph.advance_to(call.start);
        if let Some(kind) = call.signature.command().filter(|_| !call.failed())
            && let Some(queue) = self.place(call).queue
        {
            let (label, work) = self.describe(call, kind);
            self.enqueued = Some(self.graph.enqueue(call, (queue, call.site()), label, work));
        }
        if call.waits() {
            self.awaited = self.graph.awaited(call, self.enqueued.as_deref());
        }
    }

    /// A command's label, with whether that is a kernel's name, and its work.
    fn describe(&mut self, call: &Call, kind: CommandKind) -> ((Arc<str>, bool), Work) {
        let kernel = self.programs.kernel_of(call).and_then(|it| it.kernel.name.clone());
        let label = kernel.map(|name| (name, true)).unwrap_or_else(|| {
            let label = self.labels.entry(call.function_index());
            (label.or_insert_with(|| work::command_label(call.signature).into()).clone(), false)
        });
        (label, Work::of(call, kind, |address| self.memory.is_on_device(address)))
    }

    /// Applies a call's effects, after readers have seen it.
    #[inline]
    pub(crate) fn end(
        &mut self,
        call: &Call,
        elsewhere: &dyn OtherProcesses,
    ) -> Option<Change<'_>> {
        if let Some(awaited) = self.awaited.take() {
            self.graph.wait(call, awaited);
        }
        match call.signature.action {
            // A failed build leaves a log, and a failed link may return a program that holds its log.
            Action::Build(step) => {
                if !call.failed() || step == BuildStep::Link {
                    self.count_references(call);
                }
                match step {
                    BuildStep::Link => {
                        self.programs.create_program(call, elsewhere).map(Change::Program)
                    }
                    _ => self.programs.build(call, self.extensions(call)).map(Change::Program),
                }
            }
            _ if call.failed() => None,
            Action::SetArgument => self.programs.set_argument(call).and(None),
            Action::SetConstant => self.programs.specialise(call).and(None),
            Action::Enqueue(kind, _) => Some(Change::Enqueued(self.enqueue(call, kind))),
            Action::Allocate(placement) => {
                self.mappings.forget(call.returned()?);
                self.memory.allocate(call, placement).and(None)
            }
            _ => {
                self.has_graph.then(|| self.graph.add(call));
                self.count_references(call);
                self.follow(call, elsewhere).map(Change::Program)
            }
        }
    }

    /// The extensions of the devices that a program is built for, if they all have the same.
    fn extensions(&self, build: &Call) -> Option<Arc<str>> {
        let (_, context) = self.ledger.get(build.object(Type::Program)?)?.context?;
        let devices = self.hardware.devices_of(context).iter();
        let mut all = devices.map(|&it| self.hardware.answers(it)?.text(CL_DEVICE_EXTENSIONS));
        let first = all.next()?;
        all.all(|other| other == first).then_some(first)?
    }

    fn count_references(&mut self, call: &Call) {
        let parent = self.memory.create(call).and_then(|created| created.parent);
        let lasts = |object: &Object| object.kind != Type::MutableCommand;
        for object in call.objects(Role::Creates).flatten().chain(call.created()).filter(lasts) {
            self.ledger.create(object, call, call.site(), parent);
        }
        self.ledger.lend(call);
        self.ledger.retain(call);
        call.freed().for_each(|address| _ = self.memory.free(address, call));
        // A flight recorder has dropped some retains, so no release is known to be the last.
        let is_sure = !self.process.recording.is_overwritten();
        let released = self.ledger.release(call, |gone| match gone.kind {
            kind if kind.is_memory() => self.memory.destroy(gone),
            Type::Queue | Type::CommandBuffer if is_sure => self.places.remove(gone),
            Type::Program | Type::Kernel if is_sure => self.programs.destroy(gone),
            _ => {}
        });
        released.into_iter().for_each(|object| self.graph.forget(object));
    }

    /// Records what a call reveals about queues, programs, kernels and devices. Returns a changed program.
    fn follow(&mut self, call: &Call, elsewhere: &dyn OtherProcesses) -> Option<&Program> {
        let created = call.signature.param(Role::Creates).map(|param| param.ty);
        match (call.signature.action, call.signature.result.or(created)) {
            // The application's own queries may reveal what the tracer did not ask for.
            (
                Action::Query(
                    Subject::Platform | Subject::Device | Subject::Context | Subject::Build,
                ),
                _,
            ) => {
                let question = call.word(Role::Question)? as u32;
                (question == CL_PROGRAM_BUILD_LOG || Hardware::cares_for(question)).then_some(())?;
                let (object, detail) = (call.word(Arg(0))?, call.word(Type::Device).unwrap_or(0));
                let answer = call.bytes(Type::Info)?.to_vec().into();
                return self.learn(&QueryResult { object, detail, question, answer }, call.objects);
            }
            (_, Some(Type::Program)) => return self.programs.create_program(call, elsewhere),
            (_, Some(Type::Kernel)) => self.programs.create_kernels(call),
            (_, Some(Type::Queue | Type::CommandBuffer)) => _ = self.places.add(call),
            _ => {}
        }
        None
    }

    fn enqueue(&mut self, call: &Call, kind: CommandKind) -> Box<Command> {
        let (EnqueueTarget { queue, context, device, is_profiled }, node) =
            (self.place(call), self.enqueued.take());
        let (site, label, work) = match &node {
            Some(node) => (node.site.clone(), node.label.clone(), node.work),
            None => {
                let ((label, _), work) = self.describe(call, kind);
                (call.site(), label, work)
            }
        };
        let bytes = match work {
            Work::Unmap => self.mappings.ended_by(call, &self.memory).and_then(|it| it.bytes),
            _ => work.direction().and_then(|_| self.memory.bytes(call)),
        };
        match work {
            Work::Map => _ = self.mappings.map(call, node.as_ref(), &self.memory),
            Work::Unmap => _ = self.mappings.unmap(call, &self.memory),
            Work::Other => call.freed().for_each(|address| _ = self.memory.free(address, call)),
            _ => {}
        }
        if let Some(event) = call.object(Role::Creates).filter(|_| self.has_graph) {
            self.ledger.create(event, call, site.clone(), None);
        }
        let untimed = match (call.outcome.end(), self.process.recording.status) {
            (None, _) => "its call has not returned",
            _ if self.process.recording.device_timing.is_none() => "device timing was off",
            (_, ProcessStatus::Exited) => "it had not ended when the process exited",
            (_, ProcessStatus::Running) => "its times have not been read yet",
            _ => "the recording ended before its times were read",
        };
        Box::new(Command {
            call: call.id,
            key: call.key(),
            process: self.process.clone(),
            tid: call.tid,
            function: call.function_index(),
            site,
            range: None,
            enqueue: [call.start, call.outcome.end().unwrap_or(call.start)],
            label,
            node,
            work,
            queue,
            context,
            device: device.map(|(object, handle)| self.hardware.device(object, handle).clone()),
            bytes: bytes.filter(|&bytes| bytes <= i64::MAX as u64),
            launch: self.programs.launch(call, device.map(|(it, _)| it)),
            times: Err(untimed.into()),
            estimate: None,
            horizon: call.start,
            is_leftover: true,
            has_event: call.word(Role::Creates).is_some(),
            is_profiled,
            polling_ns: 0,
            reading: None,
        })
    }

    /// Records the result of a query. Returns the program if the result is its build log.
    pub(crate) fn learn(&mut self, result: &QueryResult, objects: &Objects) -> Option<&Program> {
        let object = objects.returned(result.object);
        if Hardware::cares_for(result.question) {
            self.hardware.learn(result.object, object, result.question, &result.answer);
            return None;
        }
        self.programs.learn(object?, result, objects)
    }
}
