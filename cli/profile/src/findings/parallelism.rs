//! `few-work-groups` and `low-occupancy`: too little runs at once to keep the device busy.

use super::{Change, Effect, Evidence};
use crate::limits::Prices;
use terminal::units;

/// A launch whose work-groups are shorter, in nanoseconds, gains nothing from being spread out.
const LEAST_NS: f64 = 10_000.0;

/// With fewer warps on each core, a GPU cannot hide the latency of its memory.
const ENOUGH_WARPS: f64 = 8.0;

const LOW_OCCUPANCY: f64 = 0.3;

/// A launch that is nearer to a limit hides its latencies well enough.
const FAR_FROM_LIMIT: f64 = 0.5;

fn waits(evidence: &Evidence) -> bool {
    evidence.share_of_limit.is_none_or(|it| it < FAR_FROM_LIMIT)
}

pub fn work_groups(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let (facts, (cores, name)) = (&evidence.facts, evidence.cores);
    let (groups, items) = (facts.counts.work_groups, evidence.sizes[2].iter().product::<u64>());
    let is_timed = evidence.share_of_limit.is_some();
    let ns = if is_timed { evidence.ns } else { evidence.ns / groups.min(cores) as f64 };
    let warps = (groups * items.div_ceil(facts.target.lanes.into())) as f64 / cores as f64;
    let device =
        if is_timed { "the device".into() } else { format!("a usual {}", facts.target.name) };
    let (message, share) = match groups as f64 / cores as f64 {
        _ if ns < LEAST_NS => return Vec::new(),
        share @ ..0.7 => (
            format!(
                "it has {}, and {device} has {cores} {name}",
                units::counted(groups, "work-group")
            ),
            share,
        ),
        _ if warps < ENOUGH_WARPS && is_timed && waits(evidence) && !facts.target.is_cpu() => (
            format!(
                "it has only {warps:.1} {}s for each of the {cores} {name}, too few to hide latency",
                facts.target.warp()
            ),
            0.5 + 0.5 * warps / ENOUGH_WARPS,
        ),
        _ => return Vec::new(),
    };
    let least = if facts.target.is_cpu() { 1 } else { 2 * u64::from(facts.target.lanes) };
    let smaller =
        if groups < cores && items > least { "use a smaller local size, or " } else { "" };
    let help = format!(
        "{smaller}split the work of one work-item, such as its outermost loop, over several"
    );
    vec![Change::new(
        "few-work-groups",
        vec![(evidence.kernel_line(), message)],
        help,
        Effect::Rough(1.0 - share),
    )]
}

pub fn occupancy(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let (facts, resources) = (&evidence.facts, &evidence.compiled.resources);
    let Some(occupancy) = evidence.compiled.occupancy else { return Vec::new() };
    let is_limited = occupancy.share < LOW_OCCUPANCY
        || (occupancy.limit == "work-groups" && occupancy.share <= 0.5);
    // With few work-groups the cores would not be fuller even if they had room.
    if !is_limited || !waits(evidence) || facts.counts.work_groups < 4 * evidence.cores.0 {
        return Vec::new();
    }
    let (cause, help) = match occupancy.limit {
        "registers" | "scalar registers" => (
            resources.registers.map_or("its registers".into(), |it| format!("its {it} registers")),
            "keep fewer values alive at once: unroll less, or give each work-item less to do",
        ),
        "local memory" => (
            format!("its {} of local memory", units::bytes(resources.local_memory.unwrap_or(0))),
            "use less local memory, or more work-items in each work-group",
        ),
        _ => (
            "the size of its work-groups".into(),
            "use another local size; `cltrace tune` finds the best",
        ),
    };
    let message = format!(
        "a core can hold only {:.0}% of its {}s, because of {cause}",
        100.0 * occupancy.share,
        facts.target.warp()
    );
    let effect =
        Effect::Rough((0.6 - occupancy.share) * (1.0 - evidence.share_of_limit.unwrap_or(0.5)));
    vec![Change::new("low-occupancy", vec![(evidence.kernel_line(), message)], help.into(), effect)]
}
