//! The result of searching a whole run for its first faulty launch, with the checks or in Oclgrind.

use super::verdict::Stop;
use crate::launch::report::Report;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use terminal::{escape, units};

/// The names of the fields are keys of the JSON.
#[derive(Default, Serialize)]
pub struct Sanitized {
    /// The first that has a fault, if there is one.
    pub launches: Vec<Report>,
    /// Those before it.
    pub clean_launches: u64,
    /// Those among them that were the first to give a warning.
    pub warnings: Vec<Report>,
    /// By kernel: why it cannot be checked or simulated.
    pub not_examined: BTreeMap<String, String>,
    /// By kernel: what its checks did not examine.
    pub gaps: BTreeMap<String, BTreeSet<String>>,
    pub not_captured: Option<Stop>,
}

impl Sanitized {
    pub fn is_complete(&self) -> bool {
        self.not_examined.is_empty() && self.not_captured.is_none()
    }

    pub fn text(&self) -> String {
        let unexamined = self.not_examined.iter().map(|(kernel, why)| {
            let kernel = collector::kernel_name::short(kernel);
            format!("not examined: `{kernel}`: {}", why.lines().next().unwrap_or_default())
        });
        let partial = self.gaps.iter().flat_map(|(kernel, all)| {
            all.iter().map(|it| {
                format!("examined in part: `{}`: {it}", collector::kernel_name::short(kernel))
            })
        });
        let gap = self.not_captured.iter();
        let gap = gap.map(|it| format!("the capture ends at {}: {}", it.place.words, it.cause));
        let clean = units::counted(self.clean_launches, "launch");
        let conclusion = match self.launches.first() {
            Some(it) => {
                let at = it.location.as_ref().map_or(String::new(), |it| format!(" at {it}"));
                let kernel = collector::kernel_name::short(&it.kernel);
                format!("FAULT: first in {kernel}:{}{at}, after {clean} without one", it.launch)
            }
            None if self.is_complete() && !self.gaps.is_empty() => {
                format!("no fault in {clean}, of which some were examined only in part")
            }
            None if self.is_complete() => format!("no fault in {clean}"),
            None => format!("INCOMPLETE: no fault in the {clean} that could be examined"),
        };
        let lines = unexamined.chain(partial).chain(gap).chain([conclusion]);
        let lines = lines.map(|line| escape::line(line.as_bytes()) + "\n");
        self.warnings.iter().chain(&self.launches).map(Report::text).chain(lines).collect()
    }
}
