//! `cltrace check`.

use super::inputs::Inputs;
use analysis::check::finding::{CheckReport, Severity};
use analysis::check::{GROUPS, RuleSelection, Suppression, rules};
use analysis::window_flags::WindowFlags;
use anyhow::{Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use output::{findings, json_finding};
use std::path::PathBuf;
use std::process::ExitCode;
use terminal::Progress;

fn rule_names() -> PossibleValuesParser {
    let rules =
        rules::ALL.iter().map(|rule| PossibleValue::new(rule.info.id).help(rule.info.summary));
    rules
        .chain(GROUPS.map(|(name, _, help)| PossibleValue::new(name).help(help)))
        .collect::<Vec<_>>()
        .into()
}

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    selection: WindowFlags,
    /// Also show the advice that would save less than 1%
    #[arg(long)]
    all_advice: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Switch these rules off
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names(), ignore_case = true)]
    disable: Vec<String>,
    /// Count whatever these rules find as an error, even if --disable names their group
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_names(), ignore_case = true, hide_possible_values = true)]
    fatal: Vec<String>,
    /// Leave out what a rule finds at one place, and only count it
    #[arg(long, value_name = "RULE:FILE:LINE")]
    suppress: Vec<Suppression>,
    /// Read such entries from a file, one on each line
    #[arg(long, value_name = "FILE")]
    suppressions: Vec<PathBuf>,
}

impl Check {
    pub fn execute(self) -> Result<ExitCode> {
        let choice = RuleSelection::new(self.disable, self.fatal);
        let mut suppressions = self.suppress;
        for file in &self.suppressions {
            suppressions.extend(Suppression::read(file)?);
        }
        let progress = Progress::new();
        let trace = self.inputs.open_for_check(&progress)?;
        let window = self.selection.window(&trace, &progress)?;
        let mut report = CheckReport::of(&trace, choice, &window, &progress)?;
        drop(progress);
        terminal::warn_of(&report.losses);
        let place = if window.is_whole() { "the trace" } else { "that window" };
        ensure!(!report.is_empty, "there is nothing to check: {place} has no OpenCL call");
        report.suppress(&suppressions);
        let text = match self.json {
            true => serde_json::to_string_pretty(&json_finding::report(&report))? + "\n",
            false => findings::full(&report, (&trace, &self.inputs.name()), self.all_advice),
        };
        terminal::print_verdict(&text, report.with(Severity::Error).next().is_some())
    }
}
