//! Lays a trace out on tracks, for the formats that draw a timeline.

use super::source::ExportSource;
use crate::batch::{Batch, RowIndex};
use crate::json::Primitive;
use crate::pipeline::Batcher;
use crate::schema::{Column, FieldWriter, Record};
use analysis::filter::TimeRange;
use anyhow::Result;
use model::{Call, Command, Loss, Object, Process, Range, Time, Trace, TraceItem, Visit};
use rustc_hash::{FxHashMap, FxHashSet};
use terminal::append::Append;
use terminal::escape;

/// The tracks of queues are numbered from here, far above any thread's id.
const FIRST_QUEUE_TRACK: u32 = 1 << 30;

/// The step between substitutes for a duplicate pid. It exceeds any pid, and is odd, so none repeats.
const PID_STEP: u32 = 10_000_001;

/// A row of the timeline: a thread, or a lane of a queue.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Track {
    pub pid: u32,
    pub id: u32,
}

impl Track {
    pub fn is_thread(self) -> bool {
        self.id < FIRST_QUEUE_TRACK
    }
}

/// How a slice ends.
#[derive(Clone, Copy)]
pub enum SliceEnd {
    Until(Time),
    Unfinished,
    Instant,
}

/// One end of the arrow from an enqueue to its command.
#[derive(Clone, Copy)]
pub enum Flow {
    Begins(u64),
    Ends { id: u64, from: Track, at: Time },
}

/// A call, a command or a range on its track.
pub struct Slice {
    pub track: Track,
    pub start: Time,
    pub extent: SliceEnd,
    pub flow: Option<Flow>,
    row: RowIndex,
}

/// What a timeline is made of. A track is declared before it is used.
pub enum TimelineEvent {
    Process(u32, String),
    Track(Track, String),
    /// Declares the memory counter of the process with this pid.
    MemoryTrack(u32),
    LossTrack,
    Slice(Slice),
    Allocated {
        pid: u32,
        time: Time,
        bytes: u64,
    },
    Loss(Loss),
}

/// Takes the names and values that a viewer shows for a slice.
pub trait Annotations {
    fn add<'a>(&mut self, name: &str, value: &impl Visit<'a>);
}

/// Passes on a record's non-null fields, except those that the slice's track and position already show.
struct Details<'o, A>(&'o mut A);

impl<A: Annotations> FieldWriter for Details<'_, A> {
    #[inline(always)]
    fn field<'a>(&mut self, column: Column, value: impl Visit<'a>) {
        use Column::*;
        let is_shown = matches!(
            column,
            record_type | pid | tid | process | function | start_ns | end_ns | outcome
        );
        if !is_shown && column != args && !matches!(Primitive::of(&value), Primitive::Null) {
            self.0.add(column.name(), &value);
        }
    }
}

impl Slice {
    pub fn category(&self) -> &'static str {
        match self.row {
            RowIndex::Call(_) => "call",
            RowIndex::Command(_) => "command",
            RowIndex::Range(_) => "range",
        }
    }

    pub fn name<'b>(&self, batch: &'b Batch<TimelineEvent>) -> &'b str {
        match self.row {
            RowIndex::Call(index) => &batch.calls.get(index).site.function,
            RowIndex::Command(index) => &batch.commands[index].label,
            RowIndex::Range(index) => &batch.ranges[index].1.name,
        }
    }

    /// Passes the slice's details, and then each of its arguments, to `out`.
    pub fn annotate(&self, batch: &Batch<TimelineEvent>, out: &mut impl Annotations) {
        match self.row {
            RowIndex::Call(index) => {
                let call = batch.calls.get(index);
                call.fields(&mut Details(out));
                call.args().for_each(|(name, value)| out.add(name, &value));
            }
            RowIndex::Command(index) => {
                let (command, mut name) = (&batch.commands[index], Vec::new());
                command.fields(&mut Details(out));
                let arguments = command.launch.iter().flat_map(|launch| launch.arguments());
                for (index, (declared, value)) in arguments.enumerate() {
                    name.clear();
                    name.text("arg ")
                        .integer(index)
                        .text(" ")
                        .text(declared.map_or("", |it| &it.name));
                    out.add(String::from_utf8_lossy(&name).trim_end(), &value);
                }
            }
            RowIndex::Range(_) => {}
        }
    }
}

/// Viewers drop slices that partly overlap on one track, so a queue has as many lanes as it needs.
#[derive(Default)]
struct Lanes {
    /// Each with the end of its last command.
    timed: Vec<(Track, Time)>,
    untimed: Option<Track>,
}

struct TimelineBuilder<'a, 'b> {
    events: &'a mut Batcher<'b, TimelineEvent>,
    range: &'a TimeRange,
    threads: FxHashSet<Track>,
    /// The pids that have a counter.
    counted: FxHashSet<u32>,
    queues: FxHashMap<(usize, Option<Object>), Lanes>,
    next_track: u32,
    /// The pid to show for each process. If two hosts have the same pid, the later process gets a substitute.
    pids: Vec<u32>,
    /// By process, thread and depth.
    ranges: FxHashMap<(usize, u32, u32), Track>,
}

/// Adds all events of a timeline, and returns the trace's losses.
pub fn lay_out(source: &ExportSource, events: &mut Batcher<TimelineEvent>) -> Result<Vec<Loss>> {
    let mut timeline = TimelineBuilder::new(events, source.trace, source.range)?;
    let losses = source.walk(|item| timeline.item(item))?;
    events.push(TimelineEvent::LossTrack)?;
    losses.iter().try_for_each(|loss| events.push(TimelineEvent::Loss(loss.clone())))?;
    Ok(losses)
}

/// A slice's track, start, extent and flow.
type Placement = (Track, Time, SliceEnd, Option<Flow>);

impl<'a, 'b> TimelineBuilder<'a, 'b> {
    fn new(
        events: &'a mut Batcher<'b, TimelineEvent>,
        trace: &Trace,
        range: &'a TimeRange,
    ) -> Result<Self> {
        // After `exec`, two processes have the same pid. The later one's name is the more useful.
        let (mut named, mut owners, mut pids) =
            (FxHashSet::default(), FxHashMap::default(), Vec::new());
        for process in &trace.processes {
            let who = (&process.recording.process.boot, &process.recording.process.host);
            let mut candidates =
                (0..).map(|step: u32| process.pid.wrapping_add(step.wrapping_mul(PID_STEP)));
            pids.extend(candidates.find(|&pid| *owners.entry(pid).or_insert(who) == who));
        }
        for process in
            trace.processes.iter().rev().filter(|process| named.insert(pids[process.index]))
        {
            let name =
                escape::command_line(process.recording.process.argv.get(..1).unwrap_or_default());
            let rank = process.recording.rank.map(|rank| {
                format!(", rank {rank} on {}", escape::line(&process.recording.process.host))
            });
            events.push(TimelineEvent::Process(
                pids[process.index],
                name + &rank.unwrap_or_default(),
            ))?;
        }
        Ok(Self {
            events,
            range,
            threads: FxHashSet::default(),
            counted: FxHashSet::default(),
            queues: FxHashMap::default(),
            next_track: FIRST_QUEUE_TRACK,
            pids,
            ranges: FxHashMap::default(),
        })
    }

    fn marked(&mut self, process: &Process, range: &Range) -> Result<Placement> {
        let fresh = Track { pid: self.pids[process.index], id: self.next_track };
        let track = *self.ranges.entry((process.index, range.tid, range.depth)).or_insert(fresh);
        if track == fresh {
            self.next_track += 1;
            let name =
                format!("ranges of thread {}, level {}", range.tid, range.depth.saturating_add(1));
            self.events.push(TimelineEvent::Track(track, name))?;
        }
        Ok((track, range.start, range.end.map_or(SliceEnd::Unfinished, SliceEnd::Until), None))
    }

    #[inline]
    fn call(&mut self, call: &Call) -> Result<Placement> {
        let track = Track { pid: self.pids[call.process.index], id: call.tid };
        if self.threads.insert(track) {
            self.events.push(TimelineEvent::Track(
                track,
                String::from_utf8_lossy(call.thread_name).into(),
            ))?;
        }
        let extent = call.outcome.end().map_or(SliceEnd::Unfinished, SliceEnd::Until);
        Ok((track, call.start, extent, call.is_enqueue().then_some(Flow::Begins(call.id))))
    }

    fn lane(&mut self, command: &Command) -> Result<Track> {
        let lanes = self.queues.entry((command.process.index, command.queue)).or_default();
        let fresh = Track { pid: self.pids[command.process.index], id: self.next_track };
        let (track, remark) = match command.times {
            Err(_) => (*lanes.untimed.get_or_insert(fresh), ", not timed".into()),
            Ok(times) => match lanes.timed.iter_mut().find(|(_, free)| *free <= times.start) {
                Some((track, free)) => {
                    *free = times.end;
                    return Ok(*track);
                }
                None => {
                    lanes.timed.push((fresh, times.end));
                    let lane = lanes.timed.len();
                    (fresh, if lane > 1 { format!(", lane {lane}") } else { String::new() })
                }
            },
        };
        if track == fresh {
            self.next_track += 1;
            let queue = command.queue.map_or("unknown queue".into(), |queue| queue.to_string());
            let device = command.device.as_ref().map(|device| format!(" on {}", device.label()));
            let name = format!("{queue}{remark}{}", device.unwrap_or_default());
            self.events.push(TimelineEvent::Track(track, name))?;
        }
        Ok(track)
    }

    fn command(&mut self, command: &Command) -> Result<Placement> {
        let (track, [entry, exit]) = (self.lane(command)?, command.enqueue);
        let Ok(times) = command.times else { return Ok((track, entry, SliceEnd::Instant, None)) };
        let from = Track { pid: track.pid, id: command.tid };
        let flow = Flow::Ends { id: command.call, from, at: entry };
        let flow = self.range.meets(entry, Some(exit)).then_some(flow);
        Ok((track, times.start, SliceEnd::Until(times.end), flow))
    }

    #[inline]
    fn item(&mut self, item: TraceItem) -> Result<()> {
        let (track, start, extent, flow) = match item {
            TraceItem::Call(call, _) => self.call(call)?,
            TraceItem::Command(command) => self.command(command)?,
            TraceItem::Range(process, range) => self.marked(process, range)?,
            TraceItem::Allocation(now) => {
                let (pid, time) = (self.pids[now.process.index], self.range.clamp(now.time));
                if self.counted.insert(pid) {
                    self.events.push(TimelineEvent::MemoryTrack(pid))?;
                }
                return self.events.push(TimelineEvent::Allocated {
                    pid,
                    time,
                    bytes: now.change.total,
                });
            }
            _ => return Ok(()),
        };
        let Some(row) = self.events.store(item) else { return Ok(()) };
        self.events.push(TimelineEvent::Slice(Slice { track, start, extent, flow, row }))
    }
}
