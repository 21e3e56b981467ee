//! Estimates how much each total would differ in another run of the same program, from the spread of the
//! durations within this run. `docs/diff.md` gives the formulas.

use super::gate::TotalGroup;
use crate::distribution::Distribution;
use model::{TraceItem, Work};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The fewest durations from which a spread is estimated.
pub const ENOUGH: u64 = 5;

/// The assumed relative noise of a total with too few durations: on a device, and on the host, where
/// caches and loading add variation.
const UNSEEN: [f64; 2] = [0.25, 0.5];

/// The relative noise that every total has, from clock speeds and temperatures that differ between runs.
const DRIFT: f64 = 0.01;

/// The relative noise of the part of a total that is estimated from a sample.
const SAMPLING: f64 = 0.03;

#[derive(Default)]
pub struct Noise {
    /// By row: the time of the commands that were not in the sample.
    estimates: FxHashMap<(TotalGroup, Arc<str>), f64>,
    /// Commands are grouped by size too, to a power of two, so that different sizes do not look like noise.
    commands: FxHashMap<(TotalGroup, Arc<str>, u32), Distribution>,
    /// By process and function.
    calls: FxHashMap<(usize, usize), (Arc<str>, Distribution)>,
}

fn of(durations: &Distribution, unseen: f64) -> f64 {
    let (count, total) = (durations.count() as f64, durations.statistics().total_ns as f64);
    if durations.count() < ENOUGH {
        return unseen * total;
    }
    let [lower, median, upper] =
        [0.25, 0.5, 0.75].map(|at| durations.quantile(at).unwrap_or(0) as f64);
    // A wider spread than `unseen` comes from the workload itself, and would recur in every run.
    (count * (upper - lower) / 2.0 + (total - count * median).abs() + DRIFT * total)
        .min(unseen * total)
}

impl Noise {
    pub fn add(&mut self, event: TraceItem) {
        let (durations, duration) = match event {
            TraceItem::Call(call, _) => {
                let new = || (call.function().into(), Distribution::default());
                let key = (call.process.index, call.function_index());
                (&mut self.calls.entry(key).or_insert_with(new).1, call.duration())
            }
            TraceItem::Command(command) => {
                let (group, name) = match command.work.direction() {
                    Some(direction) => (TotalGroup::Transfer, direction.into()),
                    None if command.work == Work::Compute => {
                        (TotalGroup::Kernel, command.label.clone())
                    }
                    None => return,
                };
                if let Some(estimate) = command.estimate {
                    return *self.estimates.entry((group, name)).or_default() += estimate as f64;
                }
                (
                    self.commands.entry((group, name, command.size().leading_zeros())).or_default(),
                    command.duration(),
                )
            }
            _ => return,
        };
        duration.into_iter().for_each(|duration| durations.add(duration));
    }

    /// Each row's noise, as a share of its total.
    pub fn shares(self) -> FxHashMap<(TotalGroup, Arc<str>), f64> {
        let commands = self
            .commands
            .into_iter()
            .map(|((group, name, _), all)| ((group, name), all, UNSEEN[0]));
        let calls = self
            .calls
            .into_values()
            .map(|(name, all)| ((TotalGroup::Function, name), all, UNSEEN[1]));
        let mut sums: FxHashMap<_, [f64; 2]> = FxHashMap::default();
        for (row, durations, unseen) in commands.chain(calls) {
            let [noise, total] = sums.entry(row).or_default();
            *noise += of(&durations, unseen);
            *total += durations.statistics().total_ns as f64;
        }
        let share = |(row, [noise, total]): (_, [f64; 2])| {
            let (estimate, total) = (*self.estimates.get(&row).unwrap_or(&0.0), total.max(1.0));
            (row, noise / total + SAMPLING * estimate / (total + estimate))
        };
        sums.into_iter().map(share).collect()
    }
}
