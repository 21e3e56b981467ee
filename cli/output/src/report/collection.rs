//! Collects the timeline's data during the walk: a log of each item's track and label, and copies of the
//! calls that are chosen so far.

use super::choice::Chooser;
use super::details::RetainedSlices;
use super::log::{Log, LogItem, LogItemKind};
use super::slice;
use super::tiles::{TileEntry, Tiles};
use super::tracks::{Owner, Tracks};
use super::waits::DependencyEnds;
use model::{Call, Command, Process, ProcessState, Range, Site, Time, TraceItem};
use rustc_hash::FxHashMap;
use terminal::escape;

/// The most sites whose labels are cached.
const MAX_SITES: usize = 1 << 16;
const RECENT: usize = 256;

/// Its process, its thread, its function, whether it waits, and the key of its site.
type CallKind = (usize, u32, usize, bool, (usize, u64));

/// A track and a label.
type TrackAndLabel = (usize, usize);

#[derive(Default)]
pub struct Collection {
    pub tracks: Tracks,
    pub tiles: Tiles,
    pub log: Log,
    pub chooser: Chooser,
    pub held: RetainedSlices,
    pub waits: DependencyEnds,
    /// The start of the earliest item and the end of the latest.
    pub extent: Option<[Time; 2]>,
    pub last_command: Time,
    /// The labels of calls, by function and site.
    labels: FxHashMap<(usize, bool, Site), usize>,
    recent: Vec<Option<(CallKind, TrackAndLabel)>>,
    ranges: u64,
}

impl Collection {
    pub fn new(chooser: Chooser) -> Self {
        Self { chooser, recent: vec![None; RECENT], ..Self::default() }
    }

    /// Takes an item that lies outside the window.
    pub fn pass_over(&mut self, item: TraceItem) {
        if let TraceItem::Command(command) = item {
            self.held.add_command(None, command);
        }
    }

    #[inline]
    pub fn add(&mut self, item: TraceItem, has_new_finding: bool) {
        match item {
            TraceItem::Call(call, _) if has_new_finding => self.held.hold(call.id),
            TraceItem::Command(command) if has_new_finding => self.held.hold(command.call),
            _ => {}
        }
        match item {
            TraceItem::Call(call, state) => self.add_call(call, state),
            TraceItem::Command(command) => self.add_command(command),
            TraceItem::Range(process, range) => self.add_range(process, range),
            TraceItem::Allocation(it) => self.log.push(LogItem {
                kind: LogItemKind::Allocation,
                track: it.process.index,
                entry: TileEntry {
                    start: it.time,
                    duration: it.change.total,
                    ..TileEntry::default()
                },
                is_counted_apart: false,
                is_open: false,
            }),
            TraceItem::Program(..)
            | TraceItem::Capture(_)
            | TraceItem::Verdict(..)
            | TraceItem::ProcessEnd(_) => {}
        }
    }

    /// Widens the extent to include a span, and returns the span's duration.
    fn reach(&mut self, start: Time, end: Option<Time>) -> u64 {
        let ([first, last], end) = (self.extent.get_or_insert([start; 2]), end.unwrap_or(start));
        (*first, *last) = (start.min(*first), end.max(*last));
        end.since(start)
    }

    #[inline]
    fn place(&mut self, call: &Call, waits: bool) -> TrackAndLabel {
        let kind = (call.site_key())
            .map(|site| (call.process.index, call.tid, call.function_index(), waits, site));
        let recent = (call.caller() ^ call.caller() >> 6 ^ u64::from(call.tid)) as usize % RECENT;
        if let Some((_, place)) = self.recent[recent].filter(|it| Some(it.0) == kind) {
            return place;
        }
        let name = || format!("thread {} {}", call.tid, escape::line(call.thread_name));
        let track = self.tracks.of(call.process.index, Owner::Thread(call.tid), name);
        if self.labels.len() > MAX_SITES {
            self.labels.clear();
        }
        let key = (call.function_index(), waits, call.site());
        let label = *self.labels.entry(key).or_insert_with_key(|(_, _, site)| {
            let kind = if waits { "wait" } else { "call" };
            self.tiles.label(call.function().into(), kind, Some(site))
        });
        self.recent[recent] = kind.zip(Some((track, label)));
        (track, label)
    }

    fn add_call(&mut self, call: &Call, state: &ProcessState) {
        let (waits, labels) = (call.waits(), self.labels.len());
        let (track, label) = self.place(call, waits);
        self.chooser.add_call(call, self.labels.len() != labels, &mut self.held);
        self.held.add_call(track, call, state);
        self.waits.add_call(call, state);
        let awaited = waits.then(|| state.edges(call).filter_map(|edge| edge.call).max());
        let entry = TileEntry {
            label,
            start: call.start,
            duration: self.reach(call.start, call.outcome.end()),
            call: call.id,
            awaited: awaited.flatten().unwrap_or(0),
        };
        let (kind, is_open) = (LogItemKind::Call, call.is_open());
        self.log.push(LogItem { kind, track, entry, is_counted_apart: waits, is_open });
    }

    fn add_command(&mut self, command: &Command) {
        let name = || {
            let queue = command.queue.map_or("unknown queue".into(), |queue| queue.to_string());
            let devices = command.device.iter();
            devices.fold(queue, |queue, device| format!("{queue} on {}", device.label()))
        };
        let track = self.tracks.of(command.process.index, Owner::Queue(command.queue), name);
        self.chooser.add_command(command, &mut self.held);
        self.held.add_command(Some(track), command);
        let (start, end) = slice::span(command);
        self.last_command = self.last_command.max(end.unwrap_or_default());
        let entry = TileEntry {
            label: self.tiles.label(
                command.label.clone(),
                slice::kind(command.work),
                Some(&command.site),
            ),
            start,
            duration: self.reach(start, end),
            call: command.call,
            awaited: 0,
        };
        self.log.push(LogItem {
            kind: LogItemKind::Command,
            track,
            entry,
            is_counted_apart: command.work.direction().is_some(),
            is_open: end.is_none(),
        });
    }

    fn add_range(&mut self, process: &Process, range: &Range) {
        let name = || format!("ranges of {}", range.tid);
        let track = self.tracks.of(process.index, Owner::Ranges(range.tid), name);
        self.ranges += 1;
        self.chooser.add_range(self.ranges, track, range);
        let entry = TileEntry {
            label: self.tiles.label(range.name.clone(), "range", None),
            start: range.start,
            duration: self.reach(range.start, range.end),
            call: self.ranges,
            awaited: 0,
        };
        let (kind, is_open) = (LogItemKind::Range, range.end.is_none());
        self.log.push(LogItem { kind, track, entry, is_counted_apart: false, is_open });
    }
}
