//! What a device was seen to do: whether it runs commands at once, and its usual delays.

use super::task::{Edge, Point, Task, Why};
use crate::analysis::distribution::Distribution;
use crate::model::{Device, Object};
use collector::api::constants::{CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU};
use std::rc::Rc;
use std::sync::Arc;

/// Commands run at once if this share of their time overlaps. Less is the clocks' error.
const CONCURRENT: f64 = 0.05;

/// A command waited for its device if it was ready for so long, and for so many times the delay with
/// which it then followed another.
const HELD: u64 = 50_000;
const HELD_FACTOR: u64 = 4;

/// Of fewer delays, the shortest counts as usual.
const FEW: u64 = 8;

/// Kernels, or transfers.
#[derive(Default)]
struct Engine {
    /// The command that ends last, with its queue.
    latest: Option<(Rc<Point>, Option<Object>)>,
    busy: u64,
}

pub struct Habits {
    pub name: Arc<str>,
    is_cpu: bool,
    engines: [Engine; 2],
    /// Within an engine, and between the two: for how long commands of different queues overlapped,
    /// and whether one was held behind another.
    overlap: [u64; 2],
    was_held: [bool; 2],
    has_queues: bool,
    /// Until a command starts: from its call, and from the command before it.
    latency: Distribution,
    gap: Distribution,
}

impl Habits {
    pub fn new(device: Option<&Device>) -> Self {
        let ty = device.and_then(|device| device.answers.number(CL_DEVICE_TYPE));
        Self {
            name: device.map_or("the device".into(), Device::label),
            is_cpu: ty.is_some_and(|ty| ty & CL_DEVICE_TYPE_CPU != 0),
            engines: Default::default(),
            overlap: [0; 2],
            was_held: [false; 2],
            has_queues: false,
            latency: Distribution::of_digits(2),
            gap: Distribution::of_digits(2),
        }
    }

    /// Takes the commands in the order in which they started, and adds the edges of the device.
    pub fn add(
        &mut self,
        (task, point): (&Task, &Rc<Point>),
        (queue, is_transfer): (Option<Object>, bool),
        edges: &mut Vec<Edge>,
    ) {
        let ready = edges.iter().copied().max_by_key(|edge| edge.at);
        let delay = ready.map_or(0, |edge| task.start.saturating_sub(edge.at));
        let mut is_held = false;
        for (index, why) in [Why::SameEngine, Why::OtherEngine].into_iter().enumerate() {
            let Some((other, its_queue)) = &self.engines[index ^ usize::from(is_transfer)].latest
            else {
                continue;
            };
            let is_known = |edge: &Edge| edges.iter().any(|it| it.register == edge.register);
            let Some(edge) = other.edge(why).filter(|edge| !is_known(edge)) else { continue };
            self.has_queues |= *its_queue != queue;
            let overlap = edge.at.min(task.end).saturating_sub(task.start);
            self.overlap[index] = self.overlap[index].saturating_add(overlap);
            let follows = task.start.checked_sub(edge.at).filter(|_| delay >= HELD);
            let was_held = follows.is_some_and(|after| after <= delay / HELD_FACTOR);
            self.was_held[index] |= was_held;
            is_held |= was_held;
            edges.push(if was_held { Edge { why: Why::Held, ..edge } } else { edge });
        }
        match ready.map(|edge| edge.why) {
            Some(Why::Enqueue) if !is_held => self.latency.add(delay),
            Some(Why::Dependency) if !is_held => self.gap.add(delay),
            _ => {}
        }
        let engine = &mut self.engines[usize::from(is_transfer)];
        engine.busy = engine.busy.saturating_add(task.end - task.start);
        if engine.latest.as_ref().is_none_or(|(other, _)| other.end.get() <= task.end) {
            engine.latest = Some((point.clone(), queue));
        }
    }

    /// Whether it runs one kernel at a time, and one transfer. That is assumed unless it showed otherwise.
    pub fn is_serial(&self) -> bool {
        let busy = self.engines[0].busy.saturating_add(self.engines[1].busy);
        self.overlap[0] as f64 <= CONCURRENT * busy as f64
    }

    /// Whether transfers and kernels take turns. A GPU is assumed to have an engine for copies.
    pub fn has_one_engine(&self) -> bool {
        let least = self.engines[0].busy.min(self.engines[1].busy);
        (self.is_cpu || self.was_held[1]) && self.overlap[1] as f64 <= CONCURRENT * least as f64
    }

    pub fn is_shared(&self) -> bool {
        self.has_queues
    }

    /// The usual time from a call to its command's start, and from one command to the next.
    pub fn delays(&self) -> [f64; 2] {
        // A few are those of starting up, when the device had to wake.
        let usual = |all: &Distribution| all.quantile(if all.count() < FEW { 0.0 } else { 0.5 });
        let [latency, gap] = [&self.latency, &self.gap].map(|all| usual(all).unwrap_or(0) as f64);
        [latency, if self.gap.count() < FEW { gap.min(latency) } else { gap }]
    }
}
