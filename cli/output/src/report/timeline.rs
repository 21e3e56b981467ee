//! Builds the page's timeline: the chosen slices individually, and the others in tiles and in bins.

use super::collection::Collection;
use super::log::{LogItem, LogItemKind};
use super::slice::Slice;
use super::tiles::Tiles;
use super::tracks::{MAX_TRACKS, Owner, Scale, Track};
use analysis::summary::Summary;
use anyhow::Result;
use model::{Range, Time};
use serde::Serialize;
use std::collections::BTreeMap;

/// The most bins of all tracks together, and of one track.
const BINS: u64 = 400_000;
const MAX_BINS: u64 = 16_384;

#[derive(Serialize)]
pub struct Timeline {
    #[serde(flatten)]
    scale: Scale,
    tracks: Vec<Track>,
    #[expect(clippy::vec_box, reason = "moving them out of their boxes would double the memory")]
    slices: Vec<Box<Slice>>,
    #[serde(flatten)]
    pub tiles: Tiles,
    /// By process: a time, the peak of allocated bytes within a bin's width of it, and the bytes after.
    memory: BTreeMap<usize, Vec<(Time, u64, u64)>>,
}

fn scale(collection: &Collection, summary: &Summary, is_marked: bool) -> Scale {
    let queues = summary.contexts.iter().map(|row| row.queues).sum::<u64>();
    let tracks = (2 * summary.threads as u64 + queues).min(3 * MAX_TRACKS as u64)
        + 3 * summary.processes as u64;
    let bins = (BINS / tracks.max(1)).clamp(1, MAX_BINS);
    let [first, last] = collection.extent.unwrap_or_default();
    let extent = match &summary.window {
        // A marked range also has the commands that it enqueued and did not wait for.
        Some(it) if is_marked => [it.start_ns, it.end_ns.max(collection.last_command)],
        Some(it) => [it.start_ns, it.end_ns],
        None => [first, last.max(summary.span[1])],
    };
    Scale { extent, bin_ns: extent[1].since(extent[0]) / bins + 1 }
}

impl Timeline {
    pub fn of(collection: Collection, summary: &Summary, is_marked: bool) -> Result<Self> {
        let scale = scale(&collection, summary, is_marked);
        let Collection { mut tracks, mut tiles, log, chooser, held, mut waits, .. } = collection;
        let (mut memory, end) = (BTreeMap::<_, Vec<(Time, u64, u64)>>::new(), scale.extent[1]);
        held.calls().for_each(|call| waits.expect(&call.awaited.waits));
        log.read(|LogItem { kind, track, mut entry, is_counted_apart, is_open }| {
            let is_chosen = match kind {
                LogItemKind::Call => held.has_call(entry.call),
                LogItemKind::Command => {
                    waits.add_end(entry.call, Some(entry.end()).filter(|_| !is_open));
                    held.has_command(entry.call)
                }
                LogItemKind::Range => chooser.ranges.contains_key(&std::mem::take(&mut entry.call)),
                LogItemKind::Allocation => {
                    let (points, total) = (memory.entry(track).or_default(), entry.duration);
                    match points.last_mut().filter(|it| entry.start.since(it.0) < scale.bin_ns) {
                        Some((_, most, last)) => (*most, *last) = (total.max(*most), total),
                        None => points.push((entry.start, total, total)),
                    }
                    return;
                }
            };
            if !is_chosen {
                if is_open && kind != LogItemKind::Command {
                    entry.duration = end.since(entry.start);
                }
                tiles.add(track, entry);
                tracks.all[track].count([entry.start, entry.end()], is_counted_apart, scale);
            }
        })?;
        tiles.finish();
        tracks.all.iter_mut().for_each(|track| track.fill_bins(scale.bin_ns));

        let mut slices = Vec::from_iter(held.into_slices());
        for slice in &mut slices {
            slice.close(end);
            waits.conclude(&mut slice.awaited);
        }
        let ranges = BTreeMap::from_iter(chooser.ranges).into_values();
        let range = |(track, it): (_, Range)| Slice::range(track, &it, it.end.unwrap_or(end));
        slices.extend(ranges.map(range).map(Box::new));
        for gap in &summary.idle_gaps {
            let name =
                || gap.device.map_or("longest idle".into(), |it| format!("longest idle of {it}"));
            let track = tracks.of(gap.process, Owner::Idle(gap.device), name);
            slices.push(Slice::gap(track, gap).into());
        }
        Ok(Self { scale, tracks: tracks.all, slices, tiles, memory })
    }
}
