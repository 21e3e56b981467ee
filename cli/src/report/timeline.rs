//! The tracks of the timeline: the chosen slices one by one, and the others added up in bins.

use super::choice::Chosen;
use super::waits::{Awaited, Waits};
use crate::analysis::devices::Gap;
use crate::analysis::summary::Summary;
use crate::model::{Allocation, Call, Command, Event, Object, Site, Time, Untimed, Work, World};
use crate::output::escape;
use crate::output::listing::{self, Limits};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// Beyond so many tracks of a kind, each process has one for all its further ones.
const MAX_TRACKS: usize = 1000;
/// For all tracks together, and for one.
const BINS: u64 = 400_000;
const MAX_BINS: u64 = 16_384;
/// In characters, of a slice's arguments.
const MAX_TEXT: usize = 600;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Thread(u32),
    Ranges(u32),
    Queue(Option<Object>),
    Idle(Option<Object>),
}

#[derive(Serialize)]
struct Track {
    process: usize,
    kind: &'static str,
    name: String,
    /// The slices that were not chosen: how many began in each bin, and their nanoseconds in it.
    bins: BTreeMap<u64, (u64, u64)>,
}

#[derive(Default, Serialize)]
struct Slice {
    track: usize,
    kind: &'static str,
    name: String,
    start: Time,
    /// None for a command without times. What never ended lasts to the end of the axis.
    end: Option<Time>,
    call: Option<u64>,
    /// Why it failed, or has no end.
    problem: Option<String>,
    failed: bool,
    text: String,
    location: Option<String>,
    /// When a command was queued and submitted.
    stages: Option<[Time; 2]>,
    #[serde(flatten)]
    awaited: Awaited,
}

#[derive(Serialize)]
pub struct Timeline {
    extent: [Time; 2],
    bin_ns: u64,
    tracks: Vec<Track>,
    slices: Vec<Slice>,
    /// The slices that are only in bins.
    omitted: u64,
    /// By process: a time, the most bytes within a bin's width of it, and the bytes after that.
    memory: BTreeMap<usize, Vec<(Time, u64, u64)>>,
    #[serde(skip)]
    chosen: Chosen,
    #[serde(skip)]
    owners: FxHashMap<(usize, Owner), usize>,
    #[serde(flatten)]
    waits: Waits,
    #[serde(skip)]
    ranges: u64,
    /// The number of tracks, by kind.
    #[serde(skip)]
    kinds: FxHashMap<&'static str, usize>,
}

fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MAX_TEXT) {
        text.replace_range(end.., "…");
    }
    text
}

fn location(site: &Site) -> Option<String> {
    let frame = site.location().frame();
    let place = frame.file_and_line().unwrap_or_else(|| frame.module_and_offset());
    Some(shortened(frame.function.iter().fold(place, |place, name| format!("{place} in {name}"))))
}

impl Timeline {
    pub fn new(chosen: Chosen, summary: &Summary) -> Self {
        let queues = summary.contexts.iter().map(|row| row.queues).sum::<u64>();
        let tracks = (2 * summary.threads as u64 + queues).min(3 * MAX_TRACKS as u64)
            + 3 * summary.processes as u64;
        let bins = (BINS / tracks.max(1)).clamp(1, MAX_BINS);
        let (tracks, slices, memory, owners, waits, kinds) = Default::default();
        let (extent, bin_ns) = (chosen.extent, chosen.extent[1].since(chosen.extent[0]) / bins + 1);
        Self {
            extent,
            bin_ns,
            tracks,
            slices,
            omitted: 0,
            memory,
            chosen,
            owners,
            waits,
            ranges: 0,
            kinds,
        }
    }

    fn track(&mut self, process: usize, owner: Owner, name: impl FnOnce() -> String) -> usize {
        if let Some(&track) = self.owners.get(&(process, owner)) {
            return track;
        }
        let (kind, shared) = match owner {
            Owner::Thread(_) => ("thread", Owner::Thread(0)),
            Owner::Ranges(_) => ("ranges", Owner::Ranges(0)),
            Owner::Queue(_) => ("queue", Owner::Queue(None)),
            Owner::Idle(_) => ("idle", owner),
        };
        let count = self.kinds.entry(kind).or_default();
        let is_full = *count >= MAX_TRACKS && shared != owner;
        *self.owners.entry((process, if is_full { shared } else { owner })).or_insert_with(|| {
            let name = if is_full { format!("{kind}: all others") } else { name() };
            *count += 1;
            self.tracks.push(Track { process, kind, name, bins: BTreeMap::new() });
            self.tracks.len() - 1
        })
    }

    fn omit(&mut self, track: usize, start: Time, end: Time) {
        let [from, to] = [start, end].map(|time| time.min(self.extent[1]).since(self.extent[0]));
        let (width, bins) = (self.bin_ns, &mut self.tracks[track].bins);
        self.omitted += 1;
        for bin in from / width..=to.max(from) / width {
            let (count, time) = bins.entry(bin).or_default();
            *count += u64::from(bin == from / width);
            let inside =
                to.min((bin + 1).saturating_mul(width)).saturating_sub(from.max(bin * width));
            *time = time.saturating_add(inside);
        }
    }

    fn add_call(&mut self, call: &Call, world: &World) {
        let name = || format!("thread {} {}", call.tid, escape::line(call.thread_name));
        let track = self.track(call.process.index, Owner::Thread(call.tid), name);
        let end =
            call.outcome.end().unwrap_or(if call.is_open() { self.extent[1] } else { call.start });
        if self.chosen.calls.contains(&call.id) {
            let status = call
                .status()
                .filter(|_| call.failed())
                .map(|it| crate::model::names::status(it).into());
            self.slices.push(Slice {
                track,
                kind: if call.waits() { "wait" } else { "call" },
                name: call.function().into(),
                start: call.start,
                end: Some(end),
                call: Some(call.id),
                problem: status.or(call.duration().is_none().then(|| call.outcome.label().into())),
                failed: call.failed() || call.outcome == crate::model::Outcome::NeverReturned,
                text: shortened(listing::invocation(call, Limits::SHORT)),
                location: location(&call.site()),
                stages: None,
                awaited: self.waits.of(call, world),
            });
        } else {
            self.omit(track, call.start, end);
        }
        self.waits.add(call, world);
    }

    fn add_command(&mut self, command: &Command) {
        let name = || {
            let queue = command.queue.map_or("unknown queue".into(), |queue| queue.to_string());
            command
                .device
                .iter()
                .fold(queue, |queue, device| format!("{queue} on {}", device.label()))
        };
        let track = self.track(command.process.index, Owner::Queue(command.queue), name);
        let times = command.times.as_ref();
        let (start, end) = times.map_or((command.enqueue[0], None), |it| (it.start, Some(it.end)));
        if !self.chosen.calls.contains(&command.call) {
            return self.omit(track, start, end.unwrap_or(start));
        }
        self.slices.push(Slice {
            track,
            kind: match command.work {
                Work::Compute => "kernel",
                work => work.direction().map_or("other", |_| "transfer"),
            },
            name: shortened(escape::line(command.label().as_bytes())),
            start,
            end,
            call: Some(command.call),
            problem: times.err().map(|untimed| format!("no times: {}", untimed.reason())),
            failed: matches!(times, Err(Untimed::Failed(_))),
            text: shortened(listing::work(command, Limits::SHORT)),
            stages: times.ok().map(|times| [times.queued, times.submit]),
            ..Slice::default()
        });
    }

    fn add_allocation(&mut self, Allocation { process, time, total, .. }: Allocation) {
        let points = self.memory.entry(process.index).or_default();
        match points.last_mut().filter(|(began, ..)| time.since(*began) < self.bin_ns) {
            Some((_, most, last)) => (*most, *last) = (total.max(*most), total),
            None => points.push((time, total, total)),
        }
    }

    #[inline]
    pub fn add(&mut self, event: Event) {
        match event {
            Event::Call(call, world) => self.add_call(call, world),
            Event::Command(command) => self.add_command(command),
            Event::Allocation(allocation) => self.add_allocation(allocation),
            Event::Range(process, range) => {
                let name = || format!("ranges of {}", range.tid);
                let track = self.track(process.index, Owner::Ranges(range.tid), name);
                let (start, end) = (range.start, range.end.unwrap_or(self.extent[1]));
                self.ranges += 1;
                if !self.chosen.ranges.contains(&self.ranges) {
                    return self.omit(track, start, end);
                }
                let name = shortened(range.name.to_string());
                let problem = range.end.is_none().then(|| "never ended".into());
                self.slices.push(Slice {
                    track,
                    kind: "range",
                    name,
                    start,
                    end: Some(end),
                    problem,
                    ..Slice::default()
                });
            }
            Event::Program(..) | Event::Capture(_) => {}
        }
    }

    pub fn add_gaps(&mut self, gaps: &[Gap]) {
        for gap in gaps {
            let name =
                || gap.device.map_or("longest idle".into(), |it| format!("longest idle of {it}"));
            let track = self.track(gap.process, Owner::Idle(gap.device), name);
            self.slices.push(Slice {
                track,
                kind: "idle",
                name: "idle".into(),
                start: gap.start_ns,
                end: Some(Time(gap.start_ns.0.saturating_add(gap.duration_ns))),
                text: shortened(format!("after {}, before {}", gap.after, gap.before)),
                ..Slice::default()
            });
        }
    }
}
