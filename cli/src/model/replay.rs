//! Plays a trace back in time order, keeping only what is alive in memory.

use super::device_clock::{Bounds, DeviceClock};
use super::memory::Change;
use super::merge::Merge;
use super::objects::Objects;
use super::world::{Listener, World};
use super::{Call, Command, Loss, Object, Outcome, Process, Program, Time, Trace, Watcher};
use anyhow::Result;
use collector::format::aside::Aside;
use collector::read::{Ending, Fate, Item};
use rustc_hash::FxHashMap;

/// Something that happened.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// With its process's state before it.
    Call(&'a Call<'a>, &'a World<'a>),
    /// It comes when its times were read: after its call, and after its end.
    Command(&'a Command<'a>),
    Allocation(Allocation<'a>),
    /// A program was created, was built, or got a log.
    Program(&'a Process, &'a Program),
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

impl Command<'_> {
    pub fn device_key(&self) -> DeviceKey {
        (self.process.index, self.device.as_ref().map(|device| device.object))
    }
}

/// The first pass: gathers what bounds each device's clock.
#[derive(Default)]
struct Surveyor(FxHashMap<DeviceKey, Bounds>);

impl<'a> Listener<'a> for Surveyor {
    fn event(&mut self, _: Event) -> Result<()> {
        Ok(())
    }

    fn command(&mut self, command: Command<'a>) -> Result<()> {
        if let Some(reading) = command.reading {
            let [queued, .., ended] = reading.times;
            let bounds = self
                .0
                .entry(command.device_key())
                .or_insert_with(|| Bounds::new((queued, command.enqueue[0])));
            bounds.add(queued, command.enqueue, ended, reading.read);
        }
        Ok(())
    }
}

/// Any later pass.
struct Presenter<'a, F>(&'a FxHashMap<DeviceKey, DeviceClock>, F);

impl<'a, F: FnMut(Event) -> Result<()>> Listener<'a> for Presenter<'_, F> {
    #[inline]
    fn event(&mut self, event: Event) -> Result<()> {
        self.1(event)
    }

    fn command(&mut self, mut command: Command<'a>) -> Result<()> {
        self.0.get(&command.device_key()).inspect(|clock| command.place(clock));
        self.1(Event::Command(&command))
    }
}

impl Trace {
    /// Shows every event to `observer`. Returns all that the trace lacks, with what came to light
    /// on the way.
    pub fn replay(
        &self,
        watcher: &dyn Watcher,
        observer: impl FnMut(Event) -> Result<()>,
    ) -> Result<Vec<Loss>> {
        let found = self.play(watcher, "reading", &mut Presenter(&self.clocks, observer))?;
        Ok(self.losses.iter().cloned().chain(found).collect())
    }

    /// Fits the devices' clocks, which takes a pass of its own.
    pub(super) fn align_clocks(&mut self, watcher: &dyn Watcher) -> Result<()> {
        if self.processes.iter().any(|process| process.recording.device_timing.is_some()) {
            let mut surveyor = Surveyor::default();
            self.play(watcher, "aligning clocks", &mut surveyor)?;
            self.clocks =
                surveyor.0.into_iter().map(|(device, bounds)| (device, bounds.fit())).collect();
        }
        Ok(())
    }

    fn play<'a>(
        &'a self,
        watcher: &dyn Watcher,
        stage: &'static str,
        listener: &mut impl Listener<'a>,
    ) -> Result<Vec<Loss>> {
        let mut merge = Merge::new(self);
        let begin =
            |process: &'a Process| (Objects::new(&process.recording.table), World::new(process));
        let mut states: Vec<_> = self.processes.iter().map(begin).collect();
        let mut id = 0;
        while let Some(cursor) = merge.advance() {
            let (process, raw, start) = (cursor.process, &cursor.call, cursor.start);
            let (objects, world) = &mut states[process.index];
            if let Item::Aside(ticks, aside) = &cursor.item {
                match aside {
                    Aside::Command(end) => world.command_ended(end, *ticks, start, listener)?,
                    Aside::Fact(fact) => world.learn(fact, objects, listener)?,
                    Aside::ThreadName(_) | Aside::Stack(_) | Aside::Digest(_) => {}
                }
                continue;
            }
            id += 1;
            let outcome = match (raw.ending, process.recording.fate) {
                (Ending::Returned(end), _) => Outcome::Returned(process.clock.time(end).max(start)),
                (Ending::Never, Fate::Running) => Outcome::InProgress,
                (Ending::Never, Fate::Exited | Fate::Vanished) => Outcome::NeverReturned,
                (Ending::Never, Fate::Unknown) | (Ending::Lost, _) => Outcome::Unknown,
            };
            objects.observe(raw, start, outcome.end());
            let call = Call {
                id,
                process,
                tid: cursor.tid,
                thread_name: &cursor.calls.thread_name,
                signature: &process.recording.table[raw.function],
                start,
                outcome,
                raw,
                objects,
            };
            listener.event(Event::Call(&call, world))?;
            world.call(&call, cursor.stream, listener)?;
            if id % 4096 == 0 {
                watcher.progress(stage, merge.progress.0, merge.progress.1);
            }
        }
        states.into_iter().try_for_each(|(_, world)| world.finish(listener))?;
        Ok(merge.losses)
    }
}
