//! Packs the name, times and line of each slice that was not chosen into compressed tiles. The page
//! decodes a tile when it comes into view.

use super::slice;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::DeflateEncoder};
use model::{Site, Time};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use terminal::append::Append;

const SLICES_PER_TILE: usize = 4096;

/// How many tiles are compressed at a time.
const BATCH: usize = 32;

/// The most bytes of all tiles, as base64. Later tiles keep only their totals.
const BUDGET: usize = 21 << 20;

/// The most distinct labels. Further slices share the label "others".
const MAX_LABELS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TileEntry {
    pub label: usize,
    pub start: Time,
    pub duration: u64,
    /// Zero for a range.
    pub call: u64,
    /// The call of the last command that it waited for, or zero.
    pub awaited: u64,
}

impl TileEntry {
    pub fn end(&self) -> Time {
        Time(self.start.0.saturating_add(self.duration))
    }
}

/// What many slices have in common.
#[derive(Serialize)]
struct Label {
    kind: &'static str,
    name: String,
    location: Option<String>,
}

#[derive(Serialize)]
struct Tile {
    track: usize,
    start: Time,
    end: Time,
    /// The least and the greatest id among its calls.
    calls: [u64; 2],
    /// Each label, with its count and its nanoseconds.
    totals: Vec<(usize, u64, u64)>,
    /// The tile's position in `packed`. None if it exceeded the budget.
    packed: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Tiles {
    labels: Vec<Label>,
    tiles: Vec<Tile>,
    #[serde(skip)]
    pub packed: Vec<String>,
    #[serde(skip)]
    used: usize,
    #[serde(skip)]
    known: FxHashMap<(Arc<str>, &'static str, Option<Site>), usize>,
    /// By track.
    #[serde(skip)]
    open: Vec<Vec<TileEntry>>,
    #[serde(skip)]
    full: Vec<(usize, Vec<TileEntry>)>,
}

/// Encodes a tile as columns of varints: labels, pauses, durations, differences between call ids, and
/// distances to the awaited call. A difference has its sign in its lowest bit.
fn pack(entries: &[TileEntry], tile: &Tile) -> String {
    let mut columns: [Vec<u8>; 5] = Default::default();
    let (mut time, mut call) = (tile.start.0, tile.calls[0]);
    let difference = |to: u64, from: u64| (to.abs_diff(from) << 1) | u64::from(to < from);
    for it in entries {
        let awaited = if it.awaited == 0 { 0 } else { it.call.saturating_sub(it.awaited) };
        let numbers = [
            it.label as u64,
            difference(it.start.0, time),
            it.duration,
            difference(it.call, call),
            awaited,
        ];
        columns.iter_mut().zip(numbers).for_each(|(column, number)| _ = column.varint(number));
        (time, call) = (it.end().0, it.call);
    }
    let mut packed = DeflateEncoder::new(Vec::new(), Compression::new(2));
    let written = packed.write_all(&columns.concat()).and_then(|()| packed.finish());
    BASE64_STANDARD.encode(written.expect("a vector takes all bytes"))
}

fn describe(track: usize, entries: &[TileEntry]) -> Tile {
    let (mut totals, mut times, mut calls) = (BTreeMap::new(), [u64::MAX, 0], [u64::MAX, 0]);
    for it in entries {
        let (_, count, time): &mut (_, u64, u64) =
            totals.entry(it.label).or_insert((it.label, 0, 0));
        (*count, *time) = (*count + 1, time.saturating_add(it.duration));
        times = [times[0].min(it.start.0), times[1].max(it.end().0)];
        calls = [calls[0].min(it.call), calls[1].max(it.call)];
    }
    let [start, end] = times.map(Time);
    Tile { track, start, end, calls, totals: totals.into_values().collect(), packed: None }
}

impl Tiles {
    pub fn label(&mut self, name: Arc<str>, kind: &'static str, site: Option<&Site>) -> usize {
        let mut key = (name, kind, site.cloned());
        if let Some(&label) = self.known.get(&key) {
            return label;
        }
        if self.labels.len() >= MAX_LABELS {
            key = ("others".into(), kind, None);
        }
        *self.known.entry(key).or_insert_with_key(|(name, _, site)| {
            self.labels.push(Label {
                kind,
                name: slice::name(name),
                location: site.as_ref().map(slice::location),
            });
            self.labels.len() - 1
        })
    }

    pub fn add(&mut self, track: usize, entry: TileEntry) {
        if track >= self.open.len() {
            self.open.resize(track + 1, Vec::new());
        }
        self.open[track].push(entry);
        if self.open[track].len() == SLICES_PER_TILE {
            self.full.push((track, std::mem::take(&mut self.open[track])));
            if self.full.len() == BATCH {
                self.close_full();
            }
        }
    }

    fn close_full(&mut self) {
        let has_room = self.used < BUDGET;
        let close = |(track, mut entries): (usize, Vec<TileEntry>)| {
            entries.sort_by_key(|it| it.start);
            let tile = describe(track, &entries);
            (has_room.then(|| pack(&entries, &tile)), tile)
        };
        for (packed, tile) in self.full.par_drain(..).map(close).collect::<Vec<_>>() {
            self.used += packed.as_ref().map_or(0, String::len);
            let packed = packed.filter(|_| self.used <= BUDGET);
            self.tiles.push(Tile { packed: packed.is_some().then_some(self.packed.len()), ..tile });
            self.packed.extend(packed);
        }
    }

    pub fn finish(&mut self) {
        self.full.extend(self.open.drain(..).enumerate().filter(|(_, it)| !it.is_empty()));
        self.close_full();
    }
}
