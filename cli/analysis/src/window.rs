//! The window: the part of a run that an analysis covers. The analysis still reads the whole trace, so it
//! knows the objects and dependencies from before the window.

use model::{Command, Time, TraceItem};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::Arc;
use terminal::units;

/// What `--range` calls the loop that was found.
pub const STEADY: &str = "steady";

/// Intervals of time, sorted and disjoint.
#[derive(Clone, Default)]
pub(crate) struct Stretches(pub Vec<[Time; 2]>);

impl Stretches {
    /// Joins those that overlap, and cuts all to `bounds`.
    pub fn new(mut all: Vec<[Time; 2]>, [since, until]: [Time; 2]) -> Self {
        all.iter_mut().for_each(|it| *it = [it[0].max(since), it[1].min(until)]);
        all.retain(|it| it[0] <= it[1]);
        all.sort_unstable();
        all.dedup_by(|next, known| {
            let joins = next[0] <= known[1];
            known[1] = if joins { known[1].max(next[1]) } else { known[1] };
            joins
        });
        Self(all)
    }

    /// The nanoseconds that they cover between two moments. None if they do not meet that span at all.
    fn time(&self, start: Time, end: Time) -> Option<u64> {
        let time = self.within(start, end).map(|[from, to]| to.since(from)).sum();
        (time > 0 || self.meet(start, end)).then_some(time)
    }

    /// Their parts between two moments.
    fn within(&self, start: Time, end: Time) -> impl Iterator<Item = [Time; 2]> {
        let first = self.0.partition_point(|it| it[1] < start);
        let begun = self.0[first..].iter().take_while(move |it| it[0] <= end);
        begun.map(move |it| [it[0].max(start), it[1].min(end)])
    }

    /// Whether they overlap a span. A span that only touches an interval at its edge does not count.
    fn meet(&self, start: Time, end: Time) -> bool {
        self.within(start, end).any(|[from, to]| from < to || start == end)
    }
}

/// The part of a run to analyse. The default is the whole run.
#[derive(Clone, Default)]
pub struct Window(pub(crate) Option<Arc<Restriction>>);

#[derive(Default)]
pub(crate) struct Restriction {
    pub stretches: Stretches,
    /// For marked ranges, which apply only to their own process: the intervals by process index.
    pub marked: Option<FxHashMap<usize, Stretches>>,
    pub range: Option<String>,
    /// When the steady loop's first command was enqueued, which may be long before it ran.
    pub first_enqueue: Option<Time>,
}

/// A window, as JSON and text show it.
#[derive(Clone, Serialize)]
pub struct WindowDescription {
    pub range: Option<String>,
    pub start_ns: Time,
    pub end_ns: Time,
    /// The number of separate stretches of time.
    pub stretches: usize,
}

impl std::fmt::Display for WindowDescription {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [start, end] = [self.start_ns, self.end_ns].map(|time| units::duration(time.0));
        match (&self.range, self.stretches) {
            (_, 0) => write!(out, "a window that begins after the run's end, at {end}"),
            (Some(range), 1) => write!(out, "range `{range}`, from {start} to {end}"),
            (Some(range), count) => {
                write!(out, "{count} stretches of range `{range}`, from {start} to {end}")
            }
            (None, _) => write!(out, "the window from {start} to {end}"),
        }
    }
}

impl Window {
    /// The part of it between two moments.
    pub fn cut(&self, start: Time, end: Time) -> Self {
        let stretches = Stretches(self.parts(start, end).collect());
        Self(Some(Arc::new(Restriction { stretches, ..Restriction::default() })))
    }

    #[inline(always)]
    pub fn is_whole(&self) -> bool {
        self.0.is_none()
    }

    /// Whether it is made of ranges that the application marked.
    pub fn is_marked(&self) -> bool {
        self.0.as_ref().is_some_and(|part| part.marked.is_some())
    }

    /// Its parts between two moments.
    pub fn parts(&self, start: Time, end: Time) -> impl Iterator<Item = [Time; 2]> {
        let whole = self.is_whole().then_some([start, end]);
        self.0.iter().flat_map(move |part| part.stretches.within(start, end)).chain(whole)
    }

    /// The start of the first of those parts, and the end of the last.
    pub fn bounds(&self, start: Time, end: Time) -> Option<[Time; 2]> {
        self.parts(start, end).reduce(|first, later| [first[0], later[1]])
    }

    /// How many of the nanoseconds between two moments are in it.
    #[inline]
    pub fn overlap(&self, start: Time, end: Time) -> u64 {
        match self.0 {
            None => end.since(start),
            Some(_) => self.parts(start, end).map(|[from, to]| to.since(from)).sum(),
        }
    }

    /// Whether any part of a process's span lies in the window.
    #[inline(always)]
    pub fn meets(&self, process: usize, start: Time, end: Time) -> bool {
        self.0.as_ref().is_none_or(|part| part.of(process).is_some_and(|it| it.meet(start, end)))
    }

    /// The nanoseconds of a process's span that lie in the window. None if the span lies outside.
    #[inline(always)]
    pub fn time(&self, process: usize, start: Time, end: Time) -> Option<u64> {
        match &self.0 {
            None => Some(end.since(start)),
            Some(part) => part.of(process)?.time(start, end),
        }
    }

    /// Like [`Self::time`], for a command. A marked range includes the whole of each command that was
    /// enqueued in it, even if the command ran later.
    #[inline]
    pub fn time_of_command(&self, process: usize, [enqueue, ran]: [[Time; 2]; 2]) -> Option<u64> {
        match self.is_marked() && self.meets(process, enqueue[0], enqueue[1]) {
            true => Some(ran[1].since(ran[0])),
            false => self.time(process, ran[0], ran[1]),
        }
    }

    /// Whether a command is in the window. One without times is judged by its enqueue call.
    #[inline]
    pub fn has_command(&self, command: &Command) -> bool {
        let ran = command.times.as_ref().map_or(command.enqueue, |it| [it.start, it.end]);
        self.time_of_command(command.process.index, [command.enqueue, ran]).is_some()
    }

    /// For a command that lies only partly in the window: a copy whose duration is that part.
    #[inline]
    pub fn cut_command(&self, command: &Command) -> Option<Box<Command>> {
        let mut times = *command.times.as_ref().ok().filter(|_| !self.is_whole())?;
        let spans = [command.enqueue, [times.start, times.end]];
        let inside = self.time_of_command(command.process.index, spans)?;
        (Some(inside) != command.duration()).then(|| {
            let mut cut = Box::new(command.clone());
            times.end = Time(times.start.0 + inside);
            cut.times = Ok(times);
            cut
        })
    }

    /// Whether a finding about an item belongs to the window. The steady loop includes the calls that
    /// enqueued its commands, even if the host was far ahead of the device.
    #[inline]
    pub fn answers_for(&self, item: TraceItem) -> bool {
        let is_ahead = |part: &Arc<Restriction>| match (item, part.first_enqueue) {
            (TraceItem::Call(call, _), Some(first)) => {
                (first..part.stretches.0[0][0]).contains(&call.start)
            }
            _ => false,
        };
        self.has(item) || self.0.as_ref().is_some_and(is_ahead)
    }

    #[inline]
    pub fn has(&self, item: TraceItem) -> bool {
        const NEVER: Time = Time(u64::MAX);
        match item {
            _ if self.is_whole() => true,
            TraceItem::Call(call, _) if call.is_open() => {
                self.meets(call.process.index, call.start, NEVER)
            }
            TraceItem::Call(call, _) => {
                self.meets(call.process.index, call.start, call.outcome.end().unwrap_or(call.start))
            }
            TraceItem::Command(command) => self.has_command(command),
            TraceItem::Range(process, range) => {
                self.meets(process.index, range.start, range.end.unwrap_or(NEVER))
            }
            TraceItem::Allocation(it) => self.meets(it.process.index, it.time, it.time),
            TraceItem::Program(..)
            | TraceItem::Capture(_)
            | TraceItem::Verdict(..)
            | TraceItem::ProcessEnd(_) => true,
        }
    }

    /// Describes the window within a run from `first` to `last`. None if it is the whole run.
    pub fn describe(&self, first: Time, last: Time) -> Option<WindowDescription> {
        let range = self.0.as_ref()?.range.clone();
        let (mut parts, mut stretches) = (self.parts(first, last), 1);
        let Some([start_ns, end]) = parts.next() else {
            return Some(WindowDescription { range, start_ns: last, end_ns: last, stretches: 0 });
        };
        let end_ns = parts.inspect(|_| stretches += 1).last().map_or(end, |it| it[1]);
        Some(WindowDescription { range, start_ns, end_ns, stretches })
    }
}

impl Restriction {
    /// The stretches that count for a process.
    #[inline(never)]
    fn of(&self, process: usize) -> Option<&Stretches> {
        self.marked.as_ref().map_or(Some(&self.stretches), |marked| marked.get(&process))
    }
}
