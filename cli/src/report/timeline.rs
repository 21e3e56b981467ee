//! The tracks of the timeline: the chosen slices one by one, and the others added up in bins.

use super::choice::Chosen;
use super::slice::{self, Slice};
use super::waits::{Awaited, UserEvents};
use crate::analysis::devices::Gap;
use crate::analysis::summary::Summary;
use crate::model::{Allocation, Call, Command, Object, ProcessState, Time, TraceItem};
use crate::output::escape;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// Beyond so many tracks of a kind, each process has one for all its further ones.
const MAX_TRACKS: usize = 1000;
/// For all tracks together, and for one.
const BINS: u64 = 400_000;
const MAX_BINS: u64 = 16_384;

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
    /// At each bin, by how much the number of such slices that cover it whole changes.
    #[serde(skip)]
    covering: BTreeMap<u64, i64>,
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
    user_events: UserEvents,
    #[serde(skip)]
    ranges: u64,
    /// The number of tracks, by kind.
    #[serde(skip)]
    kinds: FxHashMap<&'static str, usize>,
}

impl Timeline {
    pub fn new(chosen: Chosen, summary: &Summary) -> Self {
        let queues = summary.contexts.iter().map(|row| row.queues).sum::<u64>();
        let tracks = (2 * summary.threads as u64 + queues).min(3 * MAX_TRACKS as u64)
            + 3 * summary.processes as u64;
        let bins = (BINS / tracks.max(1)).clamp(1, MAX_BINS);
        let (tracks, slices, memory, owners, user_events, kinds) = Default::default();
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
            user_events,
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
            self.tracks.push(Track {
                process,
                kind,
                name,
                bins: BTreeMap::new(),
                covering: BTreeMap::new(),
            });
            self.tracks.len() - 1
        })
    }

    fn omit(&mut self, track: usize, start: Time, end: Time) {
        let [from, to] = [start, end].map(|time| time.min(self.extent[1]).since(self.extent[0]));
        let (width, Track { bins, covering, .. }) = (self.bin_ns, &mut self.tracks[track]);
        let (first, last) = (from / width, to.max(from) / width);
        self.omitted += 1;
        for bin in [first].into_iter().chain((last > first).then_some(last)) {
            let (count, time) = bins.entry(bin).or_default();
            *count += u64::from(bin == first);
            let inside =
                to.min((bin + 1).saturating_mul(width)).saturating_sub(from.max(bin * width));
            *time = time.saturating_add(inside);
        }
        if last > first + 1 {
            *covering.entry(first + 1).or_default() += 1;
            *covering.entry(last).or_default() -= 1;
        }
    }

    /// Adds the slices that cover bins whole to those bins, once all are known.
    fn fill_bins(&mut self) {
        for Track { bins, covering, .. } in &mut self.tracks {
            let mut depth = 0;
            for ((&from, change), &to) in covering.iter().zip(covering.keys().skip(1)) {
                depth += change;
                for bin in (from..to).filter(|_| depth > 0) {
                    let (_, time) = bins.entry(bin).or_default();
                    *time = time.saturating_add(self.bin_ns.saturating_mul(depth as u64));
                }
            }
        }
    }

    fn add_call(&mut self, call: &Call, state: &ProcessState) {
        let name = || format!("thread {} {}", call.tid, escape::line(call.thread_name));
        let track = self.track(call.process.index, Owner::Thread(call.tid), name);
        let end =
            call.outcome.end().unwrap_or(if call.is_open() { self.extent[1] } else { call.start });
        if self.chosen.calls.contains(&call.id) {
            self.slices.push(Slice::call(track, call, end, Awaited::of(call, state)));
        } else {
            self.omit(track, call.start, end);
        }
        self.user_events.add(call, state);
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
        if self.chosen.calls.contains(&command.call) {
            self.slices.push(Slice::command(track, command));
        } else {
            let (start, end) = slice::span(command);
            self.omit(track, start, end.unwrap_or(start));
        }
    }

    fn add_allocation(&mut self, Allocation { process, time, total, .. }: Allocation) {
        let points = self.memory.entry(process.index).or_default();
        match points.last_mut().filter(|(began, ..)| time.since(*began) < self.bin_ns) {
            Some((_, most, last)) => (*most, *last) = (total.max(*most), total),
            None => points.push((time, total, total)),
        }
    }

    #[inline]
    pub fn add(&mut self, event: TraceItem) {
        match event {
            TraceItem::Call(call, state) => self.add_call(call, state),
            TraceItem::Command(command) => self.add_command(command),
            TraceItem::Allocation(allocation) => self.add_allocation(allocation),
            TraceItem::Range(process, range) => {
                let name = || format!("ranges of {}", range.tid);
                let track = self.track(process.index, Owner::Ranges(range.tid), name);
                let (start, end) = (range.start, range.end.unwrap_or(self.extent[1]));
                self.ranges += 1;
                if !self.chosen.ranges.contains(&self.ranges) {
                    return self.omit(track, start, end);
                }
                self.slices.push(Slice::range(track, range, end));
            }
            TraceItem::Program(..) | TraceItem::Capture(_) | TraceItem::ProcessEnd(_) => {}
        }
    }

    /// This comes after the walk.
    pub fn finish(&mut self, gaps: &[Gap]) {
        self.fill_bins();
        for gap in gaps {
            let name =
                || gap.device.map_or("longest idle".into(), |it| format!("longest idle of {it}"));
            let track = self.track(gap.process, Owner::Idle(gap.device), name);
            self.slices.push(Slice::gap(track, gap));
        }
    }
}
