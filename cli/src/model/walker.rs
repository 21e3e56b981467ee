//! Plays a trace back in time order, keeping only what is alive in memory.

use super::device_clock::{Bounds, DeviceClock, DeviceTime};
use super::memory::Change;
use super::merge::Merge;
use super::process_state::{Listener, ProcessState};
use super::process_walker::ProcessWalker;
use super::{
    Call, CallTimes, Command, Kernel, Loss, Object, Process, Program, ProgressSink, Range, Time,
    Trace, routine,
};
use anyhow::Result;
use collector::format::capture::Part;
use collector::read::{Item, Skim};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Something that happened.
#[derive(Clone, Copy)]
pub enum TraceItem<'a> {
    /// With its process's state before it.
    Call(&'a Call<'a>, &'a ProcessState),
    /// It comes when its times were read: after its call, and after its end.
    Command(&'a Command),
    Allocation(Allocation<'a>),
    /// A program was created, was built, or got a log.
    Program(&'a Process, &'a Program),
    Capture(&'a Captured<'a>),
    /// It comes at its end.
    Range(&'a Process, &'a Range),
    /// Each that a process has had in a context comes at the end of the trace.
    Device(&'a super::Identity),
}

/// A piece of a captured launch.
pub struct Captured<'a> {
    pub process: &'a Process,
    pub part: &'a Part,
    /// With the first piece come the kernel, and the object of each region and of its root.
    pub kernel: Option<&'a Arc<Kernel>>,
    pub names: Vec<[Option<Object>; 2]>,
}

/// A change in the memory that a process has allocated for its devices.
#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub process: &'a Process,
    pub time: Time,
    pub change: Change,
    /// The process's bytes afterwards.
    pub total: u64,
}

/// A process, by its index, and one of its devices.
pub type DeviceKey = (usize, Option<Object>);

impl Command {
    pub fn device_key(&self) -> DeviceKey {
        (self.process.index, self.device.as_ref().map(|device| device.object))
    }
}

/// The first pass: gathers what bounds each device's clock.
#[derive(Default)]
struct ClockBounds(FxHashMap<DeviceKey, Bounds>);

impl Listener for ClockBounds {
    fn event(&mut self, _: TraceItem) -> Result<()> {
        Ok(())
    }

    fn command(&mut self, command: &mut Command) -> Result<()> {
        if let Some(reading) = command.reading {
            let queued = DeviceTime(reading.times.queued);
            let bounds = self
                .0
                .entry(command.device_key())
                .or_insert_with(|| Bounds::new((queued, command.enqueue[0])));
            let ended = DeviceTime(reading.times.earliest_end());
            let [entry, exit] = command.enqueue;
            let latest = if reading.times.has_queued { exit } else { reading.read };
            bounds.add(queued, [entry, latest], ended, reading.read);
            bounds.offsets.add(&reading.times);
        }
        Ok(())
    }
}

/// Any later pass.
pub(super) struct Presenter<'a, F>(pub &'a FxHashMap<DeviceKey, DeviceClock>, pub F);

impl<F: FnMut(TraceItem) -> Result<()>> Listener for Presenter<'_, F> {
    #[inline]
    fn event(&mut self, event: TraceItem) -> Result<()> {
        self.1(event)
    }

    fn command(&mut self, command: &mut Command) -> Result<()> {
        command.place(self.0.get(&command.device_key()));
        self.1(TraceItem::Command(command))
    }
}

/// A reader that needs the arguments of no [routine] call, nor the values of a launch's.
pub trait Skimmer {
    fn event(&mut self, event: TraceItem);
    /// It comes in the place of an [`TraceItem::Call`].
    fn routine(&mut self, call: CallTimes);
}

struct Skimming<'a, S>(&'a FxHashMap<DeviceKey, DeviceClock>, &'a mut S);

impl<S: Skimmer> Listener for Skimming<'_, S> {
    fn event(&mut self, event: TraceItem) -> Result<()> {
        self.1.event(event);
        Ok(())
    }

    fn command(&mut self, command: &mut Command) -> Result<()> {
        command.place(self.0.get(&command.device_key()));
        self.event(TraceItem::Command(command))
    }

    #[inline(always)]
    fn routine(&mut self, call: CallTimes) {
        self.1.routine(call);
    }
}

impl Trace {
    /// Shows every event to `observer`. Returns all that the trace lacks, with what came to light
    /// on the way.
    pub fn walk(
        &self,
        progress: &dyn ProgressSink,
        observer: impl FnMut(TraceItem) -> Result<()>,
    ) -> Result<Vec<Loss>> {
        self.play(&[], progress, "reading", &mut Presenter(&self.clocks, observer))
    }

    /// The same, faster.
    pub fn skim(
        &self,
        progress: &dyn ProgressSink,
        skimmer: &mut impl Skimmer,
    ) -> Result<Vec<Loss>> {
        self.play(&self.skims(), progress, "reading", &mut Skimming(&self.clocks, skimmer))
    }

    /// Fits the devices' clocks, which takes a pass of its own.
    pub(super) fn align_clocks(&mut self, progress: &dyn ProgressSink) -> Result<()> {
        if self.processes.iter().any(|process| process.recording.device_timing.is_some()) {
            let mut bounds = ClockBounds::default();
            self.play(&self.skims(), progress, "aligning clocks", &mut bounds)?;
            self.clocks =
                bounds.0.into_iter().map(|(device, bounds)| (device, bounds.fit())).collect();
        }
        Ok(())
    }

    fn skims(&self) -> Vec<Skim> {
        self.processes.iter().map(|process| routine::skim(process)).collect()
    }

    fn play(
        &self,
        skims: &[Skim],
        progress: &dyn ProgressSink,
        stage: &'static str,
        listener: &mut impl Listener,
    ) -> Result<Vec<Loss>> {
        let mut merge = Merge::new(self);
        merge.skims = skims;
        let mut states: Vec<_> = self.processes.iter().map(ProcessWalker::new).collect();
        let (mut id, mut told) = (0, 0);
        while let Some(cursor) = merge.advance() {
            if let Item::Skimmed(call) = cursor.item {
                let first = CallTimes::of(cursor.process, cursor.tid, cursor.start, call);
                id += 1;
                listener.routine(first);
                merge.skim_on(|call| {
                    id += 1;
                    listener.routine(call);
                });
            } else {
                states[cursor.process.index].take(cursor, &mut id, listener)?;
            }
            if id >= told + 4096 {
                told = id;
                progress.progress(stage, merge.progress.0, merge.progress.1);
            }
        }
        states.into_iter().try_for_each(|state| state.state.finish(listener))?;
        Ok(self.losses.iter().cloned().chain(merge.losses).collect())
    }
}
