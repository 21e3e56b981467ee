//! `uncoalesced`: a warp's access touches far more sectors than its bytes need.

use super::{Change, Complaint, Evidence, figure, named};
use crate::counting::{Counts, SiteCounts};
use crate::limits::Prices;
use kernel::count::{Access, Direction, Space};
use terminal::units;

/// A request must touch this many times the fewest sectors, with at least so many addresses.
const LEAST_EXCESS: f64 = 1.75;
const LEAST_ADDRESSES: f64 = 4.0;

/// What to do, by the pattern of the addresses. None if they are as close as they can be.
fn help(evidence: &Evidence, access: &Access, counts: &SiteCounts) -> Option<String> {
    let (target, array, size) = (evidence.facts.target, named(access), u64::from(access.size));
    let [_, global, local] = evidence.sizes;
    let piece = u64::from(target.widest_access(access.alignment));
    let Some(stride) = counts.lane_stride.map(i64::unsigned_abs) else {
        return Some(match counts.loop_stride.is_some_and(|it| it.unsigned_abs() == size) {
            true => format!(
                "each work-item walks through its own part of {array}: give each part to a {}, whose work-items take neighbouring elements",
                target.warp()
            ),
            false => format!(
                "the addresses are scattered: order the work so that neighbouring work-items use neighbouring elements of {array}"
            ),
        });
    };
    let apart = format!("neighbouring work-items are {} bytes apart", units::count(stride));
    Some(match access.within.map(u64::from) {
        Some(whole) if whole == stride && size == whole && size <= 16 && size.is_power_of_two() => {
            format!(
                "it takes {} instructions, since it is aligned to only {piece} bytes: give its type `__attribute__((aligned({size})))`, on the host too",
                size / piece
            )
        }
        Some(whole) if whole == stride => format!("keep each field of {array} in its own array"),
        _ if stride == size && piece < size => format!(
            "it takes {} instructions, since it is known to be aligned to only {piece} bytes: go through a pointer to a vector type, at an address that is a multiple of the vector's size",
            size.div_ceil(piece)
        ),
        // One sector more is what an address that is not aligned costs.
        _ if stride <= size
            && counts.cost.sectors - counts.cost.ideal_sectors < 1.5 * counts.requests =>
        {
            return None;
        }
        _ if stride <= size && local.len() > 1 && local[0] < u64::from(target.lanes) => format!(
            "a row of the work-group has only {} work-items: make its first dimension {}",
            local[0], target.lanes
        ),
        _ if stride <= size => {
            format!("neighbouring work-items use only short runs of {array}: make the runs longer")
        }
        _ if counts.loop_stride.is_some_and(|it| it.unsigned_abs() < stride && it != 0) => format!(
            "{apart}, and each walks through its own part of {array}: store that transposed, or give each part to a {}, whose work-items take neighbouring elements",
            target.warp()
        ),
        _ if global.iter().filter(|&&side| side > 1).count() > 1 && stride > 64 => format!(
            "{apart}: let dimension 0 run along the rows of {array}; if another array needs the other order, go through a tile in local memory"
        ),
        _ => {
            format!("{apart}: lay {array} out, or index it, so that they use neighbouring elements")
        }
    })
}

pub fn find(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let (facts, sector) = (&evidence.facts, evidence.facts.target.sector_bytes);
    let complain = |site: usize, access: &Access| {
        let counts = &facts.counts.sites[site];
        let (cost, verb) =
            (&counts.cost, if access.direction == Direction::Store { "writes" } else { "uses" });
        let is_wasteful = cost.sectors >= LEAST_EXCESS * cost.ideal_sectors
            && cost.addresses >= LEAST_ADDRESSES * counts.requests
            && cost.sectors > 0.0;
        (access.space == Space::Global && access.direction != Direction::Atomic && is_wasteful)
            .then_some(())?;
        let used = figure(cost.addresses * f64::from(access.size) / cost.sectors);
        Some(Complaint {
            message: format!("`{}` {verb} {used} of every {sector} bytes", access.text),
            help: help(evidence, access, counts)?,
            waste: cost.sectors - cost.ideal_sectors,
            is_predictable: counts.lane_stride.is_some(),
        })
    };
    let mend = |site: usize, counts: &mut Counts| {
        let own = &mut counts.sites[site];
        (own.cost.sectors, own.cost.passes) = (own.cost.ideal_sectors, own.cost.ideal_passes);
        let address = own.address.filter(|_| own.lane_stride.is_some());
        for (after, before) in counts.footprints.iter_mut().zip(&facts.counts.footprints) {
            if address.is_some_and(|it| before.contains(it)) {
                *after = before.packed();
            }
        }
    };
    evidence.by_array("uncoalesced", complain, mend)
}
