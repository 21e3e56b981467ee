//! Selects the groups of rows that `--fail-over` judges.

use serde::Serialize;

/// What a row is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum TotalGroup {
    Total,
    Kernel,
    Transfer,
    Function,
    Memory,
}

/// Defines which changes count as regressions.
pub struct Gate<'a> {
    pub percent: Option<f64>,
    /// The groups of `--fail-on`. If it is empty, all groups except memory count.
    pub groups: &'a [TotalGroup],
}

impl Gate<'_> {
    /// The percentage by which a group's rows may grow, if they are judged.
    pub(super) fn limit(&self, group: TotalGroup) -> Option<f64> {
        let is_default = self.groups.is_empty() && group != TotalGroup::Memory;
        self.percent.filter(|_| is_default || self.groups.contains(&group))
    }
}
