//! Ranks the changes that would save most: `check`'s advice, and halving parts of the critical path.

use super::category::TimeCategory;
use super::path::PathEntry;
use crate::check::finding::{CheckReport, Severity};
use crate::check::savings::SavingEstimator;
use crate::schedule::critical_path::PathPart;
use crate::schedule::remedy::Remedy;
use crate::schedule::scenario::Scenario;
use crate::schedule::{Activity, Schedule};
use model::Site;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use terminal::units;

/// Parts with a smaller share of the critical path are not simulated.
const LEAST_SHARE: f64 = 0.005;

/// Halving a smaller transfer saves no time.
const LARGE_TRANSFER: u64 = 1 << 16;

/// Advice comes with a concrete fix, so it is preferred to a general change of the same calls or commands
/// unless that saves more than this factor times as much.
const ADVICE_FIRST: f64 = 1.25;

/// A suggested change. The names of the fields are keys of `explain --json`.
#[derive(Default, Serialize)]
pub struct Change {
    pub description: String,
    pub help: Option<String>,
    pub location: Option<String>,
    /// An estimate of the wall time that it alone would save.
    pub saving_ns: u64,
    /// The low and the high end of the saving, if that is too uncertain for one figure.
    pub saving_range_ns: Option<[u64; 2]>,
    /// The rule of `check` that suggests it, or else the `--what-if` argument that simulates it.
    pub rule: Option<&'static str>,
    pub what_if: Option<String>,
    pub place: String,
    /// The number of further locations that the change affects.
    pub other_places: usize,
    #[serde(skip)]
    pub site: Option<Site>,
    /// The task sources whose time the change removes.
    #[serde(skip)]
    subject: Vec<u32>,
}

impl Change {
    /// As "about 3 ms (10%)", or "3 ms to 9 ms (10% to 30%)".
    pub fn saving_in_words(&self, wall_ns: u64) -> String {
        let percent = |time: u64| units::percent(time as f64 / wall_ns.max(1) as f64);
        let share = match self.saving_range_ns {
            Some([0, most]) => format!("0 to {}", percent(most)),
            Some([least, most]) => format!("{} to {}", percent(least), percent(most)),
            None => percent(self.saving_ns),
        };
        format!("{} ({share})", units::estimate(self.saving_ns, self.saving_range_ns))
    }
}

/// Names the command that says why a kernel is slow.
pub fn profile_hint(kernel: &str) -> String {
    let is_plain = kernel.chars().all(|it| it.is_ascii_alphanumeric() || "_:".contains(it));
    let option = if is_plain { format!("--kernel {kernel} ") } else { String::new() };
    format!("`cltrace profile {option}-- APP` says what bounds the kernel, line by line")
}

fn of_row(row: &PathEntry) -> Option<Change> {
    let name = collector::kernel_name::short(row.name.as_deref().filter(|_| !row.unfinished)?);
    let hint = profile_hint(&name);
    let (description, help, what_if) = match row.kind {
        TimeCategory::Kernel => (
            format!("make kernel `{name}` twice as fast"),
            &hint[..],
            Some(format!("kernel:{name}=0.5")),
        ),
        TimeCategory::Build => (
            "build no programs at run time".into(),
            "keep CL_PROGRAM_BINARIES for clCreateProgramWithBinary, or the driver's cache, from one run to the next",
            Some("build=0".into()),
        ),
        TimeCategory::Transfer if row.size >= Some(LARGE_TRANSFER) => (
            format!("move half as many bytes with {name}"),
            "keep data on the device between launches",
            None,
        ),
        TimeCategory::Host => (
            "make the host's own code twice as fast".into(),
            "a CPU profiler shows what it does there",
            None,
        ),
        _ => return None,
    };
    Some(Change {
        description,
        help: Some(help.into()),
        location: row.location.clone(),
        what_if,
        place: row.place.clone(),
        site: row.site.clone(),
        ..Change::default()
    })
}

/// The changes that the path suggests, each with its scenario and the location of its largest row.
pub fn to_try(schedule: &Schedule, path: &[PathEntry]) -> (Vec<Change>, Vec<Scenario>) {
    let untraced =
        path.iter().filter(|row| row.kind != TimeCategory::Tracer).map(|row| row.total_ns);
    let least = (LEAST_SHARE * untraced.sum::<u64>() as f64) as u64;
    let (mut groups, mut positions) =
        (Vec::<(Change, Vec<&PathEntry>)>::new(), FxHashMap::default());
    // An application that builds from binaries has already made the change that builds call for.
    let is_binary = |part: &PathPart| matches!(*part, PathPart::Running(it) if schedule.sources[it].activity == Activity::BinaryBuild);
    let rows = path.iter().filter(|row| !row.parts.iter().all(is_binary));
    for (row, change) in rows.filter_map(|row| Some((row, of_row(row)?))) {
        // Small pieces of host code at different lines cannot be sped up by one change, so they are skipped.
        if change.what_if.is_some() || row.total_ns >= least {
            let position = *positions.entry(change.description.clone()).or_insert(groups.len());
            groups.extend((position == groups.len()).then_some((change, Vec::new())));
            groups[position].1.push(row);
        }
    }
    groups.retain(|(_, rows)| rows.iter().map(|row| row.total_ns).sum::<u64>() >= least);
    let scheduled = |(mut change, rows): (Change, Vec<&PathEntry>)| {
        let (mut scenario, first) = (Scenario::default(), rows[0]);
        let parts = rows.iter().flat_map(|row| &row.parts);
        let names: FxHashSet<_> = rows.iter().filter_map(|row| row.name.as_ref()).collect();
        let sources = schedule.sources.iter().filter(|(_, it)| match first.kind {
            TimeCategory::Kernel => it.activity == Activity::Kernel && names.contains(&it.name),
            kind => kind == TimeCategory::Build && it.activity == Activity::Build,
        });
        change.subject.extend(sources.map(|(number, _)| number));
        for part in parts.filter(|_| change.what_if.is_none()) {
            match *part {
                PathPart::Running(source) => change.subject.push(source),
                PathPart::Host(interval) => _ = scenario.intervals.insert(interval, 0.5),
                _ => {}
            }
        }
        // `build=0` would remove the builds from binaries too.
        if first.kind == TimeCategory::Build
            && schedule.sources.iter().any(|(_, it)| it.activity == Activity::BinaryBuild)
        {
            change.what_if = None;
        }
        let factor = if first.kind == TimeCategory::Build { 0.0 } else { 0.5 };
        change.subject.iter().for_each(|&source| scenario.effect(source).factor = factor);
        change.other_places = rows.iter().map(|row| &row.place).collect::<FxHashSet<_>>().len() - 1;
        (change, scenario)
    };
    groups.into_iter().map(scheduled).unzip()
}

/// Sorts the changes by saving, and drops those that a better one covers. `report` must have its savings.
pub fn rank(
    estimator: &SavingEstimator,
    report: &CheckReport,
    tried: impl Iterator<Item = (Change, f64)>,
) -> Vec<Change> {
    let advice = report.with(Severity::Advice).filter_map(|finding| {
        let case = estimator.case(finding)?;
        let takes_away =
            !matches!(case.remedy, Remedy::Overlap | Remedy::SpeedUp { is_sure: false, .. });
        Some(Change {
            description: finding.message(),
            help: finding.diagnostic.help.clone(),
            location: finding.site.location().file_and_line.clone(),
            saving_ns: finding.saving?,
            saving_range_ns: finding.saving_range,
            rule: Some(finding.rule.id),
            place: finding.site.to_string(),
            site: Some(finding.site.clone()),
            subject: if takes_away { estimator.touched(&case) } else { Vec::new() },
            ..Change::default()
        })
    });
    let tried = tried.map(|(change, gain)| Change { saving_ns: gain as u64, ..change });
    let mut all: Vec<_> = advice.chain(tried).filter(|change| change.saving_ns > 0).collect();
    all.sort_by_key(|it| {
        std::cmp::Reverse(
            (it.saving_ns as f64 * if it.rule.is_some() { ADVICE_FIRST } else { 1.0 }) as u64,
        )
    });
    let (mut diagnostic, mut advised) = (FxHashSet::default(), FxHashSet::default());
    all.retain(|change| {
        let mut is_advised = change.subject.iter().map(|source| advised.contains(source));
        let is_repeat = match change.rule {
            Some(_) => !change.subject.is_empty() && is_advised.all(|it| it),
            None => is_advised.any(|it| it),
        };
        let is_new = !is_repeat && diagnostic.insert(change.description.clone());
        advised.extend(change.subject.iter().copied().filter(|_| is_new && change.rule.is_some()));
        is_new
    });
    all.sort_by_key(|change| std::cmp::Reverse(change.saving_ns));
    all
}
