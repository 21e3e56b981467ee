//! The changes that would gain most: `check`'s advice, and halving what leads the critical path.

use super::path::{Kind, Row};
use crate::analysis::check::finding::{Report, Severity};
use crate::analysis::schedule::Schedule;
use crate::analysis::schedule::critical_path::Part;
use crate::analysis::schedule::scenario::Scenario;
use crate::analysis::schedule::what_if::WhatIf;
use crate::analysis::window::Window;
use crate::model::Site;
use anyhow::Result;
use serde::Serialize;

/// So many rows of the path are tried.
const TRIED: usize = 8;

/// The names of the fields are keys of `explain --json`.
#[derive(Serialize)]
pub struct Change {
    pub description: String,
    pub help: Option<String>,
    pub location: Option<String>,
    /// An estimate of the wall time that it alone would save.
    pub saving_ns: u64,
    /// The rule of `check` that it comes from, or the `--what-if` that tries other factors.
    pub rule: Option<&'static str>,
    pub what_if: Option<String>,
    pub place: String,
    #[serde(skip)]
    pub site: Option<Site>,
}

fn of_row(row: &Row, schedule: &Schedule, window: &Window) -> Option<(Change, Scenario)> {
    let name = collector::kernel_name::short(row.name.as_deref()?);
    let (description, help, what_if) = match row.kind {
        Kind::Kernel => (
            format!("make kernel `{name}` twice as fast"),
            "`run --capture` and `replay --source` try variants of it",
            Some(format!("kernel:{name}=0.5")),
        ),
        Kind::Build => (
            "build no programs at run time".into(),
            "keep CL_PROGRAM_BINARIES for clCreateProgramWithBinary, or the driver's cache, from one run to the next",
            Some("build=0".into()),
        ),
        Kind::Transfer => (
            format!("move half as many bytes with {name}"),
            "keep data on the device between launches",
            None,
        ),
        Kind::Host => (
            "make the host's own code twice as fast".into(),
            "a CPU profiler shows what it does there",
            None,
        ),
        _ => return None,
    };
    let mut scenario = Scenario::within(window);
    match &what_if {
        Some(text) => text.parse::<WhatIf>().ok()?.apply(schedule, &mut scenario).ok()?,
        None => row.parts.iter().for_each(|part| match *part {
            Part::Running(source) => scenario.effect(source).factor = 0.5,
            Part::Host(leg) => _ = scenario.legs.insert(leg, 0.5),
            _ => {}
        }),
    }
    let (location, place, site) = (row.location.clone(), row.place.clone(), row.site.clone());
    Some((
        Change {
            description,
            help: Some(help.into()),
            location,
            saving_ns: 0,
            rule: None,
            what_if,
            place,
            site,
        },
        scenario,
    ))
}

/// The largest saving first. `report` has been priced.
pub fn rank(
    schedule: &Schedule,
    path: &[Row],
    report: &Report,
    window: &Window,
) -> Result<Vec<Change>> {
    let mut tried: Vec<(Change, Scenario)> = Vec::new();
    for (change, scenario) in
        path.iter().take(TRIED).filter_map(|row| of_row(row, schedule, window))
    {
        if change.what_if.is_none()
            || tried.iter().all(|(known, _)| known.what_if != change.what_if)
        {
            tried.push((change, scenario));
        }
    }
    let (mut changes, scenarios): (Vec<_>, Vec<_>) = tried.into_iter().unzip();
    changes
        .iter_mut()
        .zip(schedule.gains(&scenarios)?)
        .for_each(|(change, gain)| change.saving_ns = gain as u64);
    let advice = report.with(Severity::Advice).take(TRIED).filter_map(|finding| {
        Some(Change {
            description: finding.message(),
            help: finding.said.help.clone(),
            location: finding.site.location().file_and_line.clone(),
            saving_ns: finding.saving?,
            rule: Some(finding.rule.id),
            what_if: None,
            place: finding.site.to_string(),
            site: Some(finding.site.clone()),
        })
    });
    let mut all: Vec<_> = advice.chain(changes).filter(|change| change.saving_ns > 0).collect();
    all.sort_by_key(|change| std::cmp::Reverse(change.saving_ns));
    Ok(all)
}
