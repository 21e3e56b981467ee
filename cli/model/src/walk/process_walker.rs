//! Turns the records of one process into the items that readers see.

use super::merge::Cursor;
use crate::state::pending::PendingCommands;
use crate::state::process_state::Change;
use crate::state::ranges::OpenRanges;
use crate::values::objects::Objects;
use crate::{
    Allocation, Call, CaptureRecord, Captured, Command, Outcome, Process, ProcessState, Time,
    Trace, TraceItem, Visitor,
};
use anyhow::Result;
use collector::format::Ticks;
use collector::format::annotation::Annotation;
use collector::format::capture::{Body, CallKey};
use collector::format::contents::Fact;
use collector::format::metadata::Omission;
use collector::read::{self, Ending, ProcessStatus};
use std::sync::Arc;

/// The most nanoseconds attributed to reading one command's times. A poll at exit follows the
/// application's own code, whose time must not be attributed to the tracer.
const MAX_POLLING: u64 = 100_000;

/// The state of one process during a walk.
pub struct ProcessWalker {
    objects: Objects,
    pub state: ProcessState,
    pending: PendingCommands,
    ranges: OpenRanges,
    /// How many of the recording's omissions the walk has passed.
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

/// An annotation as it was recorded, and where.
#[derive(Clone, Copy)]
pub struct Annotated<'a> {
    pub process: &'a Process,
    pub tid: u32,
    pub start: Time,
    /// The ticks of the previous record, and of this one.
    pub ticks: [Ticks; 2],
    pub annotation: &'a Annotation,
}

impl<'a> Annotated<'a> {
    #[inline]
    pub fn at(cursor: &'a Cursor, ticks: Ticks) -> Self {
        let Cursor { process, tid, start, .. } = *cursor;
        let ticks = [cursor.calls.before_annotation, ticks];
        Self { process, tid, start, ticks, annotation: &cursor.calls.annotation }
    }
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

    /// Registers the objects that the call returns in `objects`, and returns the call.
    #[inline]
    pub fn observed(self, id: u64, objects: &'a mut Objects) -> Call<'a> {
        let outcome = self.outcome();
        objects.observe(self.raw, self.start, outcome.end());
        self.call(id, outcome, objects)
    }

    #[inline]
    fn call(self, id: u64, outcome: Outcome, objects: &'a Objects) -> Call<'a> {
        let Self { process, tid, thread_name, stream, start, raw } = self;
        let signature = &process.recording.table[raw.function];
        Call { id, process, tid, thread_name, signature, start, outcome, stream, raw, objects }
    }
}

fn show(mut command: Box<Command>, trace: &Trace, visitor: &mut impl Visitor) -> Result<()> {
    command.place(trace.clocks.get(&command.device_key()));
    visitor.item(TraceItem::Command(&command))
}

impl ProcessWalker {
    pub fn new(process: &Arc<Process>, objects: Objects, has_graph: bool) -> Self {
        Self {
            objects,
            state: ProcessState::new(process, has_graph),
            pending: PendingCommands::default(),
            ranges: OpenRanges::default(),
            omissions: 0,
        }
    }

    /// Returns a call without applying it to the state.
    pub fn preview<'a>(&'a self, recorded: Recorded<'a>, id: u64) -> Call<'a> {
        recorded.call(id, recorded.outcome(), &self.objects)
    }

    #[inline]
    pub fn take_call(
        &mut self,
        recorded: Recorded,
        id: u64,
        trace: &Trace,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        self.pass_omissions(recorded);
        let (call, state) = (recorded.observed(id, &mut self.objects), &mut self.state);
        state.begin(&call);
        visitor.item(TraceItem::Call(&call, state))?;
        let mut done = None;
        match state.end(&call, trace) {
            Some(Change::Program(program)) => {
                visitor.item(TraceItem::Program(call.process, program))?
            }
            Some(Change::Enqueued(mut command)) => {
                command.range = self.ranges.innermost(call.tid);
                let is_timed = call.process.recording.device_timing.is_some();
                done = self.pending.add(command, is_timed && call.outcome.end().is_some());
            }
            None => {}
        }
        for change in state.memory.changes.drain(..) {
            let (process, time) = (call.process, call.start);
            visitor.item(TraceItem::Allocation(Allocation { process, time, change }))?;
        }
        done.map_or(Ok(()), |command| show(command, trace, visitor))
    }

    /// Forgets events and kernel arguments after a pause, during which they may have changed.
    #[inline]
    fn pass_omissions(&mut self, call: Recorded) {
        while let Some(omission) = call.process.recording.omissions.get(self.omissions) {
            match *omission {
                Omission::Resumed(ticks) if ticks > call.raw.start => break,
                Omission::Resumed(_) => {
                    self.objects.forget_events();
                    self.state.programs.forget_arguments();
                }
                _ => {}
            }
            self.omissions += 1;
        }
    }

    pub fn take_annotation(
        &mut self,
        Annotated { process, tid, start: now, ticks, annotation }: Annotated,
        trace: &Trace,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        match annotation {
            Annotation::Command(end) => {
                if let Some(mut command) = self.pending.end(end.call(ticks[1]), end.timing, now) {
                    if command.estimate.is_none() {
                        let polling = now.since(process.clock.time(ticks[0]));
                        command.polling_ns = polling.min(MAX_POLLING);
                    }
                    show(command, trace, visitor)?;
                }
                std::iter::from_fn(|| self.pending.take_estimated(now))
                    .try_for_each(|command| show(command, trace, visitor))
            }
            Annotation::QueryResult(result) => (self.state.learn(result, &self.objects))
                .map_or(Ok(()), |program| visitor.item(TraceItem::Program(process, program))),
            Annotation::Mark(mark) => (self.ranges.mark(tid, mark, now))
                .map_or(Ok(()), |range| visitor.item(TraceItem::Range(process, &range))),
            Annotation::Capture(part) => {
                let record = CaptureRecord::Part(&part.body);
                visitor.item(TraceItem::Capture(&self.captured(process, part.call, record)))
            }
            Annotation::Note(note) => {
                let record = CaptureRecord::Note(&note.fact);
                visitor.item(TraceItem::Capture(&self.captured(process, note.call, record)))
            }
            Annotation::Verdict(verdict) => visitor.item(TraceItem::Verdict(process, verdict)),
            Annotation::Headers(headers) => {
                let program = self.objects.given(headers.program);
                program
                    .and_then(|program| self.state.programs.set_headers(program, headers))
                    .map_or(Ok(()), |program| visitor.item(TraceItem::Program(process, program)))
            }
            Annotation::ThreadName(_) | Annotation::Stack(_) | Annotation::Digest(_) => Ok(()),
        }
    }

    fn captured<'a>(
        &'a self,
        process: &'a Process,
        call: CallKey,
        record: CaptureRecord<'a>,
    ) -> Captured<'a> {
        let (mut kernel, mut names) = (None, Vec::new());
        if let CaptureRecord::Note(Fact::Launch(launch))
        | CaptureRecord::Part(Body::Launch(launch)) = record
        {
            let object = |handle| self.objects.given(handle);
            kernel =
                object(launch.kernel).and_then(|it| Some(&self.state.programs.kernel(it)?.kernel));
            names = launch.regions.iter().map(|it| [it.handle, it.root].map(object)).collect();
        }
        Captured { process, call, record, kernel, names }
    }

    /// Whether a command or a range that began by `time` has yet to be delivered.
    pub fn has_begun_by(&self, time: Time) -> bool {
        self.pending.horizon().is_some_and(|oldest| oldest <= time)
            || self.ranges.0.values().any(|range| range.start <= time)
    }

    /// Binds the objects that were created before `time` to their handles.
    pub fn advance_to(&mut self, time: Time) {
        self.objects.advance_to(time);
    }

    /// Delivers the ranges and commands that never ended, and then the end of the process.
    pub fn finish(mut self, trace: &Trace, visitor: &mut impl Visitor) -> Result<()> {
        for range in self.ranges.0.values() {
            visitor.item(TraceItem::Range(&self.state.process, range))?;
        }
        self.pending.into_rest().try_for_each(|command| show(command, trace, visitor))?;
        self.state.graph.advance_to(Time(u64::MAX));
        visitor.item(TraceItem::ProcessEnd(&self.state))
    }
}
