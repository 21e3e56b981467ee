//! Puts tasks on the tape in the order of their times, and draws their edges.
//!
//! The order of the calls would not do: a command may wait for a user event that a later call sets,
//! or for a later command that got the device first.

use super::devices::Observer;
use super::handover::Handovers;
use super::sources::{Activity, Sources};
use super::tape::Tape;
use super::task::{Edge, Kind, Point, Registers, Task, Why};
use crate::model::Object;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A wait that outlasts what it asked for by so long may have waited for the whole queue, as on
/// Intel's runtime for CPUs.
const OUTLASTS: u64 = 200_000;

pub type Points = SmallVec<[Rc<Point>; 2]>;

/// A task that has its times, and is not on the tape yet.
pub struct Draft {
    pub task: Task,
    pub point: Rc<Point>,
    /// The task before it on its thread, or a command's call.
    pub after: Option<Rc<Point>>,
    pub dependencies: Points,
    /// A command's queue, or that which a wait may have drained.
    pub queue: Option<(usize, Object)>,
}

#[derive(Default)]
pub struct Order {
    /// By the time and a serial number.
    waiting: BTreeMap<(u64, u64), Draft>,
    added: u64,
    pub tape: Tape,
    pub sources: Sources,
    pub devices: Vec<Observer>,
    pub registers: Rc<Registers>,
    /// By rank.
    handovers: FxHashMap<Option<u32>, Handovers>,
    /// By rank: the latest end of a task, and its position.
    pub last: FxHashMap<Option<u32>, (u64, u64)>,
    /// The command of each queue that started last.
    pub started: FxHashMap<(usize, Object), Rc<Point>>,
    edges: Vec<Edge>,
}

impl Order {
    /// It is to come at `time`, but after all that it depends on.
    pub fn add(&mut self, time: u64, draft: Draft) {
        let before = draft.after.iter().chain(&draft.dependencies);
        let time = before.map(|point| point.order.get()).fold(time, u64::max);
        draft.point.order.set(time);
        draft.point.end.set(draft.task.end);
        draft.point.is_untimed.set(draft.task.is_untimed);
        self.added += 1;
        self.waiting.insert((time, self.added), draft);
    }

    /// No task that is still to be added comes before `time`.
    pub fn write_until(&mut self, time: u64) {
        while let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= time) {
            let draft = first.remove();
            self.write(draft);
        }
    }

    fn write(&mut self, Draft { mut task, point, after, dependencies, queue }: Draft) {
        let (edges, source) = (&mut self.edges, &self.sources.all[task.source as usize]);
        let (rank, activity) = (source.rank, source.activity);
        let handovers = self.handovers.entry(rank).or_default();
        edges.clear();
        let why = if task.kind == Kind::Command { Why::Enqueue } else { Why::Thread };
        let own = after.as_ref().or(handovers.latest.as_ref()).and_then(|it| it.edge(why));
        // A command may start before its call has returned.
        edges.extend(own.map(|edge| Edge { at: edge.at.min(task.start), ..edge }));
        edges.extend(dependencies.iter().filter_map(|it| it.edge(Why::Dependency)));
        task.register = point.take_register(&self.registers);
        match task.kind {
            Kind::Call => {
                if source.command.is_some() || activity == Activity::Wait {
                    handovers.note_role(task.place, source.command.is_some());
                }
                let (legs, from) =
                    (&mut self.sources.legs, edges.first().map_or(task.start, |it| it.at));
                let leg = &mut legs[task.leg as usize];
                leg.total = leg.total.saturating_add(task.start - from);
                handovers.resume(task.place, task.start, legs);
                handovers.examine((task.place, task.leg), [from, task.start], edges, legs);
            }
            Kind::Command => {
                if activity != Activity::OtherCommand && !task.is_untimed {
                    let queue = (queue.map(|it| it.1), activity == Activity::Transfer);
                    self.devices[task.place as usize].add((&task, &point), queue, edges);
                }
                self.started.extend(queue.map(|queue| (queue, point.clone())));
                if point.notifies.get() {
                    handovers.rest(None, &point);
                }
            }
            Kind::Return => {
                let asked = edges.iter().map(|edge| edge.at).max().unwrap_or(task.start);
                let drained = queue.and_then(|queue| self.started.get(&queue)?.edge(Why::Held));
                edges.extend(drained.filter(|edge| {
                    let beyond = edge.at.saturating_sub(asked);
                    beyond >= OUTLASTS && (edge.at..=edge.at + beyond / 4).contains(&task.end)
                }));
            }
        }
        if task.kind != Kind::Command {
            if task.kind == Kind::Return || activity != Activity::Wait {
                handovers.rest(Some(task.place), &point);
            }
            handovers.latest = Some(point);
        }
        if !task.is_untimed {
            let last = self.last.entry(rank).or_default();
            *last = (*last).max((task.end, self.tape.length));
        }
        self.tape.push(task, edges);
    }

    pub fn finish(&mut self) {
        self.write_until(u64::MAX);
        self.handovers.drain().for_each(|(_, it)| it.finish(&mut self.sources.legs));
    }
}
