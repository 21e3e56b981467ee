//! Buffers calls until the times of their commands are known, and then turns them into tasks.

use super::devices::DeviceObserver;
use super::estimates::EstimateFitter;
use super::order::{PendingTask, TapeWriter};
use super::pending_call::{CommandTiming, Enqueued, PendingCall};
use super::sources::{Activity, TaskSource};
use super::task::{Task, TaskKind, TaskRef, TaskRefs};
use crate::window::Window;
use crate::{overhead, variants};
use model::{Command, DeviceKey, Time, Trace, Work};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::rc::Rc;

/// The most calls that are buffered behind a command whose times are missing. It then counts as untimed.
const MAX_HELD: usize = 1 << 19;

/// The most calls that are buffered behind one whose thread has yet to reach its next line of Python.
const MAX_AHEAD: usize = 1 << 14;

/// A call was blocked by a full queue if it took `SLOWED.0` times its minimum plus `SLOWED.1`
/// nanoseconds, and its command then waited `DEEP` times as long as the call took.
const SLOWED: (u64, u64) = (4, 10_000);
const DEEP: u64 = 8;

pub struct PendingCalls<'a> {
    trace: &'a Trace,
    window: Window,
    /// In the order of their ids.
    calls: VecDeque<PendingCall>,
    /// The number of leading calls that are complete, and wait only for their estimates to be fitted.
    unfitted: usize,
    /// By how much the latest fit shortened each estimate.
    excess: u64,
    /// By thread: its latest task, and that task's source.
    threads: Vec<Option<(Rc<TaskRef>, u32)>>,
    devices: FxHashMap<DeviceKey, u32>,
    order: TapeWriter,
}

impl<'a> PendingCalls<'a> {
    pub fn new(trace: &'a Trace, window: Window) -> Self {
        Self {
            trace,
            window,
            calls: VecDeque::new(),
            unfitted: 0,
            excess: 0,
            threads: Vec::new(),
            devices: FxHashMap::default(),
            order: TapeWriter::new(trace.processes.len()),
        }
    }

    pub fn add(&mut self, call: PendingCall) {
        self.calls.push_back(call);
        self.release(MAX_HELD);
    }

    pub fn conclude(&mut self, command: &Command) -> Option<()> {
        let is_last = self.calls.back()?.id == command.call;
        let search = || self.calls.binary_search_by_key(&command.call, |call| call.id).ok();
        let position = if is_last { self.calls.len() - 1 } else { search()? };
        let (enqueued, order) = (self.calls[position].enqueued.as_mut()?, &mut self.order);
        let source = order.sources.of_command(TaskSource {
            program: variants::program_of(command),
            size: command.size(),
            ..enqueued.source(&command.site, &command.process)
        });
        let device = *self.devices.entry(command.device_key()).or_insert_with(|| {
            order.devices.push(DeviceObserver::new(command.device.as_deref()));
            order.devices.len() as u32 - 1
        });
        enqueued.outcome = Some(CommandTiming {
            source,
            device,
            ran: command.times.as_ref().ok().map(|times| [times.start.0, times.end.0]),
            estimate: command.estimate,
            tracer: overhead::of_event(command),
        });
        self.release(MAX_HELD);
        Some(())
    }

    /// Turns the complete calls into tasks, and also incomplete ones if more than `most` are buffered.
    fn release(&mut self, most: usize) {
        while let Some(call) = self.calls.get(self.unfitted)
            && let held = self.calls.len() - self.unfitted
            && (call.is_complete() || held > most)
            && (!call.awaits_its_next_line() || held > most.min(MAX_AHEAD))
        {
            let outcome = call.outcome().copied().unwrap_or_default();
            let has_estimates = self.unfitted > 0 || outcome.estimate.is_some();
            let tells_time = call.activity == Activity::Wait || outcome.ran.is_some();
            self.unfitted += 1;
            if !has_estimates {
                self.pass_on();
            } else if tells_time || self.unfitted > MAX_HELD / 8 {
                let mut estimates =
                    EstimateFitter { devices: &self.order.devices, excess: self.excess };
                estimates.fit(self.calls.range(..self.unfitted), self.order.wake.usual);
                self.excess = estimates.excess;
                self.pass_on();
            }
        }
    }

    fn pass_on(&mut self) {
        for _ in 0..std::mem::take(&mut self.unfitted) {
            let Some(call) = self.calls.pop_front() else { return };
            self.order.write_until(call.start.0);
            self.add_tasks(call);
        }
    }

    fn add_tasks(&mut self, mut call: PendingCall) -> Option<()> {
        let (process, site) = (&self.trace.processes[call.process], call.site.take()?);
        let (sources, enqueued) = (&mut self.order.sources, call.enqueued.take());
        let outcome = enqueued.as_ref().map(|it| {
            let undelivered = || CommandTiming {
                source: sources.of_command(it.source(&site, process)),
                ..CommandTiming::default()
            };
            it.outcome.unwrap_or_else(undelivered)
        });
        let key = (site, call.function, call.activity, outcome.map(|it| it.source));
        let name = || process.recording.table[call.function].name[..].into();
        let source =
            sources.of_call(key, |site| TaskSource::new(call.activity, name(), site, process));
        let ([start, end], took) = ([call.start.0, call.end.0], call.end.since(call.start));
        let CommandTiming { ran, tracer, .. } = outcome.unwrap_or_default();
        let own = &mut sources.all[source as usize];
        own.count(self.window.time(call.process, call.start, call.end), true);
        own.least = own.least.min(took);
        let is_slowed = took.saturating_sub(SLOWED.1) / SLOWED.0 > own.least;
        // A driver may run a command inside its enqueue call, even if the call is non-blocking.
        let is_inline = ran.is_some_and(|[from, to]| to <= end && to - from > took / 2);
        let blocks = call.activity == Activity::Wait || is_inline;
        let until_start =
            ran.filter(|_| blocks).map_or(took, |[from, _]| from.saturating_sub(start));
        let tracer_within = tracer.min(took).min(until_start);

        self.threads.resize(self.threads.len().max(call.thread as usize + 1), None);
        let (after, from) = self.threads[call.thread as usize].take().unzip();
        let mut task_ref = call.task_ref.take().unwrap_or_default();
        let task = Task {
            source,
            start,
            end: if blocks { start + tracer_within } else { end },
            place: call.thread,
            interval: sources.interval_between(from, source, call.script.as_deref(), process),
            short_calls: call.short_calls,
            tracer: call.tracer,
            tracer_within,
            is_throttled: is_slowed
                && !blocks
                && ran.is_some_and(|[from, _]| from.saturating_sub(end) / DEEP > took),
            ..Task::default()
        };
        if let Some(join) = call.join.take() {
            self.order.join(*join, source, start);
        }
        let (dependencies, queue) =
            (TaskRefs::new(), call.queue.map(|queue| (call.process, queue)));
        self.order.add(
            start,
            PendingTask { task, task_ref: task_ref.clone(), after, dependencies, queue },
        );
        if let Some((enqueued, outcome)) = enqueued.zip(outcome) {
            self.add_command(&mut call, *enqueued, outcome, (&task_ref, blocks));
        }
        if blocks {
            for guessed in call.awaited.iter().filter(|it| it.is_untimed.get()) {
                guessed.end.set(guessed.end.get().min(end));
                guessed.was_awaited.set(true);
            }
            let (kind, place) = (TaskKind::Return, call.thread);
            let task = Task { kind, source, start: task.end, end, place, ..Task::default() };
            let (after, dependencies) = (Some(std::mem::take(&mut task_ref)), call.awaited);
            self.order.add(
                end,
                PendingTask { task, task_ref: task_ref.clone(), after, dependencies, queue },
            );
        }
        self.threads[call.thread as usize] = Some((task_ref, source));
        Some(())
    }

    /// Adds a command's task. `entry` is its enqueue call's task, and `blocks` says if that call blocks.
    fn add_command(
        &mut self,
        call: &mut PendingCall,
        command: Enqueued,
        CommandTiming { source, device, ran, .. }: CommandTiming,
        (entry, blocks): (&Rc<TaskRef>, bool),
    ) {
        let estimates = EstimateFitter { devices: &self.order.devices, excess: self.excess };
        let [mut start, mut end] = ran.unwrap_or_else(|| estimates.place(call, &command).0);
        let (Enqueued { task_ref, dependencies, work, .. }, is_timed) = (command, ran.is_some());
        for guessed in dependencies.iter().filter(|it| is_timed && it.is_untimed.get()) {
            guessed.end.set(guessed.end.get().min(start));
        }
        // The times of a barrier may lie before the end of what it waited for.
        let ready = dependencies.iter().map(|it| it.end.get()).max().unwrap_or(0);
        if work == Work::Ordering && start < ready {
            (start, end) = (ready, end.max(ready));
        }
        let (enqueue, own) = ([call.start, call.end], &mut self.order.sources.all[source as usize]);
        let inside = match is_timed {
            true => self.window.time_of_command(call.process, [enqueue, [Time(start), Time(end)]]),
            false => self.window.meets(call.process, call.start, call.end).then_some(end - start),
        };
        own.count(inside, is_timed);
        own.least = if is_timed { own.least.min(end - start) } else { own.least };
        // A blocking write may return once the driver has copied the host's bytes.
        if blocks && work == Work::HostToDevice && is_timed && start >= call.end.0 {
            call.awaited
                .extend(dependencies.iter().filter(|it| it.end.get() <= call.end.0).cloned());
        } else if blocks {
            call.awaited.push(task_ref.clone());
        }
        let (kind, is_untimed) = (TaskKind::Command, !is_timed);
        let task = Task { kind, source, start, end, place: device, is_untimed, ..Task::default() };
        let (after, queue) = (Some(entry.clone()), call.queue.map(|queue| (call.process, queue)));
        let time = if is_timed { start } else { call.start.0 };
        self.order.add(time, PendingTask { task, task_ref, after, dependencies, queue });
    }

    pub fn finish(mut self) -> TapeWriter {
        self.release(0);
        self.pass_on();
        self.order.finish();
        self.order
    }
}
