//! `cache-lines`: on a CPU, an access uses a few bytes of each cache line, and not the rest soon after.

use super::{Change, Complaint, Effect, Evidence, figure, named};
use crate::counting::Counts;
use crate::limits::Prices;
use crate::peaks::{Benchmark, SMALLEST_STREAM, Stream};
use kernel::count::{Access, Direction, Space};
use terminal::units;

/// An access with at least this stride has left a cache line behind before it needs that again.
const FAR: u64 = 256;

/// A smaller footprint stays in the first cache, in whatever order it is used.
const LEAST_FOOTPRINT: f64 = 32_768.0;

pub fn find(evidence: &Evidence, prices: &mut Prices) -> Vec<Change> {
    let (facts, line) = (&evidence.facts, f64::from(evidence.facts.target.sector_bytes));
    let complain = |site: usize, access: &Access| {
        let (counts, array, size) =
            (&facts.counts.sites[site], named(access), u64::from(access.size));
        let footprint = facts
            .counts
            .footprints
            .iter()
            .find(|it| counts.address.is_some_and(|at| it.contains(at)))?;
        let is_plain = access.space == Space::Global && access.direction != Direction::Atomic;
        (is_plain && footprint.moved_bytes() > LEAST_FOOTPRINT && size <= 32).then_some(())?;
        let [across, along] =
            [counts.lane_stride, counts.loop_stride].map(|it| it.map(i64::unsigned_abs));
        let (used, help) = match (across, along) {
            (Some(across), _)
                if across > size && footprint.used <= 0.5 * footprint.moved_bytes() =>
            {
                (
                    line * footprint.used / footprint.moved_bytes(),
                    match access.within.map(u64::from) == Some(across) {
                        true => format!("keep each field of {array} in its own array"),
                        false => format!(
                            "keep the elements of {array} that this kernel uses next to each other"
                        ),
                    },
                )
            }
            (_, Some(along))
                if along >= FAR
                    && (evidence.compiled.vectorised != Some(true) || across != Some(size)) =>
            {
                (
                    size as f64,
                    format!(
                        "each iteration jumps {} bytes, and a core runs one work-item's loop to its end: store {array} transposed, or let a work-item take a vector of neighbouring elements",
                        units::count(along)
                    ),
                )
            }
            (Some(across), None) if across >= FAR => (
                size as f64,
                format!(
                    "neighbouring work-items are {} bytes apart: let dimension 0 run along the rows of {array}, or work on square tiles",
                    units::count(across)
                ),
            ),
            _ => return None,
        };
        Some(Complaint {
            message: format!(
                "`{}` uses {} of the {line} bytes of each cache line",
                access.text,
                figure(used)
            ),
            help,
            waste: counts.executions,
            is_predictable: false,
        })
    };
    // The roofline has no limit for a CPU's caches, so a wasted line costs what streaming it from one does.
    let mut changes = evidence.by_array("cache-lines", complain, |site, counts: &mut Counts| {
        counts.sites[site].executions = 0.0
    });
    for change in &mut changes {
        let Effect::Counts(after, _) = &change.effect else { continue };
        let wasted =
            facts.counts.sites.iter().zip(&after.sites).map(|it| it.0.executions - it.1.executions);
        let power = SMALLEST_STREAM + 4;
        let of_line =
            prices.of(&Benchmark::Stream(Stream::Read, power)) * line / f64::from(1 << power);
        change.effect = Effect::Rough((wasted.sum::<f64>() * of_line / evidence.ns).min(0.9));
    }
    changes
}
