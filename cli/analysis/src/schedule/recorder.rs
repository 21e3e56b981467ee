//! Chooses the calls that become tasks, and takes their edges from the dependency graph.

use super::Schedule;
use super::pending::PendingCalls;
use super::pending_call::{Enqueued, PendingCall};
use super::queues::QueueTail;
use super::script::ScriptPosition;
use super::sources::Activity;
use super::task::{TaskRef, TaskRefs};
use crate::overhead;
use crate::ranks::{RankTotals, Ranks};
use crate::window::Window;
use anyhow::Result;
use collector::api::constants::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use collector::api::{Action, Role, Subject, Type};
use model::graph::Node;
use model::{Call, Command, Object, ProcessState, PrunedMap, Time, Trace, TraceItem};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use std::sync::{Arc, Weak};

/// A call that is normally short, such as a query, still becomes a task if it takes this long.
const LONG: u64 = 100_000;

/// An event is remembered for this many later commands, even if the graph has dropped its command.
const RECENT: u64 = 4096;

/// A thread counts as waiting for an event once it has polled it this often without success.
const POLLS: u32 = 2;

#[derive(Default)]
struct ThreadState {
    number: u32,
    /// The end of its latest call. None before its first.
    busy_until: Option<Time>,
    /// The time since the thread's latest task that was spent in short calls, and in the tracer.
    short_calls: u64,
    tracer: u64,
    /// The latest short call. It becomes a task if it is the thread's last call.
    tail: Option<PendingCall>,
    /// When the thread began to poll an unfinished event, and how many times it has polled.
    polling: Option<(Time, u32)>,
    /// Whether the thread's latest call was such a poll.
    has_just_polled: bool,
    script: ScriptPosition,
}

impl ThreadState {
    /// Counts a short call, which does not become a task.
    #[inline]
    fn pass(&mut self, call: &Call, end: Time) {
        // Looking up a site is the slowest step here, so consecutive equal calls reuse one.
        let tail = match &mut self.tail {
            Some(tail)
                if tail.caller == call.caller() && tail.function == call.function_index() =>
            {
                tail
            }
            tail => {
                tail.insert(PendingCall { site: Some(call.site()), ..PendingCall::of(call, end) })
            }
        };
        (tail.id, tail.start, tail.end) = (call.id, call.start, end);
        (tail.thread, tail.short_calls, tail.tracer) = (self.number, self.short_calls, self.tracer);
        (self.busy_until, self.has_just_polled) = (Some(end), false);
        self.short_calls = self.short_calls.saturating_add(end.since(call.start));
        self.tracer += overhead::PER_CALL;
    }
}

/// A command or a user event that an edge can refer to, by the id of its call.
struct EdgeTarget {
    task_ref: Rc<TaskRef>,
    /// None for a user event that has not been set.
    node: Option<Weak<Node>>,
    serial: u64,
}

/// Builds a schedule from a trace, one item at a time.
pub struct ScheduleRecorder<'a> {
    /// By process, thread, and whether the calls are nested in another call.
    threads: FxHashMap<(usize, u32, bool), ThreadState>,
    targets: PrunedMap<u64, EdgeTarget>,
    queues: FxHashMap<(usize, Object), QueueTail>,
    commands: u64,
    pending: PendingCalls<'a>,
    ranks: Ranks,
    extent: Option<[Time; 2]>,
}

/// What a group of ranks has recorded, before the slowest rank of the job is known.
pub(super) struct RankGroup {
    /// Its `extent` and `rank` are not set yet.
    pub schedule: Schedule,
    pub extent: Option<[Time; 2]>,
    pub ranks: Vec<RankTotals>,
}

/// Whether a call is too minor to become a task, unless it takes long.
fn is_short(call: &Call) -> bool {
    let (function, is_event) =
        (call.signature, |role| call.signature.param(role).map(|it| it.ty) == Some(Type::Event));
    matches!(
        function.action,
        Action::SetArgument | Action::SetExecutionInfo | Action::Query(_) | Action::Flush
    ) || function.has(Role::Retains)
        || is_event(Role::Releases)
}

impl<'a> ScheduleRecorder<'a> {
    /// `window` decides what the sources' totals count.
    pub fn new(trace: &'a Trace, window: &Window) -> Self {
        Self {
            threads: FxHashMap::default(),
            targets: PrunedMap::default(),
            queues: FxHashMap::default(),
            commands: 0,
            pending: PendingCalls::new(trace, window.clone()),
            ranks: Ranks::default(),
            extent: None,
        }
    }

    #[inline]
    pub fn add(&mut self, item: TraceItem) {
        match item {
            TraceItem::Call(call, state) => self.add_call(call, state),
            TraceItem::Command(command) => self.add_command(command),
            _ => {}
        }
    }

    fn reach(&mut self, start: Time, end: Time) {
        let [_, last] = self.extent.get_or_insert([start; 2]);
        *last = end.max(*last);
    }

    fn add_command(&mut self, command: &Command) {
        self.ranks.add_command(command);
        if let Ok(times) = command.times {
            self.reach(times.start, times.end);
            if let Some(thread) = self.threads.get_mut(&(command.process.index, command.tid, false))
            {
                thread.tracer += command.polling_ns;
            }
        }
        self.pending.conclude(command);
    }

    fn add_call(&mut self, call: &Call, state: &ProcessState) {
        let (process, end) = (call.process.index, call.outcome.end().unwrap_or(call.start));
        self.reach(call.start, end);
        self.ranks.add_call(call, &Window::default());
        let asks_status = call.signature.action == Action::Query(Subject::Event);
        if !asks_status
            && end.since(call.start) < LONG
            && is_short(call)
            && let Some(thread) = self.threads.get_mut(&(process, call.tid, false))
            && thread.busy_until <= Some(call.start)
        {
            return thread.pass(call, end);
        }
        let outer = self.threads.get(&(process, call.tid, false));
        let key = (process, call.tid, outer.is_some_and(|it| it.busy_until > Some(call.start)));
        let (number, is_known) = (self.threads.len() as u32, self.threads.get(&key));
        let (polled, is_first) = (is_known.and_then(|it| it.polling), is_known.is_none());
        let mut task = PendingCall::of(call, end);
        if task.activity == Activity::Build
            && let Some(program) =
                call.object(Type::Program).and_then(|it| state.programs.program(it))
            && !program.code.binaries.is_empty()
        {
            task.activity = Activity::BinaryBuild;
        }
        let status = (asks_status && call.asks(CL_EVENT_COMMAND_EXECUTION_STATUS))
            .then(|| call.answer())
            .flatten();
        let is_unfinished = status.is_some_and(|status| status as i32 > CL_COMPLETE);
        match polled.filter(|&(_, polls)| status.is_some() && !is_unfinished && polls >= POLLS) {
            Some((since, _)) => {
                let signal = call.object(Type::Event).and_then(|event| state.graph.signal(event));
                task.awaited =
                    signal.and_then(|it| self.task_ref(it.origin())).into_iter().collect();
                (task.activity, task.start) = (Activity::Wait, since);
            }
            None => self.link(call, state, &mut task),
        }

        let thread = self
            .threads
            .entry(key)
            .or_insert_with(|| ThreadState { number, ..ThreadState::default() });
        thread.busy_until = Some(end);
        (task.thread, task.short_calls, task.tracer) =
            (thread.number, thread.short_calls, thread.tracer);
        let is_long = end.since(call.start) >= LONG && !is_unfinished;
        if !is_first && !is_long && task.activity == Activity::OtherCall && is_short(call) {
            if is_unfinished {
                thread.polling.get_or_insert((call.start, 0)).1 += 1;
            } else if status.is_some() {
                thread.polling = None;
            }
            thread.pass(call, end);
            return thread.has_just_polled = is_unfinished;
        }
        let hashed = call.digest().and_then(|_| state.memory.bytes(call));
        thread.tracer = overhead::PER_CALL + hashed.map_or(0, overhead::of_hashing);
        (thread.short_calls, thread.tail, thread.polling) = (0, None, None);
        let site = state.enqueued.as_ref().map_or_else(|| call.site(), |it| it.site.clone());
        (task.script, task.site) = (thread.script.pass(&site, task.function), Some(site));
        self.pending.add(task);
    }

    fn task_ref(&self, call: u64) -> Option<Rc<TaskRef>> {
        Some(self.targets.get(&call)?.task_ref.clone())
    }

    /// Gives a call and its command their dependencies, and registers them as targets for later edges.
    fn link(&mut self, call: &Call, state: &ProcessState, task: &mut PendingCall) {
        let process = call.process.index;
        let signal = || state.graph.signal(call.object(Type::Event)?);
        match call.signature.action {
            _ if state.enqueued.is_some() || state.awaited.is_some() => {}
            Action::CreateUserEvent if !call.failed() => {
                self.targets
                    .insert(call.id, EdgeTarget { task_ref: Rc::default(), node: None, serial: 0 });
                return;
            }
            Action::SetUserEventStatus if !call.failed() => {
                let target = signal().and_then(|it| self.targets.get_mut(&it.origin()));
                if let Some(target) = target.filter(|it| it.node.is_none()) {
                    (target.node, target.serial) = (Some(Weak::new()), self.commands);
                    task.task_ref = Some(target.task_ref.clone());
                }
                return;
            }
            Action::SetEventCallback => {
                let task_ref = signal().and_then(|it| self.task_ref(it.origin()));
                return task_ref.into_iter().for_each(|task_ref| task_ref.notifies.set(true));
            }
            _ => return,
        }
        let mut task_refs = TaskRefs::new();
        if [Role::Waits, Role::AwaitsSemaphores].into_iter().any(|it| call.object(it).is_some()) {
            let listed =
                state.edges(call).filter(|it| it.through.is_some_and(|it| it.kind != Type::Queue));
            task_refs.extend(listed.filter_map(|edge| self.task_ref(edge.call?)));
        }
        let Some(node) = &state.enqueued else {
            let finished = call.object(Type::Queue);
            let queue = finished.and_then(|it| self.queues.get_mut(&(process, it)));
            task.join = queue.and_then(|queue| queue.finish(&mut task_refs));
            let of_event = || state.graph.signal(call.object(Role::Waits)?)?.queue();
            (task.queue, task.awaited) = (finished.or_else(of_event), task_refs);
            return;
        };
        let task_ref = Rc::<TaskRef>::default();
        let is_in_order = state.graph.queue(node.queue).is_none_or(|it| it.is_in_order());
        let queue = self.queues.entry((process, node.queue)).or_default();
        task.join = queue.add(call, is_in_order, &task_ref, &mut task_refs);
        self.commands += 1;
        if [Role::Creates, Role::SignalsSemaphores].into_iter().any(|it| call.object(it).is_some())
        {
            let serial = self.commands;
            self.targets.prune(|_, it| {
                it.node.as_ref().is_none_or(|node| node.strong_count() > 0)
                    || it.serial + RECENT > serial
                    || Rc::strong_count(&it.task_ref) > 1
            });
            let target =
                EdgeTarget { task_ref: task_ref.clone(), node: Some(Arc::downgrade(node)), serial };
            self.targets.insert(call.id, target);
        }
        task.queue = Some(node.queue);
        task.enqueued = Some(Box::new(Enqueued::new(node, task_ref, task_refs)));
    }

    pub(super) fn into_group(mut self) -> Result<RankGroup> {
        let (mut tails, mut polling) = (Vec::new(), FxHashSet::default());
        for mut thread in self.threads.into_values() {
            let Some(mut tail) = thread.tail else { continue };
            tail.script = tail.site.as_ref().and_then(|it| thread.script.pass(it, tail.function));
            // Polling that continues until the process ends is treated as a wait that never returned.
            if let Some((since, _)) = thread.polling.filter(|&(_, polls)| polls >= POLLS)
                && thread.has_just_polled
            {
                (tail.start, tail.end, tail.short_calls, tail.tracer) = (since, since, 0, 0);
                polling.insert(tail.process);
            }
            tails.push(tail);
        }
        tails.sort_by_key(|tail| tail.id);
        tails.into_iter().for_each(|tail| self.pending.add(tail));
        let order = self.pending.finish();
        let schedule = Schedule {
            tape: order.tape.finish()?,
            registers: order.registers.count.get() as usize,
            sources: order.sources,
            devices: order.devices.into_iter().map(|it| it.behaviour).collect(),
            extent: Default::default(),
            rank: None,
            wake: order.wake.usual,
            tracer: order.tracer,
            last: (0..).zip(order.last).filter_map(|(process, it)| Some((process, it?))).collect(),
            polling,
        };
        Ok(RankGroup { schedule, extent: self.extent, ranks: self.ranks.rows() })
    }
}
