//! Selects the rules that run, and the findings that are dropped or count as errors.

use super::finding::{RuleInfo, Severity};
use super::rules::{self, RuleEntry, driver_not_loaded};

/// The names that stand for several rules, with the severity that they stand for.
pub const GROUPS: [(&str, Option<Severity>, &str); 3] = [
    (
        "warnings",
        Some(Severity::Warning),
        "the rules that give no errors, such as leak and deprecated",
    ),
    ("advice", Some(Severity::Advice), "all advice"),
    ("all", None, "every rule"),
];

#[derive(Clone)]
pub struct RuleSelection {
    pub enabled: Vec<&'static RuleEntry>,
    /// The names of rules and groups that were given to `--disable` and `--fatal`.
    disabled: Vec<String>,
    fatal: Vec<String>,
}

fn is_named(rule: &RuleInfo, names: &[String]) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(rule.id))
}

/// Whether `names` select a finding. Advice is in the group `advice`, whichever rule gives it. Any other
/// finding is in the group of its rule.
fn is_among(rule: &RuleInfo, severity: Severity, names: &[String]) -> bool {
    let own = if severity == Severity::Advice { severity } else { rule.worst };
    let mut groups = GROUPS.iter().filter(|(_, group, _)| group.is_none_or(|it| it == own));
    is_named(rule, names)
        || groups.any(|(group, ..)| names.iter().any(|name| name.eq_ignore_ascii_case(group)))
}

impl RuleSelection {
    pub fn new(disabled: Vec<String>, fatal: Vec<String>) -> Self {
        let mut choice = Self { enabled: Vec::new(), disabled, fatal };
        let may_find = |rule: &&RuleEntry| {
            [rule.info.worst, Severity::Advice].iter().any(|&it| choice.keeps(&rule.info, it))
        };
        choice.enabled = rules::ALL.iter().filter(may_find).collect();
        choice
    }

    /// Every rule, each with its own severity.
    pub fn all() -> Self {
        Self::new(Vec::new(), Vec::new())
    }

    /// The rules that can find an error.
    pub fn errors() -> Self {
        let can_fail = |rule: &&RuleEntry| rule.info.worst == Severity::Error;
        Self { enabled: rules::ALL.iter().filter(can_fail).collect(), ..Self::all() }
    }

    /// The rules whose findings `run` prints when the application has ended.
    pub fn for_run() -> Self {
        let mut choice = Self::errors();
        choice
            .enabled
            .extend(rules::ALL.iter().filter(|rule| rule.info.id == driver_not_loaded::ID));
        choice
    }

    pub(super) fn may_advise(&self) -> bool {
        self.enabled.iter().any(|rule| rule.info.worst == Severity::Advice)
    }

    pub(super) fn keeps(&self, rule: &RuleInfo, severity: Severity) -> bool {
        !is_among(rule, severity, &self.disabled)
            || (is_named(rule, &self.fatal) && !is_named(rule, &self.disabled))
    }

    pub(super) fn is_fatal(&self, rule: &RuleInfo, severity: Severity) -> bool {
        is_among(rule, severity, &self.fatal)
    }
}
