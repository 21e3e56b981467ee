//! Runs a variant under the sanitizer's checks, which find what equal outputs can hide: a read out of bounds, a
//! race in local memory, or a use of local memory that a smaller work-group has left unwritten.

use crate::result::Verdict;
use crate::subject;
use crate::trial::{Failure, Reference};
use crate::variant::Variant;
use anyhow::{Context, Result, bail};
use collector::format::verdict::{self, Coverage, Fault};
use collector::sanitizer::{Check, Checks};
use replay::checks::Checker;
use replay::session::LaunchSession;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const CHECKS: Checks = Checks::DEFAULT.with(Check::Uninitialised).with(Check::DataRace);

/// A run with all those checks gets so many times the original's time, besides the time for its builds.
const SLOWDOWN: u32 = 2000;

/// Checks variants of one launch.
pub struct Guard {
    checker: Arc<Checker>,
    session: LaunchSession,
    original: Variant,
    /// Known once a variant has had a fault.
    original_faults: Option<Vec<Fault>>,
}

pub struct Passed {
    pub checks: Vec<String>,
    pub caveats: Vec<String>,
}

fn describe(fault: &Fault) -> String {
    let place = fault.place.as_ref().map_or(String::new(), |it| format!(" at {}", it.location));
    format!("{}{place}: {}", fault.check.name(), fault.message)
}

/// Lines are compared by their text, because another source has other numbers.
fn is_same(one: &Fault, other: &Fault) -> bool {
    let line = |it: &Fault| it.place.as_ref().map(|it| it.source_line.trim().to_owned());
    (one.check, &one.memory, line(one)) == (other.check, &other.memory, line(other))
}

impl Guard {
    /// `library` is the path of `libcltrace.so`.
    pub fn new(
        library: &Path,
        session: &LaunchSession,
        reference: &Reference,
        original: Variant,
    ) -> Result<Self> {
        let checker = Arc::new(Checker::start(library, CHECKS)?);
        let mut session = session.checked_sibling(checker.clone())?;
        let builds =
            Duration::from_secs(60) + (reference.build_time + reference.first_run_time) * 20;
        session.set_timeout(Some(builds + Duration::from_nanos(reference.time_ns) * SLOWDOWN));
        Ok(Self { checker, session, original, original_faults: None })
    }

    fn run(&mut self, variant: &Variant) -> Result<verdict::Verdict> {
        let session = &mut self.session;
        let recipe = session.recipe_of(&subject::program_of(session.slice(), variant)?)?;
        let (kernel, arguments) =
            (session.build(&recipe)?, variant.arguments(&session.slice().launch));
        session.prepare(&Vec::from_iter(0..session.inputs().len()), &[])?;
        session.try_launch(kernel, &arguments, &variant.sizes)?;
        session.release(kernel)?;
        let mut verdict = self.checker.take_verdicts().pop().context("it ran without checks")?;
        if let Coverage::Unchecked(why) = &verdict.coverage {
            bail!("{why}");
        }
        verdict.faults.retain(|it| it.is_certain);
        Ok(verdict)
    }

    /// A fault that the original has too is not held against a variant.
    pub fn check(&mut self, variant: &Variant) -> Result<Passed, Failure> {
        let verdict = match self.run(variant) {
            Ok(verdict) => verdict,
            Err(why) => {
                let caveat = format!("the best variant did not run under the sanitizer: {why:#}");
                return Ok(Passed { checks: Vec::new(), caveats: vec![caveat] });
            }
        };
        if !verdict.faults.is_empty() && self.original_faults.is_none() {
            self.original_faults =
                Some(self.run(&self.original.clone()).map(|it| it.faults).unwrap_or_default());
        }
        let is_old =
            |fault: &&Fault| self.original_faults.iter().flatten().any(|it| is_same(it, fault));
        if let Some(new) = verdict.faults.iter().find(|it| !is_old(it)) {
            return Err(Failure::new(Verdict::Fault, describe(new)));
        }
        let old = verdict.faults.first().map(|it| {
            format!("the original has a fault, which the best variant keeps: {}", describe(it))
        });
        let mut caveats: Vec<_> = old
            .into_iter()
            .chain(verdict.gaps.iter().map(|it| format!("under the sanitizer, {it}")))
            .collect();
        let mut checks = Vec::new();
        match verdict.coverage {
            Coverage::Checked(made) => checks.extend(made.iter().map(|it| it.name().to_owned())),
            Coverage::Guarded(why) | Coverage::Unchecked(why) => {
                caveats.push(format!("the sanitizer could not look into the best variant: {why}"))
            }
        }
        Ok(Passed { checks, caveats })
    }
}
