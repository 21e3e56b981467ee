//! Reduces the runs of one version to one profile of medians.

use super::gate::TotalGroup;
use super::profile::{Measure, Profile};
use std::collections::BTreeSet;
use std::sync::Arc;

pub type TotalKey = (TotalGroup, Arc<str>);

/// The runs of one version.
pub struct VersionRuns {
    /// The median of each row over the runs.
    pub profile: Profile,
    pub runs: Vec<Profile>,
}

pub fn median(all: &[u64]) -> Option<u64> {
    let mut all = all.to_vec();
    all.sort_unstable();
    Some(all.get(all.len() / 2)?.midpoint(all[(all.len() - 1) / 2]))
}

/// A row's value in each run. A run that lacks the row counts as zero.
fn measures<'a>(runs: &'a [Profile], key: &'a TotalKey) -> impl Iterator<Item = Measure> {
    let absent = Measure { total_ns: Some(0), ..Measure::default() };
    runs.iter().map(move |run| run.rows.get(key).copied().unwrap_or(absent))
}

impl VersionRuns {
    pub fn of(runs: Vec<Profile>) -> Self {
        let mut profile = Profile::default();
        for key in runs.iter().flat_map(|run| run.rows.keys()).collect::<BTreeSet<_>>() {
            let of = |part: fn(Measure) -> Option<u64>| {
                median(&Vec::from_iter(measures(&runs, key).filter_map(part)))
            };
            let total_ns = of(|it| it.total_ns);
            let [count, noise] =
                [of(|it| Some(it.count)), of(|it| Some(it.noise))].map(Option::unwrap_or_default);
            profile.rows.insert(key.clone(), Measure { count, total_ns, noise });
        }
        for run in &runs {
            profile.devices.extend(run.devices.iter().cloned());
            profile.caveats.extend(
                run.caveats.iter().filter(|it| !profile.caveats.contains(it)).collect::<Vec<_>>(),
            );
        }
        Self { profile, runs }
    }

    /// A row's total in each run that timed it.
    pub fn totals(&self, key: &TotalKey) -> Vec<u64> {
        measures(&self.runs, key).filter_map(|it| it.total_ns).collect()
    }
}
