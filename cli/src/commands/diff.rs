//! `cltrace diff`.

use analysis::comparison::{Comparison, Gate, GateOutcome, Profile, TotalGroup, VersionRuns};
use analysis::window_flags::WindowFlags;
use anyhow::{Context, Result};
use model::Trace;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use terminal::Progress;

#[derive(clap::Args)]
pub struct Diff {
    /// The trace to compare against
    #[arg(required_unless_present = "old_runs", conflicts_with_all = ["old_runs", "new_runs"], requires = "new")]
    old: Option<PathBuf>,
    /// The trace to judge
    new: Option<PathBuf>,
    /// Several runs to compare against, whose spread tells what is noise
    #[arg(long = "old", value_name = "TRACE", num_args = 1.., requires = "new_runs")]
    old_runs: Vec<PathBuf>,
    /// Several runs to judge
    #[arg(long = "new", value_name = "TRACE", num_args = 1.., requires = "old_runs")]
    new_runs: Vec<PathBuf>,
    #[command(flatten)]
    selection: WindowFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if anything is slower by more than PERCENT, and by more than noise, or a new run crashed;
    /// with 2 if a run cannot be judged; with 3 if noise leaves a change over PERCENT open
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_over: Option<f64>,
    /// Let only these rows decide that [default: all but memory]
    #[arg(
        long,
        value_name = "GROUP",
        value_delimiter = ',',
        requires = "fail_over",
        ignore_case = true
    )]
    fail_on: Vec<TotalGroup>,
    /// Exit with 0, and not 3, if noise leaves a change over PERCENT open
    #[arg(long, requires = "fail_over")]
    allow_inconclusive: bool,
}

fn percent(text: &str) -> Result<f64> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .context("a percentage is a number from 0 up, such as 5 or 2.5")
}

fn profile(path: &Path, selection: &WindowFlags) -> Result<Profile> {
    let progress = Progress::new();
    let trace = Trace::open(&[path.into()], &[], &progress)?;
    let window = selection.window(&trace, &progress).with_context(|| format!("in {path:?}"))?;
    let profile = Profile::of(path, &trace, &window, &progress)?;
    drop(progress);
    terminal::warn_of(&profile.losses);
    Ok(profile)
}

impl Diff {
    pub fn execute(self) -> Result<ExitCode> {
        let gate = Gate { percent: self.fail_over, groups: &self.fail_on };
        let side = |one: &Option<PathBuf>, runs: &[PathBuf]| {
            let all = one.iter().chain(runs).map(|path| profile(path, &self.selection));
            all.collect::<Result<_>>().map(VersionRuns::of)
        };
        let (old, new) = (side(&self.old, &self.old_runs)?, side(&self.new, &self.new_runs)?);
        let comparison = Comparison::of([&old, &new], &gate);
        let text = match self.json {
            true => serde_json::to_string_pretty(&comparison)? + "\n",
            false => output::comparison::full(&comparison, self.fail_over),
        };
        terminal::print_verdict(&text, false)?;
        Ok(ExitCode::from(match comparison.outcome {
            None | Some(GateOutcome::Passed) => 0,
            Some(GateOutcome::Undecided) if self.allow_inconclusive => 0,
            Some(GateOutcome::Regression | GateOutcome::Failure) => 1,
            Some(GateOutcome::Invalid) => 2,
            Some(GateOutcome::Undecided) => 3,
        }))
    }
}
