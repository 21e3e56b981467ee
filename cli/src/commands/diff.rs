//! `cltrace diff`.

use crate::analysis::comparison::{Comparison, Gate, Group, Profile};
use crate::model::Trace;
use crate::output::{self, Progress};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Diff {
    /// The trace to compare against
    old: PathBuf,
    /// The trace to judge
    new: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if anything is slower by more than PERCENT, and by more than noise
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_over: Option<f64>,
    /// Let only these rows decide that [default: all]
    #[arg(
        long,
        value_name = "GROUP",
        value_delimiter = ',',
        requires = "fail_over",
        ignore_case = true
    )]
    fail_on: Vec<Group>,
}

fn percent(text: &str) -> Result<f64> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .context("a percentage is a number from 0 up, such as 5 or 2.5")
}

fn profile(path: &Path) -> Result<Profile> {
    let progress = Progress::new();
    let profile = Profile::of(&Trace::open(&[path.into()], &[], &progress)?, &progress)?;
    drop(progress);
    output::warn_of(&profile.losses);
    Ok(profile)
}

impl Diff {
    pub fn execute(self) -> Result<ExitCode> {
        let gate = Gate { percent: self.fail_over, groups: &self.fail_on };
        let comparison = Comparison::of(&profile(&self.old)?, &profile(&self.new)?, &gate);
        let text = match self.json {
            true => serde_json::to_string_pretty(&comparison)? + "\n",
            false => output::comparison::full(&comparison, self.fail_over),
        };
        output::print_verdict(&text, comparison.regressions > 0)
    }
}
