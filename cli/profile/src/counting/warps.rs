//! Puts the records of one site together into warps, and scales their figures to the whole launch.

use super::request::{self, Cost, Lane};
use crate::target::Target;
use kernel::count::protocol::Record;
use kernel::count::{Access, Direction, Space};
use rustc_hash::FxHashMap;

/// A distance between addresses is a stride if at least this share of the distances equal it.
const REGULAR: f64 = 0.6;

/// An address that the sample hits less often is not scaled up: some address always has a few hits.
const LEAST_HITS: u64 = 16;

/// The figures of one site, for the whole launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct SiteCounts {
    /// By work-items.
    pub executions: f64,
    /// By warps. Zero if no warp was recorded.
    pub requests: f64,
    pub cost: Cost,
    /// The bytes from one lane's address to the next lane's, if they are regular and not zero.
    pub lane_stride: Option<i64>,
    /// The bytes from a work-item's address to its address in the next iteration, if they are regular.
    pub loop_stride: Option<i64>,
    /// One of its addresses.
    pub address: Option<u64>,
    /// Of an atomic: the executions on its most used address.
    pub on_busiest_address: f64,
    /// Of an atomic: the turns that it takes in the busiest block of memory, and that block's number.
    pub turns: (f64, u64),
}

#[derive(Default)]
struct Distances(FxHashMap<i64, u32>);

impl Distances {
    fn add(&mut self, from: u64, to: u64) {
        *self.0.entry(to.wrapping_sub(from) as i64).or_default() += 1;
    }

    fn stride(&self) -> Option<i64> {
        let least = REGULAR * f64::from(self.0.values().sum::<u32>());
        self.0.iter().find(|(_, count)| f64::from(**count) >= least).map(|(distance, _)| *distance)
    }
}

/// The executions of a site in each work-group of the sample, and how many work-groups each stands for.
pub struct Totals<'a> {
    pub by_slot: &'a dyn Fn(usize) -> u64,
    pub weights: &'a [f64],
    pub executions: f64,
}

/// Splits one warp's records with one key into requests. A lane has several only in a loop that is made
/// with `goto`, and then its nth goes with the others' nth.
fn requests(records: &[Record], lanes: u32) -> Vec<Vec<Lane>> {
    let mut requests: Vec<Vec<Lane>> = Vec::new();
    for of_item in records.chunk_by(|one, next| one.item == next.item) {
        requests.resize_with(requests.len().max(of_item.len()), Vec::new);
        for (request, record) in requests.iter_mut().zip(of_item) {
            request.push((u32::from(record.item) % lanes, record.address));
        }
    }
    requests
}

/// The recorded uses of one place.
struct Place {
    hits: u64,
    weight: f64,
    /// None if several work-groups use it.
    only_slot: Option<u16>,
}

/// The recorded uses of some places, to find the busiest. A place in local memory has its slot, since each
/// work-group has its own.
#[derive(Default)]
struct Hits(FxHashMap<(u64, Option<u16>), Place>);

impl Hits {
    fn add(&mut self, space: Space, place: u64, slot: u16, hits: u64, weight: f64) {
        let key = (place, (space == Space::Local).then_some(slot));
        let place =
            self.0.entry(key).or_insert(Place { hits: 0, weight: 0.0, only_slot: Some(slot) });
        place.hits += hits;
        place.weight += weight * hits as f64;
        place.only_slot.take_if(|it| *it != slot);
    }

    /// The hits of the whole launch on the busiest place, and that place. `scale` turns weights into hits.
    fn busiest(&self, records: &[Record], totals: &Totals, scale: f64) -> (f64, u64) {
        let recorded = |slot: u16| {
            records.partition_point(|it| it.slot <= slot)
                - records.partition_point(|it| it.slot < slot)
        };
        let scaled = self.0.iter().map(|(key, place)| {
            let hits = match place.only_slot {
                _ if place.hits < LEAST_HITS => place.hits as f64,
                None => place.weight * scale,
                Some(slot) => {
                    place.hits as f64 * (totals.by_slot)(slot.into()) as f64 / recorded(slot) as f64
                }
            };
            (hits, key.0)
        });
        scaled.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).unwrap_or_default()
    }
}

/// `records` are those of one site, sorted by slot, key and work-item.
pub fn counts(
    target: &Target,
    access: Option<&Access>,
    records: &[Record],
    totals: &Totals,
) -> SiteCounts {
    let (mut lanes, mut warps, mut cost) = (0.0, 0.0, Cost::default());
    let (mut across, mut along, mut previous) = (Distances::default(), Distances::default(), None);
    let (mut addresses, mut blocks) = (Hits::default(), Hits::default());
    for together in records.chunk_by(|one, next| (one.slot, one.key) == (next.slot, next.key)) {
        let first = together[0];
        if let Some(Record { slot, key, item, address, .. }) = previous.replace(first)
            && (slot, key.wrapping_add(1), item) == (first.slot, first.key, first.item)
        {
            along.add(address, first.address);
        }
        let (weight, warp) =
            (totals.weights[first.slot as usize], |it: &Record| u32::from(it.item) / target.lanes);
        let of_warps = together.chunk_by(|one, next| warp(one) == warp(next));
        for request in of_warps.flat_map(|records| requests(records, target.lanes)) {
            (lanes, warps) = (lanes + weight * request.len() as f64, warps + weight);
            let Some(access) = access else { continue };
            cost.add(&request::cost(target, access, &request), weight);
            for pair in request.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
                across.add(pair[0].1, pair[1].1);
            }
            if access.direction == Direction::Atomic {
                request
                    .iter()
                    .for_each(|lane| addresses.add(access.space, lane.1, first.slot, 1, weight));
                for (unit, turns) in request::atomic_turns(target, access, &request) {
                    let block = unit / u64::from(target.atomic_bytes() / target.sector_bytes);
                    blocks.add(access.space, block, first.slot, turns, weight);
                }
            }
        }
    }
    let scale = if lanes > 0.0 { totals.executions / lanes } else { 0.0 };
    let mut counts = SiteCounts {
        executions: totals.executions,
        requests: warps * scale,
        cost: Cost::default(),
        lane_stride: across.stride(),
        loop_stride: along.stride(),
        address: records.first().map(|it| it.address),
        on_busiest_address: addresses.busiest(records, totals, scale).0,
        turns: blocks.busiest(records, totals, scale),
    };
    counts.cost.add(&cost, scale);
    counts
}
