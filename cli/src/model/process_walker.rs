//! Turns the records of one process into events.

use super::merge::Cursor;
use super::objects::Objects;
use super::process_state::{Listener, ProcessState};
use super::{Call, Outcome, Process, Time, TraceItem};
use anyhow::Result;
use collector::format::annotation::Annotation;
use collector::format::metadata::Omission;
use collector::read::{self, Ending, Item, ProcessStatus};
use std::sync::Arc;

/// All that a process's records have led to so far.
pub struct ProcessWalker {
    objects: Objects,
    pub state: ProcessState,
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
        match (self.raw.ending, self.process.recording.status) {
            (Ending::Returned(end), _) => {
                Outcome::Returned(self.process.clock.time(end).max(self.start))
            }
            (Ending::Never, ProcessStatus::Running) => Outcome::InProgress,
            // The exit may be among the records that are missing.
            (Ending::Never, ProcessStatus::Exited | ProcessStatus::Vanished)
                if self.raw.is_last && self.process.recording.may_lack_last_records() =>
            {
                Outcome::Unknown
            }
            (Ending::Never, ProcessStatus::Exited | ProcessStatus::Vanished) => {
                Outcome::NeverReturned
            }
            (Ending::Never, ProcessStatus::Unknown) | (Ending::Lost, _) => Outcome::Unknown,
        }
    }

    #[inline]
    fn call(self, id: u64, outcome: Outcome, objects: &'a Objects) -> Call<'a> {
        let Self { process, tid, thread_name, stream, start, raw } = self;
        let signature = &process.recording.table[raw.function];
        Call { id, process, tid, thread_name, signature, start, outcome, stream, raw, objects }
    }
}

impl ProcessWalker {
    pub fn new(process: &Arc<Process>) -> Self {
        Self {
            objects: Objects::new(&process.recording.table),
            state: ProcessState::new(process),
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
        let Self { objects, state, omissions } = self;
        let Item::Annotation(ticks) = cursor.item else {
            *id += 1;
            let recorded = Recorded::at(cursor);
            let outcome = recorded.outcome();
            while let Some(omission) = cursor.process.recording.omissions.get(*omissions) {
                match *omission {
                    Omission::Resumed(ticks) if ticks > cursor.call.start => break,
                    Omission::Resumed(_) => {
                        objects.forget_events();
                        state.programs.forget_arguments();
                    }
                    _ => {}
                }
                *omissions += 1;
            }
            objects.observe(recorded.raw, recorded.start, outcome.end());
            let call = recorded.call(*id, outcome, objects);
            listener.event(TraceItem::Call(&call, state))?;
            return state.call(&call, listener);
        };
        match &cursor.calls.annotation {
            Annotation::Command(end) => state.command_ended(end, ticks, cursor.start, listener)?,
            Annotation::QueryResult(result) => state.learn(result, objects, listener)?,
            Annotation::Headers(headers) => state.learn_headers(headers, objects),
            Annotation::Mark(mark) => state.mark(cursor.tid, mark, cursor.start, listener)?,
            Annotation::Capture(part) => state.show_capture(part, objects, listener)?,
            Annotation::ThreadName(_) | Annotation::Stack(_) | Annotation::Digest(_) => {}
        }
        Ok(())
    }

    /// Lets the objects that were made before this time take over their handles.
    pub fn advance_to(&mut self, time: Time) {
        self.objects.advance_to(time);
    }
}
