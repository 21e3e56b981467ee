//! Reads the script of each process that `--capture-all` has recorded.

use super::commands::{Item, Reader};
use super::kernels::{self, Kernels};
use super::order::Order;
use super::{Checked, Invocation, Op, Operand, Origin, Script, Step, lifetimes};
use anyhow::{Result, bail};
use collector::api::{Action, BuildStep, Role, Type};
use collector::cl;
use model::{Call, Contents, Object, ProcessState, Program, Trace, TraceItem};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use terminal::Progress;

/// The errors with which a driver refuses a build, a compilation or a link, or the options of one.
const REFUSALS: [i32; 6] = [-11, -15, -17, -43, -66, -67];

/// What one call of the application's comes to.
type Group = (Origin, Vec<Item>);

struct Builder<'a> {
    reader: Reader<'a>,
    order: Order<Group>,
    /// The frees that wait until no command does, which may use their memory.
    frees: Vec<Group>,
    kernels: Kernels,
    /// Whether a command may still run after the steps so far.
    is_busy: bool,
    /// By the ids of their calls.
    durations: FxHashMap<u64, u64>,
    /// By function.
    names: FxHashMap<usize, Arc<str>>,
    may_reach: FxHashMap<u64, String>,
    /// The build that was just refused, or in which the process died, with which of those it is.
    failed_build: Option<(Origin, bool)>,
    /// The step of each such build of a program. Its headers come after its call.
    failed_builds: FxHashMap<(Object, u32), usize>,
}

impl Builder<'_> {
    fn push(&mut self, origin: &Origin, op: Op) {
        let step = Step { origin: origin.clone(), op };
        for call in step.calls() {
            self.is_busy = !call.blocks() && (self.is_busy || call.entry().command().is_some());
        }
        self.reader.script.steps.push(step);
    }

    /// The calls of a command buffer set all arguments, so that they can be repeated.
    fn spell_out(&mut self, origin: &Origin, items: Vec<Item>) -> Vec<Invocation> {
        let mut calls = Vec::new();
        for item in items {
            match item {
                Item::Op(Op::Call(call)) => calls.push(call),
                Item::Launch(launch, _) => {
                    let script = &mut self.reader.script;
                    self.kernels.create(&launch, origin, script);
                    calls.extend(self.kernels.bind(&launch, &script.memories, true));
                    calls.push(kernels::enqueue(&launch));
                }
                _ => {}
            }
        }
        calls
    }

    fn emit(&mut self, (origin, items): Group) {
        for item in items {
            if self.reader.script.gap.is_some() {
                return;
            }
            let (calls, launch, outputs) = match item {
                Item::Launch(launch, outputs) => {
                    let script = &mut self.reader.script;
                    self.kernels.create(&launch, &origin, script);
                    for call in self.kernels.bind(&launch, &script.memories, false) {
                        self.push(&origin, Op::Call(call));
                    }
                    (vec![kernels::enqueue(&launch)], Some(launch), outputs)
                }
                Item::Batch(items, outputs) => (self.spell_out(&origin, items), None, outputs),
                Item::Finish if self.is_busy => {
                    self.push(&origin, Op::Call(Invocation::finish()));
                    continue;
                }
                Item::Finish => continue,
                Item::Op(op) => {
                    self.push(&origin, op);
                    continue;
                }
                Item::Gap(why) => return self.reader.script.gap = Some((origin, why)),
            };
            let may_reach = self.may_reach.remove(&origin.call);
            let checked = Checked { calls, launch, outputs, recorded_ns: None, may_reach };
            self.push(&origin, Op::Checked(Box::new(checked)));
        }
    }

    fn origin(&mut self, call: &Call) -> Origin {
        let function = self.names.entry(call.function_index());
        let function = function.or_insert_with(|| call.function().into()).clone();
        Origin { call: call.id, function, site: Some(call.site()) }
    }

    fn set_user_event(&mut self, call: &Call, state: &ProcessState) {
        let event = call.object(Type::Event).and_then(|event| state.ledger.get(event));
        let released = event.map(|event| self.order.set(event.call)).unwrap_or_default();
        let is_error = call.word(Type::ExecutionStatus).is_some_and(|status| (status as i32) < 0);
        if is_error && released.iter().any(|(_, items)| !items.is_empty()) {
            let why = "it cancels commands, and drivers differ in which ones that ends";
            let origin = self.origin(call);
            return self.emit((origin, vec![Item::Gap(why.into())]));
        }
        let frees = if self.order.is_idle() { std::mem::take(&mut self.frees) } else { Vec::new() };
        released.into_iter().chain(frees).for_each(|group| self.emit(group));
    }

    fn add_failed_build(&mut self, origin: Origin, program: &Program, op: fn(Arc<Program>) -> Op) {
        let steps = &mut self.reader.script.steps;
        self.failed_builds.insert((program.object, program.builds), steps.len());
        steps.push(Step { origin, op: op(Arc::new(program.clone())) });
    }

    /// A link that is refused may give no program, so one is made up from its inputs.
    fn refuse(&mut self, call: &Call, state: &ProcessState, step: BuildStep) {
        let origin = self.origin(call);
        if step != BuildStep::Link {
            return self.failed_build = Some((origin, true));
        }
        let inputs = call.objects(Role::LinkInputs).filter_map(|it| state.programs.program(it?));
        let units: Vec<_> = inputs
            .flat_map(|it| {
                if it.units.is_empty() { vec![Arc::new(it.clone())] } else { it.units.clone() }
            })
            .collect();
        let Some(mut linked) = units.first().map(|first| Program::clone(first)) else { return };
        (linked.units, linked.options) = (units, call.bytes(Role::Options).map(Into::into));
        linked.builds += 1;
        self.reader.script.steps.push(Step { origin, op: Op::RefusedBuild(Arc::new(linked)) });
    }

    /// Takes a program as a call has just changed it.
    fn take_program(&mut self, program: &Program) {
        match self.failed_build.take() {
            Some((origin, true)) => self.add_failed_build(origin, program, Op::RefusedBuild),
            Some((origin, false)) => {
                self.add_failed_build(origin.clone(), program, Op::Build);
                self.emit((origin, vec![Item::Gap("the recording ends in it".into())]));
            }
            None => {
                let position = self.failed_builds.get(&(program.object, program.builds));
                let op = position.map(|&it| &mut self.reader.script.steps[it].op);
                if let Some(Op::Build(own) | Op::RefusedBuild(own)) = op {
                    *own = Arc::new(program.clone());
                }
            }
        }
    }

    fn take(&mut self, call: &Call, state: &ProcessState) {
        self.failed_build = None;
        if self.reader.script.gap.is_some() {
            return;
        }
        if let Some(why) = self.reader.end_at(call) {
            let origin = self.origin(call);
            return self.emit((origin, vec![Item::Gap(why)]));
        }
        self.reader.follow_builds(call, state);
        let items = match call.signature.action {
            Action::Build(step) if call.status().is_some_and(|it| REFUSALS.contains(&it)) => {
                return self.refuse(call, state, step);
            }
            _ if call.failed() => return,
            Action::CreateUserEvent => return self.order.add_user_event(call.id),
            Action::SetUserEventStatus => return self.set_user_event(call, state),
            Action::Build(_) => {
                let (origin, program) =
                    (self.origin(call), call.created().or(call.object(Type::Program)));
                self.failed_build = call.is_open().then(|| (origin.clone(), false));
                return self.kernels.builders.extend(program.map(|it| (it, origin)));
            }
            Action::Finish | Action::WaitForEvents => vec![Item::Finish],
            Action::Flush => {
                vec![Item::Op(Op::Call(Invocation::new(cl!(clFlush), [Operand::Queue])))]
            }
            _ => self.reader.items(call, state),
        };
        if items.is_empty() && !call.is_enqueue() {
            return;
        }
        self.may_reach.extend(self.reader.may_reach(call).map(|what| (call.id, what)));
        let group = (self.origin(call), items);
        if call.freed().next().is_some() && !self.order.is_idle() {
            self.frees.push(group);
            return self.schedule(call, state, None);
        }
        self.schedule(call, state, Some(group));
    }

    fn schedule(&mut self, call: &Call, state: &ProcessState, group: Option<Group>) {
        let mut group = group.unwrap_or_else(|| (self.origin(call), Vec::new()));
        if call.is_enqueue() {
            let after = state.edges(call).filter_map(|edge| edge.call);
            let Some(ready) = self.order.add(call.id, after, group) else { return };
            group = ready;
        }
        self.emit(group);
    }

    fn finish(mut self) -> Script {
        if let Some(origin) = self.reader.script.steps.last().map(|last| last.origin.clone()) {
            self.push(&origin, Op::Call(Invocation::finish()));
        }
        let mut script = self.reader.script;
        for step in &mut script.steps {
            if let Op::Checked(checked) = &mut step.op {
                checked.recorded_ns = self.durations.get(&step.origin.call).copied();
                // A launch that did not end in the recording either has no excuse for a crash.
                let is_last = script.gap.as_ref().is_some_and(|it| it.0.call == step.origin.call);
                checked.may_reach.take_if(|_| is_last);
            }
        }
        lifetimes::add_releases(&mut script);
        script
    }
}

/// Those of the processes that did anything on a device. None if no process was captured whole.
pub fn read(trace: &Trace, progress: &Progress) -> Result<Option<Vec<Script>>> {
    let builder = |process| {
        Some(Builder {
            reader: Reader::new(process, Contents::of(process)?),
            order: Order::default(),
            frees: Vec::new(),
            kernels: Kernels::default(),
            is_busy: false,
            durations: FxHashMap::default(),
            names: FxHashMap::default(),
            may_reach: FxHashMap::default(),
            failed_build: None,
            failed_builds: FxHashMap::default(),
        })
    };
    let mut builders: Vec<_> = trace.processes.iter().map(AsRef::as_ref).map(builder).collect();
    let mut losses = trace.losses.clone();
    if builders.iter().all(Option::is_none) && losses.is_empty() {
        return Ok(None);
    }
    if losses.is_empty() {
        losses = trace.walk(progress, |item| {
            match item {
                TraceItem::Call(call, state) => {
                    builders[call.process.index].iter_mut().for_each(|it| it.take(call, state))
                }
                TraceItem::Command(command) => {
                    if let (Some(builder), Some(ns)) =
                        (&mut builders[command.process.index], command.duration())
                    {
                        builder.durations.insert(command.call, ns);
                    }
                }
                TraceItem::Program(process, program) => {
                    builders[process.index].iter_mut().for_each(|it| it.take_program(program))
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    if let Some(loss) = losses.first() {
        bail!("the trace is damaged or lacks calls, so its run cannot be replayed: {loss}");
    }
    let scripts = builders.into_iter().flatten().map(Builder::finish);
    Ok(Some(scripts.filter(|script| !script.steps.is_empty() || script.gap.is_some()).collect()))
}
