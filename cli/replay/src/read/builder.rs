//! Reads the script of each process that `--capture-all` has recorded.

use super::commands::{CallReader, Item, ReaderState};
use super::order::Order;
use crate::script::kernels::{self, Kernels};
use crate::script::{Checked, Invocation, Op, Operand, Origin, Script, Step, lifetimes};
use anyhow::{Result, bail, ensure};
use collector::api::constants::*;
use collector::api::{Action, BuildStep, Role, Status, Type};
use collector::cl;
use collector::format::contents::Fact;
use collector::format::metadata::Omission;
use model::{Call, Contents, Object, ProcessState, Program, Trace, TraceItem};
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::Arc;
use terminal::{Progress, units};

/// The errors with which a driver refuses a build, a compilation or a link, or the options of one.
const REFUSALS: [Status; 6] = [
    CL_BUILD_PROGRAM_FAILURE,
    CL_COMPILE_PROGRAM_FAILURE,
    CL_LINK_PROGRAM_FAILURE,
    CL_INVALID_BUILD_OPTIONS,
    CL_INVALID_COMPILER_OPTIONS,
    CL_INVALID_LINKER_OPTIONS,
];

/// What one call of the application's comes to.
type Group = (Origin, Vec<Item>);

#[derive(Default)]
struct Builder {
    script: Script,
    earlier: ReaderState,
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

/// Why nothing can be replayed from this call on.
fn end_at(call: &Call, contents: &Contents) -> Option<String> {
    let is_past = |omission: &Omission| match omission {
        Omission::Paused(ticks) | Omission::Resumed(ticks) => *ticks <= call.key().entry,
        _ => true,
    };
    if call.process.recording.omissions.iter().any(is_past) {
        return Some("calls before it were not recorded".into());
    }
    let limit = || units::bytes(contents.limit);
    (contents.facts(call.key()).contains(&Fact::LimitReached))
        .then(|| format!("capturing reached its limit of {}; raise --capture-limit", limit()))
}

impl Builder {
    fn push(&mut self, origin: &Origin, op: Op) {
        let step = Step { origin: origin.clone(), op };
        for call in step.calls() {
            self.is_busy = !call.blocks() && (self.is_busy || call.entry().command().is_some());
        }
        self.script.steps.push(step);
    }

    /// The calls of a command buffer set all arguments, so that they can be repeated.
    fn spell_out(&mut self, origin: &Origin, items: Vec<Item>) -> Vec<Invocation> {
        let mut calls = Vec::new();
        for item in items {
            match item {
                Item::Op(Op::Call(call)) => calls.push(call),
                Item::Launch(launch, _) => {
                    self.kernels.create(&launch, origin, &mut self.script);
                    calls.extend(self.kernels.bind(&launch, &self.script.memories, true));
                    calls.push(kernels::enqueue(&launch));
                }
                _ => {}
            }
        }
        calls
    }

    fn emit(&mut self, (origin, items): Group) {
        for item in items {
            if self.script.gap.is_some() {
                return;
            }
            let (calls, launch, outputs) = match item {
                Item::Launch(launch, outputs) => {
                    self.kernels.create(&launch, &origin, &mut self.script);
                    for call in self.kernels.bind(&launch, &self.script.memories, false) {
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
                Item::Gap(why) => return self.script.gap = Some((origin, why)),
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
        let steps = &mut self.script.steps;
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
        self.script.steps.push(Step { origin, op: Op::RefusedBuild(Arc::new(linked)) });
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
                let op = position.map(|&it| &mut self.script.steps[it].op);
                if let Some(Op::Build(own) | Op::RefusedBuild(own)) = op {
                    *own = Arc::new(program.clone());
                }
            }
        }
    }

    fn take(&mut self, call: &Call, state: &ProcessState, contents: &Contents) {
        self.failed_build = None;
        if self.script.gap.is_some() {
            return;
        }
        if let Some(why) = end_at(call, contents) {
            let origin = self.origin(call);
            return self.emit((origin, vec![Item::Gap(why)]));
        }
        self.earlier.device_builds.follow(call, state);
        let facts = contents.facts(call.key());
        let items = match call.signature.action {
            Action::Build(step)
                if call.status().is_some_and(|it| REFUSALS.contains(&Status::from_code(it))) =>
            {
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
            _ => {
                let (script, earlier, mut items) =
                    (&mut self.script, &mut self.earlier, Vec::new());
                let joined = CallReader { call, state, facts, script, earlier }.join(&mut items);
                items.extend(joined.err().map(|why| Item::Gap(why.to_string())));
                items
            }
        };
        if items.is_empty() && !call.is_enqueue() {
            return;
        }
        self.may_reach.extend(facts.iter().find_map(|fact| match fact {
            Fact::MayReach(what) => Some((call.id, what.clone())),
            _ => None,
        }));
        let mut group = (self.origin(call), items);
        if call.freed().next().is_some() && !self.order.is_idle() {
            self.frees.push((group.0.clone(), std::mem::take(&mut group.1)));
        }
        let ready = match call.is_enqueue() {
            true => self.order.add(call.id, state.edges(call).filter_map(|edge| edge.call), group),
            false => Some(group),
        };
        ready.into_iter().for_each(|group| self.emit(group));
    }

    fn finish(mut self) -> Script {
        if let Some(origin) = self.script.steps.last().map(|last| last.origin.clone()) {
            self.push(&origin, Op::Call(Invocation::finish()));
        }
        let mut script = self.script;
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

/// Whether `--capture-all` has recorded any process.
pub fn is_whole(trace: &Trace) -> bool {
    trace.processes.iter().any(|process| process.recording.contents.is_some())
}

/// The scripts of the processes that did anything on a device. There is at least one.
pub fn whole_run(path: &Path, trace: &Trace, progress: &Progress) -> Result<Vec<Script>> {
    let builders = trace.processes.iter().map(|process| {
        let contents = process.recording.contents.and_then(|_| Contents::of(process))?;
        let (trace, pid, process) = (path.into(), process.pid, process.index);
        let script = Script { trace, process, pid, ..Script::default() };
        Some((Builder { script, ..Builder::default() }, contents))
    });
    let mut builders: Vec<_> = builders.collect();
    let mut losses = trace.losses.clone();
    ensure!(
        is_whole(trace) || !losses.is_empty(),
        "{path:?} does not hold a whole run; record one with `cltrace run --capture-all`"
    );
    if losses.is_empty() {
        losses = trace.walk(progress, |item| {
            match item {
                TraceItem::Call(call, state) => {
                    if let Some((builder, contents)) = &mut builders[call.process.index] {
                        builder.take(call, state, contents);
                    }
                }
                TraceItem::Command(command) => {
                    if let Some((builder, _)) = &mut builders[command.process.index] {
                        builder.durations.extend(command.duration().map(|ns| (command.call, ns)));
                    }
                }
                TraceItem::Program(process, program) => {
                    builders[process.index].iter_mut().for_each(|it| it.0.take_program(program))
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    if let Some(loss) = losses.first() {
        bail!("the trace is damaged or lacks calls, so its run cannot be replayed: {loss}");
    }
    let scripts = builders.into_iter().flatten().map(|(builder, _)| builder.finish());
    let scripts: Vec<_> = scripts.filter(|it| !it.steps.is_empty() || it.gap.is_some()).collect();
    ensure!(!scripts.is_empty(), "{path:?} has no command to replay");
    Ok(scripts)
}
