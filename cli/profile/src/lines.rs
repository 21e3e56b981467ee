//! Adds up the counts of a launch's sites by line.

use crate::demand::{self, Facts};
use crate::peaks::Benchmark;
use crate::report::{LineCounts, Operations};
use kernel::count::{Direction, Number, Space, Work};

/// A sector weighs as much as so many passes.
const SECTOR_WEIGHT: f64 = 0.5;

#[derive(Clone, Default)]
struct Sums {
    executions: f64,
    /// The active lanes and all lanes, of each instruction.
    lanes: [f64; 2],
    operations: [f64; 4],
    bytes: [f64; 2],
    sectors: [f64; 2],
    passes: [f64; 2],
    atomics: [f64; 2],
    barriers: f64,
    weight: f64,
}

fn add<const N: usize>(sums: &mut [f64; N], values: [f64; N], times: f64) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * times);
}

fn whole(count: f64) -> u64 {
    count.round() as u64
}

/// About how many instructions some work takes.
pub fn instructions(work: &Work) -> f64 {
    (work.statements
        + work.instructions.iter().sum::<u64>()
        + 8 * work.functions.values().sum::<u64>()) as f64
}

fn sums(facts: &Facts) -> Vec<Sums> {
    let mut lines = vec![Sums::default(); facts.counted.lines.len()];
    for (&(block, line), work) in &facts.counted.work {
        let (sums, executions) = (&mut lines[line], facts.counts.sites[block].executions);
        sums.executions = sums.executions.max(executions);
        add(&mut sums.lanes, [executions, facts.lanes(block)], instructions(work));
        add(&mut sums.operations, work.operations.map(|it| it as f64), executions);
        sums.barriers += executions * work.barriers as f64;
        sums.weight += facts.lanes(block)
            * instructions(work)
            * Benchmark::Instruction(Number::Float).nominal();
        for access in &work.images {
            let pixel = facts.images.get(facts.image(access)).map_or(0, |it| it.1) as f64;
            sums.bytes[usize::from(access.writes)] += executions * pixel;
            sums.weight +=
                executions * pixel / f64::from(facts.target.sector_bytes) * SECTOR_WEIGHT;
        }
    }
    for (site, access) in facts.accesses() {
        let (sums, counts) =
            (&mut lines[facts.counted.sites[site].line], &facts.counts.sites[site]);
        let (cost, requests) = (&counts.cost, demand::requests(access));
        // A line in the middle of a statement may have nothing but an access.
        sums.executions = if sums.executions > 0.0 { sums.executions } else { counts.executions };
        add(&mut sums.lanes, [counts.executions, facts.lanes(site)], requests);
        sums.weight += requests * cost.passes.max(SECTOR_WEIGHT * cost.sectors);
        match access.space {
            Space::Global => {
                let directions =
                    [access.direction.reads(), access.direction.writes()].map(f64::from);
                add(&mut sums.bytes, directions, counts.executions * f64::from(access.size));
                add(&mut sums.sectors, [cost.sectors, cost.ideal_sectors], requests);
            }
            Space::Local => add(&mut sums.passes, [cost.passes, cost.ideal_passes], requests),
            Space::Constant => {}
        }
        if access.direction == Direction::Atomic {
            sums.atomics = [
                sums.atomics[0] + counts.executions,
                sums.atomics[1].max(counts.on_busiest_address),
            ];
            sums.weight += f64::from(access.space == Space::Global)
                * counts.turns.0
                * Benchmark::Atomic.nominal();
        }
    }
    lines
}

/// The lines that have code, in the order of the source.
pub fn of(facts: &Facts) -> Vec<LineCounts> {
    let mut has_code = vec![false; facts.counted.lines.len()];
    facts.counted.work.keys().for_each(|it| has_code[it.1] = true);
    facts.accesses().for_each(|(site, _)| has_code[facts.counted.sites[site].line] = true);
    let all = facts.counted.lines.iter().zip(sums(facts)).zip(has_code);
    let mut lines: Vec<_> = all.filter_map(|(line, has_code)| has_code.then_some(line)).collect();
    lines.sort_by_key(|it| it.0.place);
    let total = lines.iter().map(|it| it.1.weight).sum::<f64>().max(f64::MIN_POSITIVE);
    let each = lines.into_iter().map(|(line, sums)| {
        let [half, float, double, integer] = sums.operations.map(whole);
        let passes = sums.passes.map(|it| facts.target.banks.map(|_| whole(it)));
        LineCounts {
            kernel_location: line.location.clone(),
            source: line.text.clone(),
            executions: whole(sums.executions),
            active_lane_share: (sums.lanes[1] > 0.0)
                .then(|| (1e6 * sums.lanes[0] / sums.lanes[1]).round() / 1e6),
            operations: Operations { half, float, double, integer },
            bytes_read: whole(sums.bytes[0]),
            bytes_written: whole(sums.bytes[1]),
            global_sectors: whole(sums.sectors[0]),
            ideal_global_sectors: whole(sums.sectors[1]),
            local_passes: passes[0],
            ideal_local_passes: passes[1],
            atomics: whole(sums.atomics[0]),
            atomics_on_one_address: whole(sums.atomics[1]),
            barriers: whole(sums.barriers),
            weight: sums.weight / total,
        }
    });
    each.collect()
}
