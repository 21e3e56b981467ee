//! Parses the arguments of `--what-if`, and applies them to a scenario.

use super::scenario::Scenario;
use super::{Activity, Schedule, TaskSource};
use anyhow::{Context, Result, bail, ensure};
use collector::kernel_name;
use collector::selector::Selector;
use std::collections::BTreeSet;
use std::path::Path;

/// The most kernels or lines that an error message lists.
const FEW: usize = 10;

const FORMS: &str = "a change is kernel:NAME=FACTOR, transfer=FACTOR, build=FACTOR, host=FACTOR or wait:FILE:LINE=0";

#[derive(Clone)]
enum WhatIfTarget {
    Kernel(Selector),
    All(Activity),
    Host,
    /// `FILE:LINE`, or a module and an offset.
    Wait(String),
}

#[derive(Clone)]
pub struct WhatIf {
    subject: WhatIfTarget,
    factor: f64,
    pub text: String,
}

impl std::str::FromStr for WhatIf {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (what, factor) = text.rsplit_once('=').context(FORMS)?;
        let factor = factor.trim().parse::<f64>().ok().filter(|it| (0.0..=1e6).contains(it));
        let factor =
            factor.context("a factor is a number from 0 up, such as 0.5 for half the time")?;
        let (kind, operand) =
            what.split_once(':').map_or((what, None), |(kind, rest)| (kind, Some(rest)));
        let subject = match (&kind.trim().to_lowercase()[..], operand) {
            ("kernel", Some(name)) => {
                let selector = name.parse::<Selector>().map_err(anyhow::Error::msg)?;
                ensure!(
                    selector.ordinals.is_none(),
                    "it changes all launches of a kernel; --range chooses a part of the run"
                );
                WhatIfTarget::Kernel(selector)
            }
            ("transfer", None) => WhatIfTarget::All(Activity::Transfer),
            ("build", None) => WhatIfTarget::All(Activity::Build),
            ("host", None) => WhatIfTarget::Host,
            ("wait", Some(place)) if factor == 0.0 => WhatIfTarget::Wait(place.into()),
            ("wait", Some(_)) => bail!("a wait can only be removed, with =0"),
            _ => bail!(FORMS),
        };
        Ok(Self { subject, factor, text: text.into() })
    }
}

fn is_at(source: &TaskSource, place: &str) -> bool {
    let location = source.site.location();
    // A wait within a helper can be named by the line that calls the helper.
    let mut frames = location.frames[location.own..].iter();
    let is_line = |(file, line): (&str, &str)| {
        frames.any(|it| {
            it.line == line.parse().ok()
                && it.file.as_ref().is_some_and(|it| Path::new(it).ends_with(file))
        })
    };
    location.module_and_offset == place
        || location.frame().short() == place
        || place.trim_start_matches("./").rsplit_once(':').is_some_and(is_line)
}

impl WhatIf {
    /// Adds the change to a scenario. Fails if it matches nothing in this run.
    pub fn apply(&self, schedule: &Schedule, scenario: &mut Scenario) -> Result<()> {
        let activity = match self.subject {
            WhatIfTarget::Host => {
                scenario.host *= self.factor;
                return Ok(());
            }
            WhatIfTarget::Kernel(_) => Activity::Kernel,
            WhatIfTarget::All(activity) => activity,
            WhatIfTarget::Wait(_) => Activity::Wait,
        };
        let (mut is_found, mut others) =
            (matches!(self.subject, WhatIfTarget::All(_)), BTreeSet::new());
        let is_meant = |it: Activity| {
            it == activity || (it, activity) == (Activity::BinaryBuild, Activity::Build)
        };
        for (number, source) in schedule.sources.iter().filter(|(_, it)| is_meant(it.activity)) {
            match &self.subject {
                WhatIfTarget::Kernel(selector) if !selector.names(&source.name) => {
                    _ = others.insert(kernel_name::short(&source.name).into_owned())
                }
                WhatIfTarget::Wait(place) if !is_at(source, place) => {
                    _ = others.insert(source.site.to_string())
                }
                WhatIfTarget::Wait(_) => {
                    (scenario.effect(number).is_unblocked, is_found) = (true, true)
                }
                _ => {
                    scenario.effect(number).factor *= self.factor;
                    is_found = true;
                }
            }
        }
        let others = others
            .into_iter()
            .take(FEW)
            .reduce(|all, one| format!("{all}, {one}"))
            .unwrap_or("none".into());
        let what = if activity == Activity::Wait { "waits are at" } else { "kernels are" };
        ensure!(is_found, "--what-if {} matches nothing; the {what}: {others}", self.text);
        Ok(())
    }
}
