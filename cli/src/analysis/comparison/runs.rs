//! Reduces the runs of one version to one profile, and judges noise by the spread between them.

use super::{Group, Measure, Profile};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// So many standard errors count as noise, and this many more for each degree of freedom that is all
/// there is, as with Student's t.
const ERRORS: (f64, f64) = (2.5, 6.0);

/// A median varies this much more than a mean, and leaving out the largest deviation hides this much.
const WIDENING: f64 = 1.25 * 1.15;

type Key = (Group, Arc<str>);

/// The runs of one version.
pub struct Side {
    /// Each row has its median.
    pub profile: Profile,
    pub runs: usize,
    /// By row: how far each run is from the median.
    deviations: BTreeMap<Key, Vec<f64>>,
}

fn median(mut all: Vec<u64>) -> Option<u64> {
    all.sort_unstable();
    Some(all.get(all.len() / 2)?.midpoint(all[(all.len() - 1) / 2]))
}

impl Side {
    pub fn of(runs: Vec<Profile>) -> Self {
        let (mut profile, mut deviations) = (Profile::default(), BTreeMap::new());
        for key in runs.iter().flat_map(|run| run.rows.keys()).collect::<BTreeSet<_>>() {
            let absent = Measure { total_ns: Some(0), ..Measure::default() };
            let all: Vec<_> =
                runs.iter().map(|run| run.rows.get(key).copied().unwrap_or(absent)).collect();
            let of =
                |part: fn(&Measure) -> Option<u64>| median(all.iter().filter_map(part).collect());
            let total_ns = of(|it| it.total_ns);
            let [count, noise] =
                [of(|it| Some(it.count)), of(|it| Some(it.noise))].map(Option::unwrap_or_default);
            profile.rows.insert(key.clone(), Measure { count, total_ns, noise });
            let away = all.iter().filter_map(|it| Some(it.total_ns?.abs_diff(total_ns?) as f64));
            deviations.insert(key.clone(), away.collect());
        }
        for run in &runs {
            profile.devices.extend(run.devices.iter().cloned());
            profile.caveats.extend(
                run.caveats.iter().filter(|it| !profile.caveats.contains(it)).collect::<Vec<_>>(),
            );
        }
        Self { profile, runs: runs.len(), deviations }
    }
}

/// The largest difference between the medians that chance explains. None with too few runs to tell.
/// The run that is furthest from its median does not count.
pub fn noise(key: &Key, sides: [&Side; 2]) -> Option<u64> {
    let mut all: Vec<_> =
        sides.iter().flat_map(|side| side.deviations.get(key)).flatten().copied().collect();
    all.sort_by(f64::total_cmp);
    let runs = sides.map(|side| side.runs as f64);
    let is_pruned = runs.iter().any(|&count| count >= 3.0);
    all.truncate(all.len().saturating_sub(is_pruned.into()));
    let freedom =
        Some(runs[0] + runs[1] - 2.0 - f64::from(u8::from(is_pruned))).filter(|&it| it >= 2.0)?;
    let deviation = (all.iter().map(|it| it * it).sum::<f64>() / freedom).sqrt();
    let error = WIDENING * deviation * (1.0 / runs[0] + 1.0 / runs[1]).sqrt();
    Some(((ERRORS.0 + ERRORS.1 / freedom) * error) as u64)
}
