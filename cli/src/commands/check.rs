//! `cltrace check`.

use super::inputs::Inputs;
use crate::analysis::check::Choice;
use crate::analysis::check::finding::{Report, Severity};
use crate::analysis::check::rules::{self, Entry};
use crate::output::{self, Progress, findings, json_finding};
use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};
use std::process::ExitCode;

const GROUPS: [(&str, Option<Severity>, &str); 3] = [
    ("warnings", Some(Severity::Warning), "leak and deprecated"),
    ("advice", Some(Severity::Advice), "every rule that is about speed"),
    ("all", None, "every rule"),
];

fn rule_names() -> PossibleValuesParser {
    let rules = rules::ALL.iter().map(|rule| PossibleValue::new(rule.id).help(rule.summary));
    rules
        .chain(GROUPS.map(|(name, _, help)| PossibleValue::new(name).help(help)))
        .collect::<Vec<_>>()
        .into()
}

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    inputs: Inputs,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Switch these rules off
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names())]
    disable: Vec<String>,
    /// Count whatever these rules find as an error, even if --disable names their group
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names(), hide_possible_values = true)]
    fatal: Vec<String>,
}

fn is_among(rule: &Entry, names: &[String]) -> bool {
    let mut groups =
        GROUPS.iter().filter(|(_, worst, _)| worst.is_none_or(|worst| worst == rule.worst));
    is_named(rule, names) || groups.any(|(group, ..)| names.iter().any(|name| name == group))
}

fn is_named(rule: &Entry, names: &[String]) -> bool {
    names.iter().any(|name| name == rule.id)
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let is_enabled = |rule: &&Entry| {
            !is_among(rule, &self.disable)
                || (is_named(rule, &self.fatal) && !is_named(rule, &self.disable))
        };
        let choice = Choice {
            enabled: rules::ALL.iter().filter(is_enabled).collect(),
            fatal: rules::ALL.iter().filter(|rule| is_among(rule, &self.fatal)).collect(),
        };
        let progress = Progress::new();
        let trace = self.inputs.open(&progress)?;
        let report = Report::of(&trace, choice, &progress)?;
        drop(progress);
        output::warn_of(&report.losses);
        let text = match self.json {
            true => serde_json::to_string_pretty(&json_finding::report(&report))? + "\n",
            false => findings::full(&report, &trace),
        };
        output::print_verdict(&text, report.with(Severity::Error).next().is_some())
    }
}
