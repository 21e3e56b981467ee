//! Decides whether runs can be compared. A run that did only part of its work would look like a fast one.

use super::completeness::{Completeness, ExitKind};
use super::gate::{Gate, TotalGroup};
use super::profile::Profile;
use super::runs::VersionRuns;
use terminal::units;

/// The share of a group's commands that may lack times, as those in flight at exit do.
const UNTIMED_SHARE: f64 = 0.01;

/// Why a run's kernels or transfers have too few times to be judged, if they have.
fn lack_of_times(run: &Profile, group: TotalGroup, noun: &str) -> Option<String> {
    let all = run.count(group);
    let has_blank_row = run.rows.iter().any(|(key, row)| key.0 == group && row.total_ns.is_none());
    match run.completeness.untimed.get(&group) {
        Some((count, why)) if has_blank_row || *count as f64 > UNTIMED_SHARE * all as f64 => {
            let (count, all) = (units::count(*count), units::counted(all, noun));
            Some(format!("has no times for {count} of {all} ({why})"))
        }
        _ => has_blank_row.then(|| format!("has a {noun} that was never in the sample")),
    }
}

/// Why a run cannot be judged, if it cannot. Something that `all` runs have in common, such as an exit
/// status of 1 or a filter, is taken to be intended.
fn obstacle(run: &Profile, all: &[&Profile], gate: &Gate) -> Option<String> {
    let own = &run.completeness;
    let another =
        |test: &dyn Fn(&Completeness) -> bool| all.iter().any(|it| test(&it.completeness));
    let is_intended =
        matches!(own.ending, ExitKind::Status(_)) && !another(&|it| it.ending != own.ending);
    if let Some(ending) = own.ending.describe().filter(|_| !is_intended) {
        return Some(ending);
    }
    let counts_kernels = gate.limit(TotalGroup::Kernel).or(gate.limit(TotalGroup::Total)).is_some();
    let reasons = [
        (own.is_running, "is still being recorded"),
        (!run.losses.is_empty(), "is cut short or damaged"),
        (own.is_overwritten, "has only the last part of its run"),
        (run.is_empty() && run.is_windowed, "has nothing in the window"),
        (run.is_empty(), "has no call"),
        (
            own.has_vanished && another(&|it| !it.has_vanished),
            "has a process that ended without calling exit, unlike another run",
        ),
        (
            own.failed_commands > 0 && another(&|it| it.failed_commands == 0),
            "has commands that failed, unlike another run",
        ),
        (
            own.is_sanitized && another(&|it| !it.is_sanitized),
            "had checks in its kernels, unlike another run",
        ),
        (own.is_paused && another(&|it| !it.is_paused), "was paused, unlike another run"),
        (
            !own.filters.is_empty() && another(&|it| it.filters != own.filters),
            "leaves out functions that another run has",
        ),
        (
            counts_kernels
                && run.count(TotalGroup::Kernel) == 0
                && all.iter().any(|it| it.count(TotalGroup::Kernel) > 0),
            "launched no kernel, unlike another run",
        ),
    ];
    if let Some((_, reason)) = reasons.into_iter().find(|(applies, _)| *applies) {
        return Some(reason.into());
    }
    [(TotalGroup::Kernel, "kernel"), (TotalGroup::Transfer, "transfer")].into_iter().find_map(
        |(group, noun)| {
            // Where no run has device times, `total` means the wall time.
            let is_in_total = gate.limit(TotalGroup::Total).is_some()
                && all.iter().any(|it| it.sum(&[group]) > 0);
            lack_of_times(run, group, noun).filter(|_| gate.limit(group).is_some() || is_in_total)
        },
    )
}

/// The reasons, as sentences, why the gate cannot pass whatever the times are.
#[derive(Default)]
pub struct Validity {
    /// The new runs that crashed or failed in a way that no old run did.
    pub failures: Vec<String>,
    pub obstacles: Vec<String>,
}

impl Validity {
    pub fn of([old, new]: [&VersionRuns; 2], gate: &Gate) -> Self {
        let mut found = Self::default();
        if gate.percent.is_none() {
            return found;
        }
        let all: Vec<_> = old.runs.iter().chain(&new.runs).collect();
        for (age, side) in [("old", old), ("new", new)] {
            for run in &side.runs {
                let Some(reason) = obstacle(run, &all, gate) else { continue };
                let ending = run.completeness.ending;
                let is_failure =
                    matches!(ending, ExitKind::Status(_) | ExitKind::Crashed(_))
                        && old.runs.iter().map(|it| it.completeness.ending).all(|before| {
                            before != ending && !matches!(before, ExitKind::Crashed(_))
                        });
                let sentence = format!("the {age} run {:?} {reason}", run.path);
                (if is_failure { &mut found.failures } else { &mut found.obstacles })
                    .push(sentence);
            }
        }
        let is_absent = |group: &TotalGroup| {
            matches!(group, TotalGroup::Kernel | TotalGroup::Transfer)
                && all.iter().all(|run| run.count(*group) == 0)
        };
        if found.is_sound() && !gate.groups.is_empty() && gate.groups.iter().all(is_absent) {
            found.obstacles.push("no run has a row of the groups that --fail-on names".into());
        }
        found
    }

    pub fn is_sound(&self) -> bool {
        self.failures.is_empty() && self.obstacles.is_empty()
    }
}
