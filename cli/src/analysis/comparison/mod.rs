//! What changed between two versions, and whether that is more than noise.

mod noise;
mod profile;
mod runs;

pub use profile::{Measure, Profile};
pub use runs::Side;

use serde::Serialize;
use std::collections::BTreeSet;
use std::sync::Arc;

/// No smaller change counts: in a row that shows its spread, and in one that does not.
const LEAST_NS: [u64; 2] = [100_000, 1_000_000];

/// Nor does one below this share of the time on the devices, or of the wall time for a function.
const LEAST_SHARE: [f64; 2] = [0.01, 0.05];

/// The runs a side to begin with, before their spread is known.
const FIRST_GUESS: u64 = 5;

/// What a row is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    Total,
    Kernel,
    Transfer,
    Function,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Slower,
    Faster,
    Noise,
    Added,
    Removed,
    Untimed,
}

/// The names of the fields are keys of `diff --json`.
#[derive(Serialize)]
pub struct Row {
    pub group: Group,
    pub name: Arc<str>,
    pub old: Option<Measure>,
    pub new: Option<Measure>,
    pub change_ns: Option<i64>,
    pub change_percent: Option<f64>,
    /// The largest change that would count as noise.
    pub noise_ns: u64,
    pub verdict: Verdict,
    /// It is slower by more than `--fail-over` allows.
    pub regression: bool,
    /// It may be, but the noise is too large to tell. Then so many runs a side would probably do.
    pub inconclusive: bool,
    pub runs_needed: Option<u64>,
}

#[derive(Serialize)]
pub struct Comparison {
    /// By group, and in each the largest change first.
    pub rows: Vec<Row>,
    pub regressions: usize,
    pub caveats: Vec<String>,
    /// The old ones, and the new.
    pub runs: [usize; 2],
    /// No row is a regression, but some may be.
    pub inconclusive: bool,
    pub runs_needed: Option<u64>,
}

/// Which changes are regressions.
pub struct Gate<'a> {
    pub percent: Option<f64>,
    /// All, if it is empty.
    pub groups: &'a [Group],
}

/// How many nanoseconds whole groups have gained.
#[derive(Clone, Copy)]
struct Growth {
    functions: u64,
    kernels: u64,
    transfers: u64,
    /// Kernels and transfers together.
    commands: u64,
}

fn compare(
    key @ (group, name): &(Group, Arc<str>),
    versions: [&Side; 2],
    growth: Growth,
    gate: &Gate,
) -> Row {
    let (sides, between_runs) = (versions.map(|it| &it.profile), runs::noise(key, versions));
    let [old, new] = sides.map(|side| side.rows.get(key).copied());
    let (whole, share) = match group {
        Group::Function => (profile::WALL, LEAST_SHARE[1]),
        _ => (profile::DEVICE, LEAST_SHARE[0]),
    };
    let has_spread =
        old.iter().chain(&new).all(|it| it.count >= noise::ENOUGH) && &**name != profile::WALL;
    let least = LEAST_NS[usize::from(!has_spread && between_runs.is_none())]
        .max((sides[0].total(whole) as f64 * share) as u64);
    let within_runs =
        || old.iter().chain(&new).fold(0, |sum: u64, it| sum.saturating_add(it.noise));
    let noise_ns = between_runs.unwrap_or_else(within_runs).max(least);
    let [before, after] = [old, new].map(|side| side.map_or(Some(0), |side| side.total_ns));
    let change_ns = before.zip(after).and_then(|(before, after)| after.checked_signed_diff(before));
    let change_percent = change_ns
        .zip(old.and(new).and(before))
        .map(|(change, before)| 100.0 * change as f64 / before.max(1) as f64);
    let verdict = match change_ns {
        _ if old.is_none() => Verdict::Added,
        _ if new.is_none() => Verdict::Removed,
        None => Verdict::Untimed,
        Some(change) if change.unsigned_abs() <= noise_ns => Verdict::Noise,
        Some(1..) => Verdict::Slower,
        Some(_) => Verdict::Faster,
    };
    // Waiting moves between functions, and on a CPU the cost of a cold cache between kernels and transfers.
    let half = change_ns.unwrap_or(0).unsigned_abs() / 2;
    // Kernels that are renamed show only in their sum.
    let judged_as =
        if *group == Group::Total && &**name == profile::KERNELS { Group::Kernel } else { *group };
    let has_moved = match judged_as {
        Group::Total => false,
        Group::Function => growth.functions < half,
        Group::Kernel => growth.kernels >= half && growth.commands < half,
        Group::Transfer => growth.transfers >= half && growth.commands < half,
    };
    let limit = gate
        .percent
        .filter(|_| !has_moved && (gate.groups.is_empty() || gate.groups.contains(&judged_as)));
    let regression =
        verdict == Verdict::Slower && limit.is_some_and(|limit| change_percent > Some(limit));
    let allowed = limit
        .zip(change_percent.and(before))
        .map(|(limit, before)| (before as f64 * limit / 100.0).max(least as f64));
    let worst = change_ns.unwrap_or(0) as f64 + noise_ns as f64;
    let hidden =
        allowed.filter(|&allowed| !regression && noise_ns as f64 > allowed && worst > allowed);
    let runs_needed = hidden.map(|allowed| match between_runs {
        Some(_) => (versions[0].runs.min(versions[1].runs) as f64
            * (noise_ns as f64 / allowed).powi(2))
        .ceil() as u64,
        None => FIRST_GUESS,
    });
    Row {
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
    }
}

impl Comparison {
    pub fn of(versions: [&Side; 2], gate: &Gate) -> Self {
        let [old, new] = versions.map(|it| &it.profile);
        let of = |groups: &[Group]| new.sum(groups).saturating_sub(old.sum(groups));
        let growth = Growth {
            functions: of(&[Group::Function]),
            kernels: of(&[Group::Kernel]),
            transfers: of(&[Group::Transfer]),
            commands: of(&[Group::Kernel, Group::Transfer]),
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
        let regressions = rows.iter().filter(|row| row.regression).count();
        let runs_needed =
            rows.iter().filter_map(|row| row.runs_needed).max().filter(|_| regressions == 0);
        Self {
            regressions,
            rows,
            caveats,
            runs: versions.map(|it| it.runs),
            inconclusive: runs_needed.is_some(),
            runs_needed,
        }
    }
}
