//! Lays a trace out on tracks, for the formats that draw a timeline.

use super::Exporter;
use crate::analysis::filter::TimeRange;
use crate::model::{Call, Command, Loss, Object, Process, Range, Time, Trace, TraceItem};
use crate::output::escape;
use crate::output::json::Keys;
use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value};

/// The tracks of queues are numbered from here, far above any thread's id.
const FIRST_QUEUE_TRACK: u32 = 1 << 30;

/// More than any pid, and odd, so that its multiples never repeat.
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

/// How long something lasts.
#[derive(Clone, Copy)]
pub enum Extent {
    Until(Time),
    Unfinished,
    Instant,
}

/// One end of the arrow from an enqueue to its command.
#[derive(Clone, Copy)]
pub enum Arrow {
    Leaves(u64),
    Arrives { id: u64, from: Track, at: Time },
}

/// A call or a command on its track.
pub struct Slice<'a> {
    pub track: Track,
    pub category: &'static str,
    pub name: &'a str,
    pub start: Time,
    pub extent: Extent,
    pub arrow: Option<Arrow>,
    pub details: Map<String, Value>,
}

/// A format that draws a timeline.
pub trait Canvas {
    fn process(&mut self, pid: u32, name: &str) -> Result<()>;
    fn track(&mut self, track: Track, name: &str) -> Result<()>;
    fn slice(&mut self, slice: Slice) -> Result<()>;
    fn allocated(&mut self, pid: u32, time: Time, bytes: u64) -> Result<()>;
    fn finish(self, losses: &[Loss]) -> Result<()>;
}

/// Viewers drop slices that partly overlap on one track, so a queue has as many lanes as it needs.
#[derive(Default)]
struct Lanes {
    /// Each with the end of its last command.
    timed: Vec<(Track, Time)>,
    untimed: Option<Track>,
}

pub struct Timeline<'a, C> {
    canvas: C,
    range: &'a TimeRange,
    threads: FxHashSet<Track>,
    queues: FxHashMap<(usize, Option<Object>), Lanes>,
    next_track: u32,
    /// By process. Where two hosts have the same pid, the later gets another.
    pids: Vec<u32>,
    /// By process, thread and depth.
    ranges: FxHashMap<(usize, u32, u32), Track>,
}

/// A record's keys that are not null, without those that the slice's place shows.
fn details(record: &impl crate::output::json::Record) -> Result<Map<String, Value>> {
    const SHOWN: [&str; 7] = ["pid", "tid", "process", "function", "start_ns", "end_ns", "outcome"];
    let Value::Object(mut keys) = serde_json::to_value(Keys(record))? else {
        return Ok(Map::new());
    };
    keys.retain(|key, value| !value.is_null() && !SHOWN.contains(&key.as_str()));
    match keys.shift_remove("args") {
        Some(Value::Object(args)) => keys.extend(args),
        Some(Value::Array(args)) => {
            keys.extend(args.into_iter().enumerate().map(|(index, mut arg)| {
                (
                    format!("arg {index} {}", arg["name"].as_str().unwrap_or_default())
                        .trim_end()
                        .into(),
                    arg["value"].take(),
                )
            }))
        }
        _ => {}
    }
    Ok(keys)
}

impl<'a, C: Canvas> Timeline<'a, C> {
    pub fn new(mut canvas: C, trace: &Trace, range: &'a TimeRange) -> Result<Self> {
        // After `exec` one pid has two processes. The later name is the more telling.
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
            canvas.process(pids[process.index], &(name + &rank.unwrap_or_default()))?;
        }
        let (threads, queues, ranges) = Default::default();
        Ok(Self { canvas, range, threads, queues, next_track: FIRST_QUEUE_TRACK, pids, ranges })
    }

    fn marked(&mut self, process: &Process, range: &Range) -> Result<()> {
        let fresh = Track { pid: self.pids[process.index], id: self.next_track };
        let track = *self.ranges.entry((process.index, range.tid, range.depth)).or_insert(fresh);
        if track == fresh {
            self.next_track += 1;
            self.canvas.track(
                track,
                &format!("ranges of thread {}, level {}", range.tid, range.depth.saturating_add(1)),
            )?;
        }
        let extent = range.end.map_or(Extent::Unfinished, Extent::Until);
        self.canvas.slice(Slice {
            track,
            category: "range",
            name: &range.name,
            start: range.start,
            extent,
            arrow: None,
            details: Map::new(),
        })
    }

    fn call(&mut self, call: &Call) -> Result<()> {
        let track = Track { pid: self.pids[call.process.index], id: call.tid };
        if self.threads.insert(track) {
            self.canvas.track(track, &String::from_utf8_lossy(call.thread_name))?;
        }
        self.canvas.slice(Slice {
            track,
            category: "call",
            name: call.function(),
            start: call.start,
            extent: call.outcome.end().map_or(Extent::Unfinished, Extent::Until),
            arrow: call.is_enqueue().then_some(Arrow::Leaves(call.id)),
            details: details(call)?,
        })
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
                    (
                        fresh,
                        if lanes.timed.len() > 1 {
                            format!(", lane {}", lanes.timed.len())
                        } else {
                            String::new()
                        },
                    )
                }
            },
        };
        if track == fresh {
            self.next_track += 1;
            let queue = command.queue.map_or("unknown queue".into(), |queue| queue.to_string());
            let device = command.device.as_ref().map(|device| format!(" on {}", device.label()));
            self.canvas.track(track, &format!("{queue}{remark}{}", device.unwrap_or_default()))?;
        }
        Ok(track)
    }

    fn command(&mut self, command: &Command) -> Result<()> {
        let (track, [entry, exit]) = (self.lane(command)?, command.enqueue);
        let times = command.times.as_ref().ok();
        let from = Track { pid: track.pid, id: command.tid };
        let has_arrow = times.is_some() && self.range.meets(entry, Some(exit));
        self.canvas.slice(Slice {
            track,
            category: "command",
            name: &command.label(),
            start: times.map_or(entry, |times| times.start),
            extent: times.map_or(Extent::Instant, |times| Extent::Until(times.end)),
            arrow: has_arrow.then_some(Arrow::Arrives { id: command.call, from, at: entry }),
            details: details(command)?,
        })
    }
}

impl<C: Canvas> Exporter for Timeline<'_, C> {
    fn event(&mut self, event: TraceItem) -> Result<()> {
        match event {
            TraceItem::Call(call, _) => self.call(call),
            TraceItem::Command(command) => self.command(command),
            TraceItem::Allocation(now) => self.canvas.allocated(
                self.pids[now.process.index],
                self.range.clamp(now.time),
                now.total,
            ),
            TraceItem::Range(process, range) => self.marked(process, range),
            TraceItem::Program(..) | TraceItem::Capture(_) | TraceItem::ProcessEnd(_) => Ok(()),
        }
    }

    fn finish(self: Box<Self>, losses: &[Loss]) -> Result<()> {
        self.canvas.finish(losses)
    }
}
