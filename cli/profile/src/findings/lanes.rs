//! `idle-lanes`: a warp runs code for only some of its work-items.

use super::{Change, Effect, Evidence};
use crate::demand::Facts;
use crate::limits::Prices;
use crate::lines;
use crate::report::Note;
use std::collections::BTreeMap;

/// Code that a greater share of the lanes runs is not reported.
const MOST_ACTIVE: f64 = 0.7;

fn active_share(facts: &Facts, site: usize) -> f64 {
    facts.counts.sites[site].executions / facts.lanes(site).max(f64::MIN_POSITIVE)
}

/// The block that work-items come from. For a function it is the caller that runs most often.
fn parent(facts: &Facts, site: usize) -> Option<usize> {
    let executions = |site: &usize| facts.counts.sites[*site].executions as u64;
    let callers = || {
        facts.counted.calls.iter().filter(|it| it.0 == site).map(|it| it.1).max_by_key(executions)
    };
    facts.counted.sites[site].branch().map(|it| it.from).or_else(callers)
}

/// The block on the way to this one at which the most lanes drop out.
fn cause(facts: &Facts, site: usize) -> usize {
    let kept = |&site: &usize| {
        let before = parent(facts, site).map(|it| active_share(facts, it)).filter(|&it| it > 0.0);
        active_share(facts, site) / before.unwrap_or(1.0)
    };
    let way = std::iter::successors(Some(site), |&it| parent(facts, it));
    let way = way.filter(|&it| facts.counts.sites[it].executions > 0.0);
    way.min_by(|a, b| kept(a).total_cmp(&kept(b))).unwrap_or(site)
}

/// The message and the help for the lanes that drop out at a block.
fn words(evidence: &Evidence, cause: usize, share: f64) -> (String, String) {
    let (target, items) = (evidence.facts.target, evidence.sizes[2].iter().product::<u64>());
    let (warp, lanes) = (target.warp(), target.lanes);
    let active = format!("{:.0}% of the lanes are active", 100.0 * share);
    match evidence.facts.counted.sites[cause].branch() {
        None => (
            format!(
                "{active}: a work-group has {items} work-items, and a {warp} has {lanes} lanes"
            ),
            format!("use a local size that is a multiple of {lanes}"),
        ),
        Some(branch) if branch.is_loop => (
            format!("{active}: the work-items of a {warp} leave this loop at different times"),
            format!(
                "order the work so that neighbouring work-items loop about as often, or share one item's iterations out over a {warp}"
            ),
        ),
        Some(branch) => (
            match &branch.condition[..] {
                "" => format!("{active}: the work-items of a {warp} take different ways here"),
                condition => {
                    format!("{active}: `{condition}` differs among the work-items of a {warp}")
                }
            },
            format!(
                "order the work so that runs of {lanes} neighbouring work-items take the same way"
            ),
        ),
    }
}

pub fn find(evidence: &Evidence, _: &mut Prices) -> Vec<Change> {
    let facts = &evidence.facts;
    // By the line of the cause: the cause, and the blocks that suffer from it, with their lines and instructions.
    let mut causes = BTreeMap::<usize, (usize, Vec<(usize, usize, f64)>)>::new();
    for (&(block, line), work) in &facts.counted.work {
        if facts.counts.sites[block].executions > 0.0 && active_share(facts, block) < 0.99 {
            let cause = cause(facts, block);
            let blocks =
                &mut causes.entry(facts.counted.sites[cause].line).or_insert((cause, Vec::new())).1;
            blocks.push((block, line, lines::instructions(work)));
        }
    }
    let each = causes.into_values().filter_map(|(cause, blocks)| {
        let sum = |of: &dyn Fn(usize) -> f64| blocks.iter().map(|it| of(it.0) * it.2).sum::<f64>();
        let share =
            sum(&|block| facts.counts.sites[block].executions) / sum(&|block| facts.lanes(block));
        (share <= MOST_ACTIVE).then_some(())?;
        let mut counts = facts.counts.clone();
        for &(block, ..) in &blocks {
            counts.sites[block].requests =
                counts.sites[block].executions / f64::from(facts.target.lanes);
        }
        if facts.counted.sites[cause].branch().is_none() {
            counts.work_groups = (counts.work_groups as f64 * active_share(facts, cause)) as u64;
        }
        let heaviest = blocks.iter().max_by_key(|it| (facts.lanes(it.0) * it.2) as u64)?.1;
        let location = &facts.counted.lines[heaviest].location;
        let note = Note {
            message: format!("most of the idle lanes are at {location}"),
            location: Some(location.clone()),
        };
        let (message, help) = words(evidence, cause, share);
        let effect = Effect::Counts(counts.into(), true);
        let notes = Vec::from_iter((heaviest != facts.counted.sites[cause].line).then_some(note));
        Some(Change {
            notes,
            ..Change::new("idle-lanes", vec![(evidence.line(cause), message)], help, effect)
        })
    });
    each.collect()
}
