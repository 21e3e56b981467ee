//! `bank-conflict` and `divergent-constant`: a warp's access takes several passes where one would do.

use super::{Change, Complaint, Evidence, atomics, figure, named};
use crate::counting::{Counts, SiteCounts};
use crate::limits::Prices;
use kernel::count::{Access, Space};

/// A request must take this many times the fewest passes.
const LEAST_EXCESS: f64 = 1.5;

fn has_excess(counts: &SiteCounts) -> bool {
    counts.cost.passes > 0.0 && counts.cost.passes >= LEAST_EXCESS * counts.cost.ideal_passes
}

pub(super) fn mend(site: usize, counts: &mut Counts) {
    counts.sites[site].cost.passes = counts.sites[site].cost.ideal_passes;
}

fn help(access: &Access, counts: &SiteCounts, banks: u32) -> String {
    let (array, size) = (named(access), u64::from(access.size));
    let Some(stride) = counts.lane_stride.map(i64::unsigned_abs).filter(|&it| it > size) else {
        return format!(
            "lay {array} out so that the work-items that run together use different words modulo {banks}; a table that they index freely can have a copy for each bank"
        );
    };
    match (access.row_length, access.within) {
        (_, Some(whole)) if u64::from(whole) == stride => {
            format!("keep each field of {array} in its own array")
        }
        (Some(length), _) if length * size == stride => {
            format!(
                "neighbouring work-items go down a column of {array}: pad its rows from {length} to {} elements",
                length + 1
            )
        }
        _ if stride / size > 2 => format!(
            "neighbouring work-items are {} elements apart in {array}: pad it so that they are {} apart, or index it so that they use neighbouring elements",
            stride / size,
            (stride / size) | 1
        ),
        _ => format!("index {array} so that neighbouring work-items use neighbouring elements"),
    }
}

pub fn conflicts(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let complain = |site: usize, access: &Access| {
        let (counts, target) = (&evidence.facts.counts.sites[site], evidence.facts.target);
        let is_conflict = has_excess(counts) && !atomics::collides(access, counts);
        let banks = target.banks.filter(|_| access.space == Space::Local && is_conflict)?;
        let [passes, ideal] =
            [counts.cost.passes, counts.cost.ideal_passes].map(|it| figure(it / counts.requests));
        Some(Complaint {
            message: format!(
                "`{}` takes {passes} passes over the banks of local memory, where {ideal} would do",
                access.text
            ),
            help: help(access, counts, banks),
            waste: counts.cost.passes - counts.cost.ideal_passes,
            is_predictable: counts.lane_stride.is_some(),
        })
    };
    evidence.by_array("bank-conflict", complain, mend)
}

pub fn constants(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let complain = |site: usize, access: &Access| {
        let counts = &evidence.facts.counts.sites[site];
        (access.space == Space::Constant && has_excess(counts)).then(|| Complaint {
            message: format!(
                "`{}` reads {} different addresses of constant memory in a warp, which are served one by one",
                access.text,
                figure(counts.cost.addresses / counts.requests)
            ),
            help: format!("copy {} into local memory first, or pass it as an argument", named(access)),
            waste: counts.cost.passes,
            is_predictable: false,
        })
    };
    evidence.by_array("divergent-constant", complain, mend)
}
