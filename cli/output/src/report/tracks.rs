//! The tracks of the timeline, each with the time of its shorter slices added up in bins.

use model::{Object, Time};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// The most tracks of one kind. Beyond it, each process's further ones share one track.
pub const MAX_TRACKS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Thread(u32),
    Ranges(u32),
    Queue(Option<Object>),
    Idle(Option<Object>),
}

/// The axis, and the width of a bin.
#[derive(Clone, Copy, Serialize)]
pub struct Scale {
    pub extent: [Time; 2],
    pub bin_ns: u64,
}

#[derive(Default, Serialize)]
pub struct Track {
    process: usize,
    kind: &'static str,
    name: String,
    /// The slices that were not chosen: how many began in each bin, their nanoseconds in it, and
    /// those of the waits or the transfers among them.
    bins: BTreeMap<u64, (u64, u64, u64)>,
    /// By bin: the change in the number of slices that cover whole bins, in all and for waits or transfers.
    #[serde(skip)]
    covering: BTreeMap<u64, [i64; 2]>,
}

impl Track {
    /// Adds a slice to the bins. `is_apart` is true for a wait or a transfer.
    pub fn count(&mut self, span: [Time; 2], is_apart: bool, Scale { extent, bin_ns }: Scale) {
        let [from, to] = span.map(|time| time.min(extent[1]).since(extent[0]));
        let (first, last) = (from / bin_ns, to / bin_ns);
        for bin in [first].into_iter().chain((last > first).then_some(last)) {
            let (count, time, apart) = match self.bins.last_entry().filter(|it| *it.key() == bin) {
                Some(latest) => latest.into_mut(),
                None => self.bins.entry(bin).or_default(),
            };
            *count += u64::from(bin == first);
            let inside =
                to.min((bin + 1).saturating_mul(bin_ns)).saturating_sub(from.max(bin * bin_ns));
            *time = time.saturating_add(inside);
            *apart = apart.saturating_add(if is_apart { inside } else { 0 });
        }
        for (bin, change) in [(first + 1, 1), (last, -1)].into_iter().filter(|_| last > first + 1) {
            let [all, apart] = self.covering.entry(bin).or_default();
            (*all, *apart) = (*all + change, *apart + change * i64::from(is_apart));
        }
    }

    /// Adds the slices that cover bins whole to those bins, once all are known.
    pub fn fill_bins(&mut self, bin_ns: u64) {
        let mut depth = [0; 2];
        for ((&from, change), &to) in self.covering.iter().zip(self.covering.keys().skip(1)) {
            depth = [depth[0] + change[0], depth[1] + change[1]];
            let more = depth.map(|depth| bin_ns.saturating_mul(depth as u64));
            for bin in (from..to).filter(|_| depth[0] > 0) {
                let (_, time, apart) = self.bins.entry(bin).or_default();
                (*time, *apart) = (time.saturating_add(more[0]), apart.saturating_add(more[1]));
            }
        }
    }
}

#[derive(Default)]
pub struct Tracks {
    pub all: Vec<Track>,
    /// By process.
    owners: FxHashMap<(usize, Owner), usize>,
    /// The number of tracks, by kind.
    kinds: FxHashMap<&'static str, usize>,
}

impl Tracks {
    /// The position of an owner's track.
    pub fn of(&mut self, process: usize, owner: Owner, name: impl FnOnce() -> String) -> usize {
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
            self.all.push(Track { process, kind, name, ..Track::default() });
            self.all.len() - 1
        })
    }
}
