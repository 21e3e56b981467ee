//! Holds calls until their commands' times are known, and then makes tasks of them.

use super::devices::Observer;
use super::order::{Draft, Order, Points};
use super::sources::{Activity, Source};
use super::task::{Kind, Point, Task};
use crate::analysis::variants;
use crate::analysis::window::Window;
use crate::model::graph::Node;
use crate::model::{Call, Command, DeviceKey, Object, Site, Time, Trace, Work};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

/// A command that never ends holds all later calls. Behind so many it counts as untimed.
const MAX_HELD: usize = 1 << 19;

/// A call was held up by a full queue if it took so many times its least and so many nanoseconds
/// more, and its command then waited for so many times as long.
const SLOWED: (u64, u64) = (4, 10_000);
const DEEP: u64 = 8;

pub struct PendingCall {
    pub id: u64,
    pub process: usize,
    pub function: usize,
    pub caller: u64,
    pub site: Option<Site>,
    pub activity: Activity,
    pub thread: u32,
    pub start: Time,
    pub end: Time,
    pub short_calls: u64,
    pub tracer: u64,
    /// That of the user event which it sets.
    pub point: Option<Rc<Point>>,
    pub queue: Option<Object>,
    pub awaited: Points,
    pub enqueued: Option<Box<Enqueued>>,
}

impl PendingCall {
    pub fn of(call: &Call, end: Time) -> Self {
        let activity = match call.signature.builds() {
            true => Activity::Build,
            false if call.waits() => Activity::Wait,
            false => Activity::OtherCall,
        };
        let (site, thread, short_calls, tracer, point, queue, awaited, enqueued) =
            Default::default();
        Self {
            id: call.id,
            process: call.process.index,
            function: call.function_index(),
            caller: call.caller(),
            site,
            activity,
            thread,
            start: call.start,
            end,
            short_calls,
            tracer,
            point,
            queue,
            awaited,
            enqueued,
        }
    }
}

pub struct Enqueued {
    label: Arc<str>,
    work: Work,
    point: Rc<Point>,
    dependencies: Points,
    /// Once the command has been shown: its source, its device's number, and when it ran.
    outcome: Option<(u32, u32, Option<[Time; 2]>)>,
}

impl Enqueued {
    pub fn new(node: &Node, point: Rc<Point>, dependencies: Points) -> Self {
        Self { label: node.label.clone(), work: node.work, point, dependencies, outcome: None }
    }

    fn source(&self, site: &Site, rank: Option<u32>) -> Source {
        let activity = match self.work {
            Work::Compute => Activity::Kernel,
            work if work.direction().is_some() => Activity::Transfer,
            _ => Activity::OtherCommand,
        };
        Source::new(activity, self.label.clone(), site, rank)
    }
}

pub struct Pending<'a> {
    trace: &'a Trace,
    window: Window,
    /// In the order of their ids.
    calls: VecDeque<PendingCall>,
    /// By thread: its latest task, and the source of that.
    threads: FxHashMap<u32, (Rc<Point>, u32)>,
    devices: FxHashMap<DeviceKey, u32>,
    order: Order,
}

impl<'a> Pending<'a> {
    pub fn new(trace: &'a Trace, window: Window) -> Self {
        let (calls, threads, devices, order) = Default::default();
        Self { trace, window, calls, threads, devices, order }
    }

    pub fn add(&mut self, call: PendingCall) {
        self.calls.push_back(call);
        self.release(MAX_HELD);
    }

    pub fn conclude(&mut self, command: &Command) -> Option<()> {
        let position = self.calls.binary_search_by_key(&command.call, |call| call.id).ok()?;
        let (enqueued, order) = (self.calls[position].enqueued.as_mut()?, &mut self.order);
        let source = order.sources.of_command(Source {
            program: variants::program_of(command),
            size: variants::size_of(command),
            ..enqueued.source(&command.site, command.process.recording.rank)
        });
        let device = *self.devices.entry(command.device_key()).or_insert_with(|| {
            order.devices.push(Observer::new(command.device.as_deref()));
            order.devices.len() as u32 - 1
        });
        let span = command.times.as_ref().ok().map(|times| [times.start, times.end]);
        enqueued.outcome = Some((source, device, span));
        self.release(MAX_HELD);
        Some(())
    }

    /// Passes on the calls that are complete, and all but the last `most` of the others.
    fn release(&mut self, most: usize) {
        loop {
            let is_due = self.calls.len() > most;
            let is_complete =
                |call: &PendingCall| call.enqueued.as_ref().is_none_or(|it| it.outcome.is_some());
            let Some(call) = self.calls.pop_front_if(|call| is_due || is_complete(call)) else {
                return;
            };
            self.order.write_until(call.start.0);
            self.add_tasks(call);
        }
    }

    fn count(&mut self, source: u32, process: usize, [start, end]: [u64; 2]) {
        let source = &mut self.order.sources.all[source as usize];
        source.count += u64::from(self.window.meets(process, Time(start), Time(end)));
        source.total = source.total.saturating_add(self.window.overlap(Time(start), Time(end)));
    }

    fn add_tasks(&mut self, mut call: PendingCall) -> Option<()> {
        let (process, site) = (&self.trace.processes[call.process], call.site.take()?);
        let (sources, rank) = (&mut self.order.sources, process.recording.rank);
        let command = call.enqueued.take().map(|it| {
            (
                it.outcome.unwrap_or_else(|| (sources.of_command(it.source(&site, rank)), 0, None)),
                it,
            )
        });
        let key = (site, call.function, call.activity, command.as_ref().map(|it| it.0.0));
        let name = || process.recording.table[call.function].name[..].into();
        let source = sources.of_call(key, |site| Source::new(call.activity, name(), site, rank));
        let ([start, end], took) = ([call.start.0, call.end.0], call.end.since(call.start));
        let least = sources.all[source as usize].typical.get_or_insert(took);
        *least = took.min(*least);
        let (is_slowed, ran) = (
            took.saturating_sub(SLOWED.1) / SLOWED.0 > *least,
            command.as_ref().and_then(|it| it.0.2),
        );
        // A driver may run a command within a call that was not asked to block.
        let is_inline = ran.is_some_and(|[from, to]| to.0 <= end && to.since(from) > took / 2);
        let blocks = call.activity == Activity::Wait || is_inline;

        let (after, from) = self.threads.remove(&call.thread).unzip();
        let point = call.point.take().unwrap_or_default();
        let task = Task {
            source,
            start,
            end: if blocks { start } else { end },
            place: call.thread,
            leg: sources.leg_between(from, source),
            short_calls: call.short_calls,
            tracer: call.tracer,
            is_throttled: is_slowed
                && ran.is_some_and(|[from, _]| from.since(call.end) / DEEP > took),
            ..Task::default()
        };
        self.count(source, call.process, [start, end]);
        let (dependencies, queue) = (Points::new(), call.queue.map(|queue| (call.process, queue)));
        self.order.add(start, Draft { task, point: point.clone(), after, dependencies, queue });

        if let Some(((source, place, _), enqueued)) = command {
            let Enqueued { point: own, dependencies, .. } = *enqueued;
            let typical = &mut self.order.sources.all[source as usize].typical;
            *typical = ran.map(|[from, to]| to.since(from)).or(*typical);
            // One that was not in the sample runs as soon as it can, for as long as the last that was.
            let [from, to] = ran.map(|span| span.map(|time| time.0)).unwrap_or_else(|| {
                let ready = dependencies.iter().map(|it| it.end.get()).fold(task.end, u64::max);
                [ready, ready.saturating_add(typical.unwrap_or(0)).min(i64::MAX as u64)]
            });
            let (kind, is_untimed) = (Kind::Command, ran.is_none());
            let task =
                Task { kind, source, start: from, end: to, place, is_untimed, ..Task::default() };
            self.count(source, call.process, [from, to]);
            call.awaited.push(own.clone());
            let draft = Draft { task, point: own, after: Some(point.clone()), dependencies, queue };
            self.order.add(if is_untimed { start } else { from }, draft);
        }
        let mut latest = point;
        if blocks {
            let guessed = call.awaited.iter().filter(|it| it.is_untimed.get());
            guessed.for_each(|it| it.end.set(it.end.get().min(end)));
            let task = Task {
                kind: Kind::Return,
                source,
                start,
                end,
                place: call.thread,
                ..Task::default()
            };
            let after = Some(std::mem::take(&mut latest));
            self.order.add(
                end,
                Draft { task, point: latest.clone(), after, dependencies: call.awaited, queue },
            );
        }
        self.threads.insert(call.thread, (latest, source));
        Some(())
    }

    pub fn finish(mut self) -> Order {
        self.release(0);
        self.order.finish();
        self.order
    }
}
