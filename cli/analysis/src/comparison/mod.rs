//! Compares the runs of two versions, and decides whether each change is larger than the noise.

mod completeness;
mod gate;
mod memory;
mod noise;
mod profile;
mod runs;
mod spread;
#[cfg(test)]
mod tests;
mod validity;

pub use gate::{Gate, TotalGroup};
pub use memory::PeakMemory;
pub use profile::{Measure, Profile};
pub use runs::VersionRuns;

use serde::Serialize;
use spread::Spread;
use std::collections::BTreeSet;
use std::sync::Arc;
use terminal::units;
use validity::Validity;

/// The smallest change that counts: in a row whose spread is known, and in one whose spread is not.
const LEAST_NS: [u64; 2] = [100_000, 1_000_000];

/// The smallest change that counts, as a share of the device time or, for a function, of the wall time.
const LEAST_SHARE: [f64; 2] = [0.01, 0.05];

/// The number of runs of each version to recommend while their spread is unknown.
const FIRST_GUESS: u64 = 5;

/// The result of the gate, `--fail-over`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GateOutcome {
    Passed,
    Regression,
    /// A new run crashed or failed, and the old ones did not.
    Failure,
    /// A run cannot be judged.
    Invalid,
    /// A measured change is over the limit, but within the noise.
    Undecided,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeVerdict {
    Slower,
    Faster,
    Noise,
    Added,
    Removed,
    Untimed,
}

/// One row of `diff`. The names of the fields are keys of `diff --json`.
#[derive(Serialize)]
pub struct ComparedTotal {
    pub group: TotalGroup,
    pub name: Arc<str>,
    pub old: Option<Measure>,
    pub new: Option<Measure>,
    pub change_ns: Option<i64>,
    pub change_percent: Option<f64>,
    /// The largest change that would count as noise.
    pub noise_ns: u64,
    pub verdict: ChangeVerdict,
    /// The row is slower by more than `--fail-over` allows.
    pub regression: bool,
    /// Noise may hide a regression. `runs_needed` then estimates how many runs would decide it.
    pub inconclusive: bool,
    pub runs_needed: Option<u64>,
    /// The row is inconclusive, and its measured change is over the limit.
    pub undecided: bool,
}

#[derive(Serialize)]
pub struct Comparison {
    /// By group, and in each the largest change first.
    pub rows: Vec<ComparedTotal>,
    pub regressions: usize,
    pub caveats: Vec<String>,
    /// The number of old runs and of new runs.
    pub runs: [usize; 2],
    /// No row is a regression, but some may be.
    pub inconclusive: bool,
    pub runs_needed: Option<u64>,
    pub peak_memory: PeakMemory,
    /// None without `--fail-over`.
    pub outcome: Option<GateOutcome>,
    /// The reasons for [`GateOutcome::Failure`], and for [`GateOutcome::Invalid`].
    pub failures: Vec<String>,
    pub obstacles: Vec<String>,
}

/// By how many nanoseconds the totals of whole groups have grown.
#[derive(Clone, Copy)]
struct Growth {
    functions: u64,
    kernels: u64,
    transfers: u64,
    /// Kernels and transfers together.
    commands: u64,
}

fn compare(
    key @ (group, name): &(TotalGroup, Arc<str>),
    versions: [&VersionRuns; 2],
    growth: Growth,
    gate: &Gate,
) -> ComparedTotal {
    let sides = versions.map(|it| &it.profile);
    let [old, new] = sides.map(|side| side.rows.get(key).copied());
    let (whole, share) = match group {
        TotalGroup::Function => (profile::WALL, LEAST_SHARE[1]),
        _ => (profile::DEVICE, LEAST_SHARE[0]),
    };
    let has_spread =
        old.iter().chain(&new).all(|it| it.count >= noise::ENOUGH) && &**name != profile::WALL;
    let within_runs = old.iter().chain(&new).fold(0, |sum: u64, it| sum.saturating_add(it.noise));
    let spread = Spread::of([&versions[0].totals(key), &versions[1].totals(key)], within_runs);
    let least = LEAST_NS[usize::from(!has_spread && !spread.is_measured)]
        .max((sides[0].total(whole) as f64 * share) as u64);
    let noise_ns = spread.noise.max(least);
    let [before, after] = [old, new].map(|side| side.map_or(Some(0), |side| side.total_ns));
    let change_ns = before.zip(after).and_then(|(before, after)| after.checked_signed_diff(before));
    let change_percent = change_ns
        .zip(old.and(new).and(before))
        .map(|(change, before)| 100.0 * change as f64 / before.max(1) as f64);
    let verdict = match change_ns {
        _ if old.is_none() => ChangeVerdict::Added,
        _ if new.is_none() => ChangeVerdict::Removed,
        None => ChangeVerdict::Untimed,
        Some(change) if change.unsigned_abs() <= noise_ns => ChangeVerdict::Noise,
        Some(1..) => ChangeVerdict::Slower,
        Some(_) => ChangeVerdict::Faster,
    };
    // Time can move between rows without any slowdown: waiting moves between functions, and on a CPU the
    // cost of a cold cache moves between kernels and transfers.
    let half = change_ns.unwrap_or(0).unsigned_abs() / 2;
    // A renamed kernel, or a read that has become a map, shows only in its group's sum.
    let judged_as = match (group, &**name) {
        (TotalGroup::Total, profile::KERNELS) => TotalGroup::Kernel,
        (TotalGroup::Total, profile::TRANSFERS) => TotalGroup::Transfer,
        _ => *group,
    };
    let has_moved = match judged_as {
        TotalGroup::Total | TotalGroup::Memory => false,
        TotalGroup::Function => growth.functions < half,
        TotalGroup::Kernel => growth.kernels >= half && growth.commands < half,
        TotalGroup::Transfer => growth.transfers >= half && growth.commands < half,
    };
    let limit = gate.limit(judged_as).filter(|_| !has_moved);
    let regression =
        verdict == ChangeVerdict::Slower && limit.is_some_and(|limit| change_percent > Some(limit));
    let allowed = limit
        .zip(change_percent.and(before))
        .map(|(limit, before)| (before as f64 * limit / 100.0).max(least as f64));
    let worst = change_ns.unwrap_or(0) as f64 + noise_ns as f64;
    let hidden =
        allowed.filter(|&allowed| !regression && noise_ns as f64 > allowed && worst > allowed);
    let runs_needed = hidden.map(|allowed| {
        let runs = versions[0].runs.len().min(versions[1].runs.len()) as f64;
        let logarithm = |change: f64| (change / before.unwrap_or(0).max(1) as f64).ln_1p();
        let excess = logarithm(noise_ns as f64) / logarithm(allowed);
        if spread.is_measured { (runs * excess.powi(2)).ceil() as u64 } else { FIRST_GUESS }
    });
    ComparedTotal {
        group: *group,
        name: name.clone(),
        old,
        new,
        change_ns,
        change_percent,
        noise_ns,
        verdict,
        regression,
        inconclusive: runs_needed.is_some(),
        runs_needed,
        undecided: hidden.is_some_and(|allowed| change_ns.unwrap_or(0) as f64 > allowed),
    }
}

/// A note on a kernel whose launches are slower but fewer, so that its total hides the slowdown.
fn fewer_launches(row: &ComparedTotal, limit: f64) -> Option<String> {
    let (old, new) = row.old.zip(row.new).filter(|_| row.group == TotalGroup::Kernel)?;
    let each = |it: Measure| it.total_ns?.checked_div(it.count);
    let (before, after) = (each(old)?, each(new)?);
    let allowed = (before as f64 * limit / 100.0).max(row.noise_ns as f64 / new.count as f64);
    (new.count < old.count && !row.regression && after as f64 > before as f64 + allowed).then(|| {
        let name = collector::kernel_name::short(&row.name);
        let [from, to] = [old.count, new.count].map(units::count);
        let [before, after] = [before, after].map(units::duration);
        format!("a launch of {name} takes {after} and took {before}, but there are {to} in the place of {from}")
    })
}

impl Comparison {
    pub fn of(versions: [&VersionRuns; 2], asked: &Gate) -> Self {
        let mut validity = Validity::of(versions, asked);
        // If a run cannot be judged, no row passes or fails.
        let gate = &Gate { percent: asked.percent.filter(|_| validity.is_sound()), ..*asked };
        let [old, new] = versions.map(|it| &it.profile);
        let of = |groups: &[TotalGroup]| new.sum(groups).saturating_sub(old.sum(groups));
        let growth = Growth {
            functions: of(&[TotalGroup::Function]),
            kernels: of(&[TotalGroup::Kernel]),
            transfers: of(&[TotalGroup::Transfer]),
            commands: of(&[TotalGroup::Kernel, TotalGroup::Transfer]),
        };
        let keys: BTreeSet<_> = old.rows.keys().chain(new.rows.keys()).collect();
        let mut rows: Vec<_> =
            keys.into_iter().map(|key| compare(key, versions, growth, gate)).collect();
        rows.sort_by_key(|row| {
            (row.group, std::cmp::Reverse(row.change_ns.map(i64::unsigned_abs)))
        });
        let of_side = |(age, side): (&'static str, &Profile)| -> Vec<_> {
            side.caveats.iter().map(|caveat| format!("the {age} trace {caveat}")).collect()
        };
        let mut caveats: Vec<_> =
            [("old", old), ("new", new)].into_iter().flat_map(of_side).collect();
        if old.devices != new.devices && !old.devices.is_empty() && !new.devices.is_empty() {
            let [old, new] =
                [old, new].map(|side| Vec::from_iter(side.devices.iter().cloned()).join(", "));
            caveats.push(format!("the devices differ: {old} in the old trace, {new} in the new"));
        }
        let peak_memory = PeakMemory::of(versions, gate);
        let regressions =
            rows.iter().filter(|row| row.regression).count() + usize::from(peak_memory.regression);
        let limit = gate.limit(TotalGroup::Kernel);
        let hidden = rows.iter().filter_map(|row| fewer_launches(row, limit?));
        // Fewer, longer launches may be intended, but in a fixed time they may mean a slower program.
        if regressions == 0 && versions[1].runs.iter().any(|run| run.is_cut_by_time) {
            let advice = "the windows hold different work, so choose them with --range";
            validity.obstacles.extend(hidden.map(|it| format!("{it}: {advice}")));
        } else {
            caveats.extend(hidden);
        }
        let outcomes = [
            (!validity.failures.is_empty(), GateOutcome::Failure),
            (!validity.obstacles.is_empty(), GateOutcome::Invalid),
            (regressions > 0, GateOutcome::Regression),
            (peak_memory.undecided || rows.iter().any(|row| row.undecided), GateOutcome::Undecided),
        ];
        let outcome = outcomes.into_iter().find_map(|(applies, it)| applies.then_some(it));
        let runs_needed =
            rows.iter().filter_map(|row| row.runs_needed).max().filter(|_| regressions == 0);
        Self {
            regressions,
            rows,
            caveats,
            runs: versions.map(|it| it.runs.len()),
            inconclusive: runs_needed.is_some(),
            runs_needed,
            peak_memory,
            outcome: asked.percent.map(|_| outcome.unwrap_or(GateOutcome::Passed)),
            failures: validity.failures,
            obstacles: validity.obstacles,
        }
    }
}
