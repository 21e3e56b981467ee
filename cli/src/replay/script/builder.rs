//! Reads the script of each process that `--capture-all` has recorded.

use super::commands::{Item, Reader};
use super::kernels::{self, Kernels};
use super::order::Order;
use super::{Checked, Invocation, Op, Operand, Origin, Script, Step, lifetimes};
use crate::model::{Call, Contents, ProcessState, ProgressSink, Trace, TraceItem};
use crate::output::listing;
use anyhow::{Result, bail};
use collector::api::{Action, Type};
use collector::cl;
use rustc_hash::FxHashMap;
use std::sync::Arc;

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
    /// The build in which the process died.
    fatal_build: Option<Origin>,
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
            let checked = Checked { calls, launch, outputs, recorded_ns: None };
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

    fn take(&mut self, call: &Call, state: &ProcessState) {
        if self.reader.script.gap.is_some() {
            return;
        }
        if let Some(why) = self.reader.end_at(call) {
            let origin = self.origin(call);
            return self.emit((origin, vec![Item::Gap(why)]));
        }
        let items = match call.signature.action {
            _ if call.failed() => return,
            Action::CreateUserEvent => return self.order.add_user_event(call.id),
            Action::SetUserEventStatus => return self.set_user_event(call, state),
            Action::Build(_) => {
                let (origin, program) =
                    (self.origin(call), call.created().or(call.object(Type::Program)));
                self.fatal_build = call.is_open().then(|| origin.clone());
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
            }
        }
        lifetimes::add_releases(&mut script);
        script
    }
}

/// Those of the processes that did anything on a device. None if no process was captured whole.
pub fn read(trace: &Trace, progress: &dyn ProgressSink) -> Result<Option<Vec<Script>>> {
    let builder = |process| {
        Some(Builder {
            reader: Reader::new(process, Contents::of(process)?),
            order: Order::default(),
            frees: Vec::new(),
            kernels: Kernels::default(),
            is_busy: false,
            durations: FxHashMap::default(),
            names: FxHashMap::default(),
            fatal_build: None,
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
                    if let Some(builder) = &mut builders[process.index]
                        && let Some(origin) = builder.fatal_build.take()
                    {
                        let build = builder.kernels.build(&Arc::new(program.clone()), &origin);
                        builder.reader.script.steps.extend(build);
                        builder.emit((origin, vec![Item::Gap("the recording ends in it".into())]));
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    if let Some(loss) = losses.first() {
        bail!(
            "the trace is damaged or lacks calls, so its run cannot be replayed: {}",
            listing::loss(loss)
        );
    }
    let scripts = builders.into_iter().flatten().map(Builder::finish);
    Ok(Some(scripts.filter(|script| !script.steps.is_empty() || script.gap.is_some()).collect()))
}
