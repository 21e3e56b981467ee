//! The tracks of the timeline: the chosen slices one by one, and the others in tiles and added
//! up in bins.

use super::choice::Chosen;
use super::slice::{self, Slice};
use super::tiles::{Entry, Tiles};
use super::waits::Waits;
use crate::analysis::devices::Gap;
use crate::analysis::summary::Summary;
use crate::model::{Allocation, Call, Command, Object, ProcessState, Site, Time, TraceItem};
use crate::output::escape;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// Beyond so many tracks of a kind, each process has one for all its further ones.
const MAX_TRACKS: usize = 1000;
/// The labels of so many sites are remembered.
const MAX_SITES: usize = 1 << 16;
const RECENT: usize = 256;

/// Its process, its thread, its function, whether it waits, and the key of its site.
type CallKind = (usize, u32, usize, bool, (usize, u64));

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
    /// The slices that were not chosen: how many began in each bin, their nanoseconds in it, and
    /// those of the waits or the transfers among them.
    bins: BTreeMap<u64, (u64, u64, u64)>,
    /// At each bin, by how much the number of such slices that cover it whole changes, in the same two sums.
    #[serde(skip)]
    covering: BTreeMap<u64, [i64; 2]>,
}

#[derive(Serialize)]
pub struct Timeline {
    extent: [Time; 2],
    bin_ns: u64,
    tracks: Vec<Track>,
    slices: Vec<Slice>,
    #[serde(flatten)]
    pub tiles: Tiles,
    /// The labels of calls, by function and site.
    #[serde(skip)]
    labels: FxHashMap<(usize, bool, Site), usize>,
    /// The tracks and labels of recent kinds of call.
    #[serde(skip)]
    recent: Vec<Option<(CallKind, (usize, usize))>>,
    /// By process: a time, the most bytes within a bin's width of it, and the bytes after that.
    memory: BTreeMap<usize, Vec<(Time, u64, u64)>>,
    #[serde(skip)]
    chosen: Chosen,
    #[serde(skip)]
    owners: FxHashMap<(usize, Owner), usize>,
    #[serde(skip)]
    waits: Waits,
    #[serde(skip)]
    ranges: u64,
    /// The number of tracks, by kind.
    #[serde(skip)]
    kinds: FxHashMap<&'static str, usize>,
}

impl Timeline {
    pub fn new(chosen: Chosen, summary: &Summary, is_marked: bool) -> Self {
        let queues = summary.contexts.iter().map(|row| row.queues).sum::<u64>();
        let tracks = (2 * summary.threads as u64 + queues).min(3 * MAX_TRACKS as u64)
            + 3 * summary.processes as u64;
        let bins = (BINS / tracks.max(1)).clamp(1, MAX_BINS);
        let (tracks, slices, memory, owners, waits, kinds) = Default::default();
        let whole = [chosen.extent[0], chosen.extent[1].max(summary.span[1])];
        let extent = match &summary.window {
            // A marked range also has the commands that it enqueued and did not wait for.
            Some(it) if is_marked => [it.start_ns, it.end_ns.max(chosen.last_command)],
            Some(it) => [it.start_ns, it.end_ns],
            None => whole,
        };
        let bin_ns = extent[1].since(extent[0]) / bins + 1;
        Self {
            extent,
            bin_ns,
            tracks,
            slices,
            tiles: Tiles::default(),
            labels: FxHashMap::default(),
            recent: vec![None; RECENT],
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

    /// `is_second` is for a wait or a transfer.
    fn omit(&mut self, track: usize, entry: Entry, is_second: bool) {
        self.tiles.add(track, entry);
        let span = [entry.start, Time(entry.start.0.saturating_add(entry.duration))];
        let [from, to] = span.map(|time| time.min(self.extent[1]).since(self.extent[0]));
        let (width, Track { bins, covering, .. }) = (self.bin_ns, &mut self.tracks[track]);
        let (first, last) = (from / width, to / width);
        for bin in [first].into_iter().chain((last > first).then_some(last)) {
            let (count, time, second) = match bins.last_entry().filter(|it| *it.key() == bin) {
                Some(latest) => latest.into_mut(),
                None => bins.entry(bin).or_default(),
            };
            *count += u64::from(bin == first);
            let inside =
                to.min((bin + 1).saturating_mul(width)).saturating_sub(from.max(bin * width));
            *time = time.saturating_add(inside);
            *second = second.saturating_add(if is_second { inside } else { 0 });
        }
        for (bin, change) in [(first + 1, 1), (last, -1)].into_iter().filter(|_| last > first + 1) {
            let [all, second] = covering.entry(bin).or_default();
            (*all, *second) = (*all + change, *second + change * i64::from(is_second));
        }
    }

    /// Adds the slices that cover bins whole to those bins, once all are known.
    fn fill_bins(&mut self) {
        for Track { bins, covering, .. } in &mut self.tracks {
            let mut depth = [0; 2];
            for ((&from, change), &to) in covering.iter().zip(covering.keys().skip(1)) {
                depth = [depth[0] + change[0], depth[1] + change[1]];
                let more = depth.map(|depth| self.bin_ns.saturating_mul(depth as u64));
                for bin in (from..to).filter(|_| depth[0] > 0) {
                    let (_, time, second) = bins.entry(bin).or_default();
                    (*time, *second) =
                        (time.saturating_add(more[0]), second.saturating_add(more[1]));
                }
            }
        }
    }

    fn track_of(&mut self, call: &Call) -> usize {
        let name = || format!("thread {} {}", call.tid, escape::line(call.thread_name));
        self.track(call.process.index, Owner::Thread(call.tid), name)
    }

    /// The track and the label of a call.
    fn place(&mut self, call: &Call) -> (usize, usize) {
        let track = self.track_of(call);
        if self.labels.len() > MAX_SITES {
            self.labels.clear();
        }
        let key = (call.function_index(), call.waits(), call.site());
        let label = self.labels.entry(key).or_insert_with_key(|(_, waits, site)| {
            let kind = if *waits { "wait" } else { "call" };
            self.tiles.label(call.function().into(), kind, Some(site.clone()))
        });
        (track, *label)
    }

    fn add_call(&mut self, call: &Call, state: &ProcessState) {
        let end =
            call.outcome.end().unwrap_or(if call.is_open() { self.extent[1] } else { call.start });
        self.waits.add_call(call, state);
        if self.chosen.calls.contains(&call.id) {
            let track = self.track_of(call);
            let awaited = self.waits.of(call, state);
            return self.slices.push(Slice::call(track, call, end, awaited));
        }
        let waits = call.waits();
        let kind = call
            .site_key()
            .map(|site| (call.process.index, call.tid, call.function_index(), waits, site));
        let recent = (call.caller() ^ call.caller() >> 6 ^ u64::from(call.tid)) as usize % RECENT;
        let (track, label) = match self.recent[recent] {
            Some((known, place)) if Some(known) == kind => place,
            _ => {
                let place = self.place(call);
                self.recent[recent] = kind.zip(Some(place));
                place
            }
        };
        let awaited = waits.then(|| state.edges(call).filter_map(|edge| edge.call).max());
        let (start, awaited) = (call.start, awaited.flatten().unwrap_or(0));
        let entry = Entry { label, start, duration: end.since(start), call: call.id, awaited };
        self.omit(track, entry, waits);
    }

    fn add_command(&mut self, command: &Command) {
        self.waits.add_command(command);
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
            let (kind, duration) =
                (slice::kind(command.work), end.map_or(0, |end| end.since(start)));
            let label = self.tiles.label(command.label(), kind, Some(command.site.clone()));
            self.omit(
                track,
                Entry { label, start, duration, call: command.call, awaited: 0 },
                command.work.direction().is_some(),
            );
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
                    let label = self.tiles.label(range.name.clone(), "range", None);
                    return self.omit(
                        track,
                        Entry { label, start, duration: end.since(start), call: 0, awaited: 0 },
                        false,
                    );
                }
                self.slices.push(Slice::range(track, range, end));
            }
            TraceItem::Program(..) | TraceItem::Capture(_) | TraceItem::ProcessEnd(_) => {}
        }
    }

    /// This comes after the walk.
    pub fn finish(&mut self, gaps: &[Gap]) {
        self.fill_bins();
        self.tiles.finish();
        self.slices.iter_mut().for_each(|slice| self.waits.conclude(&mut slice.awaited));
        for gap in gaps {
            let name =
                || gap.device.map_or("longest idle".into(), |it| format!("longest idle of {it}"));
            let track = self.track(gap.process, Owner::Idle(gap.device), name);
            self.slices.push(Slice::gap(track, gap));
        }
    }
}
