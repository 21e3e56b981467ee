//! `contended-atomics`: many work-items update the same memory, and take turns.

use super::{Change, Complaint, Evidence, banks, figure, named};
use crate::counting::{Counts, SiteCounts};
use crate::limits::Prices;
use kernel::count::{Access, Direction, Space};
use terminal::units;

/// Fewer atomics on the busiest address of global memory are not contention.
const LEAST_ON_ADDRESS: f64 = 64.0;

/// Whether it is an atomic of which several lanes have the same address.
pub(super) fn collides(access: &Access, counts: &SiteCounts) -> bool {
    access.direction == Direction::Atomic && counts.cost.on_one_address >= 2.0 * counts.requests
}

pub fn find(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let (facts, groups) = (&evidence.facts, evidence.facts.counts.work_groups as f64);
    let complain = |site: usize, access: &Access| {
        let (counts, array) = (&facts.counts.sites[site], named(access));
        let (message, help, waste) = match access.space {
            Space::Local
                if collides(access, counts) && counts.cost.passes > counts.cost.ideal_passes =>
            {
                (
                    format!(
                        "`{}` has {} work-items of a {} on one address, and they take turns",
                        access.text,
                        figure(counts.cost.on_one_address / counts.requests),
                        facts.target.warp()
                    ),
                    format!(
                        "let each work-item combine its values in a private variable first, or keep several copies of {array}"
                    ),
                    counts.cost.passes,
                )
            }
            Space::Global if counts.on_busiest_address >= LEAST_ON_ADDRESS => (
                format!(
                    "`{}` updates one address {} times, and those take turns",
                    access.text,
                    units::count(counts.on_busiest_address as u64)
                ),
                match counts.on_busiest_address > 1.5 * groups {
                    true => format!(
                        "combine the values of a work-group in local memory, and update {array} once for each work-group"
                    ),
                    false => format!(
                        "let each work-group take more of the input, combine that in local memory, and update {array} once at its end"
                    ),
                },
                counts.turns.0,
            ),
            _ => return None,
        };
        Some(Complaint { message, help, waste, is_predictable: access.space == Space::Global })
    };
    let mend = |site: usize, counts: &mut Counts| {
        banks::mend(site, counts);
        let turns = &mut counts.sites[site].turns.0;
        *turns = groups.min(*turns / 8.0);
    };
    evidence.by_array("contended-atomics", complain, mend)
}
