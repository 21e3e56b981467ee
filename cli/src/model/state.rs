//! Turns the records of one process into events.

use super::merge::Cursor;
use super::objects::Objects;
use super::world::{Listener, World};
use super::{Call, Event, Outcome, Process, Time};
use anyhow::Result;
use collector::format::aside::Aside;
use collector::format::note::Omission;
use collector::read::{self, Ending, Fate, Item};
use std::rc::Rc;

/// All that a process's records have led to so far.
pub struct State {
    objects: Objects,
    pub world: World,
    /// How many of its notes of omissions lie behind.
    omissions: usize,
}

/// A call as it was recorded, and where.
#[derive(Clone, Copy)]
pub struct Recorded<'a> {
    pub process: &'a Process,
    pub tid: u32,
    pub thread_name: &'a [u8],
    pub stream: u32,
    pub start: Time,
    pub raw: &'a read::Call,
}

impl<'a> Recorded<'a> {
    #[inline]
    pub fn at(cursor: &'a Cursor) -> Self {
        let Cursor { process, tid, stream, start, .. } = *cursor;
        Self {
            process,
            tid,
            thread_name: &cursor.calls.thread_name,
            stream,
            start,
            raw: &cursor.call,
        }
    }

    #[inline]
    fn outcome(self) -> Outcome {
        match (self.raw.ending, self.process.recording.fate) {
            (Ending::Returned(end), _) => {
                Outcome::Returned(self.process.clock.time(end).max(self.start))
            }
            (Ending::Never, Fate::Running) => Outcome::InProgress,
            // The exit may be among the records that are missing.
            (Ending::Never, Fate::Exited | Fate::Vanished)
                if self.raw.is_last && self.process.recording.may_lack_last_records() =>
            {
                Outcome::Unknown
            }
            (Ending::Never, Fate::Exited | Fate::Vanished) => Outcome::NeverReturned,
            (Ending::Never, Fate::Unknown) | (Ending::Lost, _) => Outcome::Unknown,
        }
    }

    #[inline]
    fn call(self, id: u64, outcome: Outcome, objects: &'a Objects) -> Call<'a> {
        let Self { process, tid, thread_name, stream, start, raw } = self;
        let signature = &process.recording.table[raw.function];
        Call { id, process, tid, thread_name, signature, start, outcome, stream, raw, objects }
    }
}

impl State {
    pub fn new(process: &Rc<Process>) -> Self {
        Self {
            objects: Objects::new(&process.recording.table),
            world: World::new(process),
            omissions: 0,
        }
    }

    /// A call that has not been taken yet.
    pub fn preview<'a>(&'a self, recorded: Recorded<'a>, id: u64) -> Call<'a> {
        recorded.call(id, recorded.outcome(), &self.objects)
    }

    /// `id` is that of the latest call of all processes.
    #[inline]
    pub fn take(
        &mut self,
        cursor: &Cursor,
        id: &mut u64,
        listener: &mut impl Listener,
    ) -> Result<()> {
        let Self { objects, world, omissions } = self;
        let Item::Aside(ticks) = cursor.item else {
            *id += 1;
            let recorded = Recorded::at(cursor);
            let outcome = recorded.outcome();
            while let Some(omission) = cursor.process.recording.omissions.get(*omissions) {
                match *omission {
                    Omission::Resumed(ticks) if ticks > cursor.call.start => break,
                    Omission::Resumed(_) => {
                        objects.forget_events();
                        world.programs.forget_arguments();
                    }
                    _ => {}
                }
                *omissions += 1;
            }
            objects.observe(recorded.raw, recorded.start, outcome.end());
            let call = recorded.call(*id, outcome, objects);
            listener.event(Event::Call(&call, world))?;
            return world.call(&call, listener);
        };
        match &cursor.calls.aside {
            Aside::Command(end) => world.command_ended(end, ticks, cursor.start, listener)?,
            Aside::Fact(fact) => world.learn(fact, objects, listener)?,
            Aside::Headers(headers) => world.learn_headers(headers, objects),
            Aside::Mark(mark) => world.mark(cursor.tid, mark, cursor.start, listener)?,
            Aside::Capture(part) => world.show_capture(part, objects, listener)?,
            Aside::ThreadName(_) | Aside::Stack(_) | Aside::Digest(_) => {}
        }
        Ok(())
    }

    /// Lets the objects that were made before this time take over their handles.
    pub fn advance_to(&mut self, time: Time) {
        self.objects.advance_to(time);
    }
}
