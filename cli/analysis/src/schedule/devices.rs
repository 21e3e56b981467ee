//! Learns from the trace whether a device runs commands concurrently, and what its usual delays are.

use super::task::{Edge, EdgeReason, Task, TaskRef};
use crate::distribution::Distribution;
use model::{Device, Object};
use std::rc::Rc;
use std::sync::Arc;

/// A device is concurrent if more than this share of its commands' time overlaps. Less may be clock error.
const CONCURRENT: f64 = 0.05;

/// A command waited for its device if it was ready for at least `HELD` nanoseconds, and for `HELD_FACTOR`
/// times the gap between the end of the other command and its own start.
const HELD: u64 = 50_000;
const HELD_FACTOR: u64 = 4;

/// With fewer delays than this, the shortest is taken as the usual one.
const FEW: u64 = 8;

/// The distribution of some delays, and its typical value.
pub struct Delays {
    all: Distribution,
    pub usual: u64,
    /// The count at which `usual` is next recomputed. Doing that for every delay would be slow.
    due: u64,
}

impl Default for Delays {
    fn default() -> Self {
        Self { all: Distribution::of_digits(2), usual: 0, due: 0 }
    }
}

impl Delays {
    pub fn add(&mut self, delay: u64) {
        self.all.add(delay);
        let count = self.all.count();
        if count >= self.due {
            // The first few delays include the device's start-up, so their median would be too high.
            self.usual = self.all.quantile(if count < FEW { 0.0 } else { 0.5 }).unwrap_or(0);
            self.due = count + count / 8 + 1;
        }
    }
}

#[derive(Default)]
pub struct DeviceBehaviour {
    pub name: Arc<str>,
    is_cpu: bool,
    /// The busy time of each engine. The first runs kernels, and the second runs transfers.
    busy: [u64; 2],
    /// Within one engine, and between the two: how long commands of different queues overlapped, and
    /// whether one command had to wait for another.
    overlap: [u64; 2],
    was_held: [bool; 2],
    pub has_queues: bool,
    /// The delay before a command starts: after its enqueue call, and after the previous command.
    latency: Delays,
    gap: Delays,
}

/// Builds a device's [`DeviceBehaviour`] from its commands.
pub struct DeviceObserver {
    pub behaviour: DeviceBehaviour,
    /// By engine: the command that ends last, with its queue.
    latest: [Option<(Rc<TaskRef>, Option<Object>)>; 2],
}

impl DeviceObserver {
    pub fn new(device: Option<&Device>) -> Self {
        let behaviour = DeviceBehaviour {
            name: device.map_or("the device".into(), Device::label),
            is_cpu: device.is_some_and(|device| device.answers.is_cpu()),
            ..DeviceBehaviour::default()
        };
        Self { behaviour, latest: Default::default() }
    }

    /// Adds a command, and its edges from the device's earlier ones. Commands must come in order of start.
    pub fn add(
        &mut self,
        (task, task_ref): (&Task, &Rc<TaskRef>),
        (queue, is_transfer): (Option<Object>, bool),
        edges: &mut Vec<Edge>,
    ) {
        let (behaviour, engine) = (&mut self.behaviour, usize::from(is_transfer));
        let ready = edges.iter().copied().max_by_key(|edge| edge.at);
        let delay = ready.map_or(0, |edge| task.start.saturating_sub(edge.at));
        let mut is_held = false;
        for (index, reason) in
            [EdgeReason::SameEngine, EdgeReason::OtherEngine].into_iter().enumerate()
        {
            let Some((other, its_queue)) = &self.latest[index ^ engine] else { continue };
            let is_known = |edge: &Edge| edges.iter().any(|it| it.register == edge.register);
            let Some(edge) = other.edge(reason).filter(|edge| !is_known(edge)) else { continue };
            behaviour.has_queues |= *its_queue != queue;
            let overlap = edge.at.min(task.end).saturating_sub(task.start);
            behaviour.overlap[index] = behaviour.overlap[index].saturating_add(overlap);
            let follows = task.start.checked_sub(edge.at).filter(|_| delay >= HELD);
            let was_held = follows.is_some_and(|after| after <= delay / HELD_FACTOR);
            behaviour.was_held[index] |= was_held;
            is_held |= was_held;
            // A command that was still running when this one began cannot have blocked it.
            if edge.at <= task.start {
                edges.push(if was_held { Edge { reason: EdgeReason::Held, ..edge } } else { edge });
            }
        }
        // A command that started within the usual latency of its call was not delayed by its predecessor.
        let enqueued = edges.first().map_or(0, |edge| edge.at);
        let was_kept = task.start.saturating_sub(enqueued) > behaviour.latency.usual / 8 * 9;
        match ready.filter(|edge| !edge.is_untimed).map(|edge| edge.reason) {
            Some(EdgeReason::Enqueue) if !is_held => behaviour.latency.add(delay),
            Some(EdgeReason::Dependency) if !is_held && was_kept => behaviour.gap.add(delay),
            _ => {}
        }
        behaviour.busy[engine] = behaviour.busy[engine].saturating_add(task.end - task.start);
        if self.latest[engine].as_ref().is_none_or(|(other, _)| other.end.get() <= task.end) {
            self.latest[engine] = Some((task_ref.clone(), queue));
        }
    }
}

impl DeviceBehaviour {
    /// Whether the device runs one kernel and one transfer at a time, as is assumed unless they overlapped.
    pub fn is_serial(&self) -> bool {
        let busy = self.busy[0].saturating_add(self.busy[1]);
        self.overlap[0] as f64 <= CONCURRENT * busy as f64
    }

    /// Whether transfers and kernels cannot overlap. By default a GPU is assumed to have a copy engine.
    pub fn has_one_engine(&self) -> bool {
        let least = self.busy[0].min(self.busy[1]);
        (self.is_cpu || self.was_held[1]) && self.overlap[1] as f64 <= CONCURRENT * least as f64
    }

    /// The usual time from a call to its command's start, and from one command to the next.
    pub fn delays(&self) -> [u64; 2] {
        let [latency, gap] = [self.latency.usual, self.gap.usual];
        [latency, if self.gap.all.count() < FEW { gap.min(latency) } else { gap }]
    }
}
