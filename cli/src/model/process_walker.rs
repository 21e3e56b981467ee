//! Turns the records of one process into the items that readers see.

use super::merge::Cursor;
use super::objects::Objects;
use super::pending::PendingCommands;
use super::process_state::Change;
use super::ranges::OpenRanges;
use super::{
    Allocation, Call, Captured, Command, Outcome, Process, ProcessState, Time, Trace, TraceItem,
    Visitor,
};
use anyhow::Result;
use collector::format::Ticks;
use collector::format::annotation::Annotation;
use collector::format::capture::{Body, CallKey, Part};
use collector::format::metadata::Omission;
use collector::read::{self, Ending, Item, ProcessStatus};
use std::sync::Arc;

/// All that a process's records have led to so far.
pub struct ProcessWalker {
    objects: Objects,
    pub state: ProcessState,
    pending: PendingCommands,
    ranges: OpenRanges,
    /// How many of its recording's omissions lie behind.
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

fn show(mut command: Box<Command>, trace: &Trace, visitor: &mut impl Visitor) -> Result<()> {
    command.place(trace.clocks.get(&command.device_key()));
    visitor.item(TraceItem::Command(&command))
}

impl ProcessWalker {
    pub fn new(process: &Arc<Process>, objects: Objects) -> Self {
        Self {
            objects,
            state: ProcessState::new(process),
            pending: PendingCommands::default(),
            ranges: OpenRanges::default(),
            omissions: 0,
        }
    }

    /// A call that has not been taken yet.
    pub fn preview<'a>(&'a self, recorded: Recorded<'a>, id: u64) -> Call<'a> {
        recorded.call(id, recorded.outcome(), &self.objects)
    }

    /// `calls` counts those of all processes.
    #[inline]
    pub fn take(
        &mut self,
        cursor: &Cursor,
        calls: &mut u64,
        trace: &Trace,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        if let Item::Annotation(ticks) = cursor.item {
            return self.take_annotation(cursor, ticks, trace, visitor);
        }
        *calls += 1;
        self.pass_omissions(cursor);
        let (recorded, state) = (Recorded::at(cursor), &mut self.state);
        let outcome = recorded.outcome();
        self.objects.observe(recorded.raw, recorded.start, outcome.end());
        let call = recorded.call(*calls, outcome, &self.objects);
        state.begin(&call);
        visitor.item(TraceItem::Call(&call, state))?;
        let mut done = None;
        match state.end(&call) {
            Some(Change::Program(program)) => {
                visitor.item(TraceItem::Program(call.process, program))?
            }
            Some(Change::Enqueued(mut command)) => {
                command.range = self.ranges.innermost(call.tid);
                let is_timed = call.process.recording.device_timing.is_some();
                done = self.pending.add(command, is_timed && outcome.end().is_some());
            }
            None => {}
        }
        for change in state.memory.changes.drain(..) {
            let (process, time, total) = (call.process, call.start, change.total);
            visitor.item(TraceItem::Allocation(Allocation { process, time, change, total }))?;
        }
        done.map_or(Ok(()), |command| show(command, trace, visitor))
    }

    /// After a pause, handles and arguments may have changed unseen.
    #[inline]
    fn pass_omissions(&mut self, cursor: &Cursor) {
        while let Some(omission) = cursor.process.recording.omissions.get(self.omissions) {
            match *omission {
                Omission::Resumed(ticks) if ticks > cursor.call.start => break,
                Omission::Resumed(_) => {
                    self.objects.forget_events();
                    self.state.programs.forget_arguments();
                }
                _ => {}
            }
            self.omissions += 1;
        }
    }

    fn take_annotation(
        &mut self,
        cursor: &Cursor,
        ticks: Ticks,
        trace: &Trace,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        let (process, now) = (cursor.process, cursor.start);
        match &cursor.calls.annotation {
            Annotation::Command(end) => {
                let key =
                    CallKey { entry: Ticks(ticks.0.wrapping_sub(end.age)), stream: end.stream };
                self.pending.end(key, end.timing, now).map_or(Ok(()), |it| show(it, trace, visitor))
            }
            Annotation::QueryResult(result) => (self.state.learn(result, &self.objects))
                .map_or(Ok(()), |program| visitor.item(TraceItem::Program(process, program))),
            Annotation::Mark(mark) => (self.ranges.mark(cursor.tid, mark, now))
                .map_or(Ok(()), |range| visitor.item(TraceItem::Range(process, &range))),
            Annotation::Capture(part) => {
                visitor.item(TraceItem::Capture(&self.captured(process, part)))
            }
            Annotation::Headers(headers) => {
                let program = self.objects.given(headers.program);
                program.and_then(|program| self.state.programs.set_headers(program, headers));
                Ok(())
            }
            Annotation::ThreadName(_) | Annotation::Stack(_) | Annotation::Digest(_) => Ok(()),
        }
    }

    fn captured<'a>(&'a self, process: &'a Process, part: &'a Part) -> Captured<'a> {
        let (mut kernel, mut names) = (None, Vec::new());
        if let Body::Launch(launch) = &part.body {
            let object = |handle| self.objects.given(handle);
            kernel =
                object(launch.kernel).and_then(|it| Some(&self.state.programs.kernel(it)?.kernel));
            names = launch.regions.iter().map(|it| [it.handle, it.root].map(object)).collect();
        }
        Captured { process, part, kernel, names }
    }

    /// Lets the objects that were made before this time take over their handles.
    pub fn advance_to(&mut self, time: Time) {
        self.objects.advance_to(time);
    }

    /// Shows the ranges and the commands whose end never came, and then the process's own end.
    pub fn finish(mut self, trace: &Trace, visitor: &mut impl Visitor) -> Result<()> {
        for range in self.ranges.0.values() {
            visitor.item(TraceItem::Range(&self.state.process, range))?;
        }
        self.pending.into_rest().try_for_each(|command| show(command, trace, visitor))?;
        self.state.graph.advance_to(Time(u64::MAX));
        visitor.item(TraceItem::ProcessEnd(&self.state))
    }
}
