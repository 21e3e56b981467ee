//! Writes tasks to the tape in time order, and adds their edges.
//!
//! The order of the calls would be wrong: a command may wait for a user event that a later call sets, or
//! for a later command that got the device first.

use super::devices::{Delays, DeviceObserver};
use super::handover::Handovers;
use super::sources::{Activity, TaskSource, TaskSources};
use super::tape::Tape;
use super::task::{Edge, EdgeReason, Join, Registers, Task, TaskKind, TaskRef, TaskRefs};
use model::Object;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A wait that lasts this much longer than its events may have waited for the whole queue, as on Intel's
/// runtime for CPUs.
const OUTLASTS: u64 = 200_000;

/// A task that has its times, and is not on the tape yet.
pub struct PendingTask {
    pub task: Task,
    pub task_ref: Rc<TaskRef>,
    /// The previous task of its thread or, for a command, its enqueue call.
    pub after: Option<Rc<TaskRef>>,
    pub dependencies: TaskRefs,
    /// A command's queue, or the queue that a wait may have drained.
    pub queue: Option<(usize, Object)>,
}

/// The task of a process that ends last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastTask {
    pub end: u64,
    /// The task's position on the tape.
    pub position: u64,
    pub rank: Option<u32>,
}

#[derive(Default)]
pub struct TapeWriter {
    /// The tasks that are not written yet, by time and serial number.
    waiting: BTreeMap<(u64, u64), PendingTask>,
    added: u64,
    pub tape: Tape,
    pub sources: TaskSources,
    pub devices: Vec<DeviceObserver>,
    /// The delays from the end of a command to the return of the wait for it.
    pub wake: Delays,
    /// The tracer's total nanoseconds in all tasks.
    pub tracer: u64,
    pub registers: Rc<Registers>,
    /// By process.
    handovers: Vec<Handovers>,
    /// By rank.
    between_processes: FxHashMap<Option<u32>, Handovers>,
    /// The task that ends last, by process.
    pub last: Vec<Option<LastTask>>,
    /// The command of each queue that started last.
    pub started: FxHashMap<(usize, Object), Rc<TaskRef>>,
    edges: Vec<Edge>,
}

impl TapeWriter {
    pub fn new(processes: usize) -> Self {
        let handovers = (0..processes).map(|_| Handovers::default()).collect();
        Self { handovers, last: vec![None; processes], ..Self::default() }
    }

    /// Adds a task, to be written at `time` but after all of its dependencies.
    pub fn add(&mut self, time: u64, pending: PendingTask) {
        let before = pending.after.iter().chain(&pending.dependencies);
        let time = before.map(|task_ref| task_ref.order.get()).fold(time, u64::max);
        pending.task_ref.order.set(time);
        pending.task_ref.end.set(pending.task.end);
        pending.task_ref.estimates.set(0);
        pending.task_ref.is_untimed.set(pending.task.is_untimed);
        self.added += 1;
        self.waiting.insert((time, self.added), pending);
    }

    /// Adds a join, whose members must all have been added. `source` is any source of their process.
    pub fn join(&mut self, Join { task_ref, members }: Join, source: u32, now: u64) {
        let end = members.iter().map(|it| it.end.get()).max().unwrap_or(0);
        // An estimated end no longer counts as one once a wait for that command has returned.
        let is_untimed = members.iter().any(|it| it.is_untimed.get() && !it.was_awaited.get());
        let task =
            Task { kind: TaskKind::Join, source, start: end, end, is_untimed, ..Task::default() };
        self.add(
            now,
            PendingTask { task, task_ref, after: None, dependencies: members, queue: None },
        );
    }

    /// Writes the tasks up to `time`. No task that is added later may come before that.
    pub fn write_until(&mut self, time: u64) {
        while let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= time) {
            let pending = first.remove();
            self.write(pending);
        }
    }

    fn write(
        &mut self,
        PendingTask { mut task, task_ref, after, dependencies, queue }: PendingTask,
    ) {
        self.edges.clear();
        let reason =
            if task.kind == TaskKind::Command { EdgeReason::Enqueue } else { EdgeReason::Thread };
        let own = match after {
            None if task.kind == TaskKind::Call => self.origin_of_thread(task.source),
            after => after.and_then(|it| it.edge(reason)),
        };
        // A command may start before its call has returned.
        self.edges.extend(own.map(|edge| Edge { at: edge.at.min(task.start), ..edge }));
        self.edges.extend(dependencies.iter().filter_map(|it| it.edge(EdgeReason::Dependency)));
        task.register = task_ref.take_register(&self.registers);
        match task.kind {
            TaskKind::Call => self.resume(&task),
            TaskKind::Command => {
                let activity = self.sources[task.source].activity;
                if activity != Activity::OtherCommand && !task.is_untimed {
                    let queue = (queue.map(|it| it.1), activity == Activity::Transfer);
                    self.devices[task.place as usize].add(
                        (&task, &task_ref),
                        queue,
                        &mut self.edges,
                    );
                }
                self.started.extend(queue.map(|queue| (queue, task_ref.clone())));
            }
            TaskKind::Return => {
                let asked = self.edges.iter().map(|edge| edge.at).max().unwrap_or(task.start);
                if asked > task.start && !self.edges.iter().any(|edge| edge.is_untimed) {
                    self.wake.add(task.end.saturating_sub(asked));
                }
                let drained =
                    queue.and_then(|queue| self.started.get(&queue)?.edge(EdgeReason::Held));
                self.edges.extend(drained.filter(|edge| {
                    let beyond = edge.at.saturating_sub(asked);
                    beyond >= OUTLASTS && (edge.at..=edge.at + beyond / 4).contains(&task.end)
                }));
            }
            TaskKind::Join => {}
        }
        if !task.is_untimed && task.kind != TaskKind::Join {
            let TaskSource { process, rank, .. } = self.sources[task.source];
            let last = &mut self.last[process];
            *last = (*last).max(Some(LastTask { end: task.end, position: self.tape.length, rank }));
        }
        self.tracer = self.tracer.saturating_add(task.tracer).saturating_add(task.tracer_within);
        self.tape.push(task, &self.edges);
        if matches!(task.kind, TaskKind::Call | TaskKind::Return) || task_ref.notifies.get() {
            self.rest(&task, task_ref);
        }
    }

    /// The edge to a thread's first call: from its process's latest task, or else from another process's.
    fn origin_of_thread(&self, source: u32) -> Option<Edge> {
        let TaskSource { process, rank, .. } = self.sources[source];
        match &self.handovers[process].latest {
            Some(latest) => latest.edge(EdgeReason::Thread),
            None => self.between_processes.get(&rank)?.latest.as_ref()?.edge(EdgeReason::Spawn),
        }
    }

    /// Adds edges to a call from the threads and processes that it may have waited for.
    fn resume(&mut self, task: &Task) {
        let TaskSources { all, intervals, .. } = &mut self.sources;
        let (source, edges) = (&all[task.source as usize], &mut self.edges);
        let threads = &mut self.handovers[source.process];
        if source.command.is_some() || source.activity == Activity::Wait {
            threads.note_role(task.place, source.command.is_some());
        }
        let pause = [edges.first().map_or(task.start, |it| it.at), task.start];
        let (interval, known) = (&mut intervals[task.interval as usize], edges.len());
        (interval.count, interval.total) =
            (interval.count + 1, interval.total.saturating_add(pause[1] - pause[0]));
        threads.resume(task.place, task.start, intervals);
        threads.examine((task.place, task.interval), pause, edges, intervals);
        if let Some(processes) = self.between_processes.get_mut(&source.rank) {
            processes.resume(source.process as u32, task.start, intervals);
            if edges.len() == known {
                processes.examine((source.process as u32, task.interval), pause, edges, intervals);
            }
        }
    }

    /// Notes that a call has returned or has begun to wait, or that a command with a callback has run.
    fn rest(&mut self, task: &Task, task_ref: Rc<TaskRef>) {
        let TaskSource { process, rank, activity, .. } = self.sources[task.source];
        let (is_host, now) = (task.kind != TaskKind::Command, task_ref.order.get());
        let is_quiet = task.kind != TaskKind::Call || activity != Activity::Wait;
        let rest = |handovers: &mut Handovers, thread: u32| {
            if is_host {
                handovers.latest = Some(task_ref.clone());
            }
            is_quiet.then(|| handovers.rest(is_host.then_some(thread), &task_ref)).flatten()
        };
        if let Some(join) = rest(&mut self.handovers[process], task.place) {
            self.join(join, task.source, now);
        }
        if self.handovers.len() > 1 && is_host {
            let processes =
                self.between_processes.entry(rank).or_insert_with(Handovers::between_processes);
            if let Some(join) = rest(processes, process as u32) {
                self.join(join, task.source, now);
            }
        }
    }

    pub fn finish(&mut self) {
        self.write_until(u64::MAX);
        let threads = self.handovers.drain(..);
        let all = threads.chain(self.between_processes.drain().map(|it| it.1));
        all.for_each(|it| it.finish(&mut self.sources.intervals));
    }
}
