//! Finds the first faulty launch of a whole run. Each launch is simulated from the inputs that it had
//! in the recording, so several can be at once.

use super::verdict::Stop;
use crate::extract::Extractor;
use crate::oclgrind;
use crate::recipe::Edits;
use crate::report::Report;
use crate::scratch::Scratch;
use anyhow::{Result, bail};
use model::Trace;
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use terminal::{Progress, escape, units};

/// The names of the fields are keys of the JSON.
#[derive(Default, Serialize)]
pub struct Sanitized {
    /// The first that has a fault, if there is one.
    pub launches: Vec<Report>,
    /// Those before it.
    pub clean_launches: u64,
    /// By kernel: why Oclgrind cannot run it.
    pub not_examined: BTreeMap<String, String>,
    pub not_captured: Option<Stop>,
}

impl Sanitized {
    pub fn of(path: &Path, is_quick: bool, progress: &Progress) -> Result<Self> {
        oclgrind::spawn(Command::new("oclgrind").arg("--version").stdout(Stdio::null()))?.wait()?;
        let trace = Trace::open(&[path.into()], &[], progress)?;
        let (scripts, mut found) = (super::scripts(path, &trace, progress)?, Self::default());
        let total = scripts.iter().map(|script| script.launches().count() as u64).sum();
        for script in &scripts {
            let mut extractor = Extractor::new(&trace, script);
            let mut steps = script.steps.iter().filter(|step| step.launch().is_none());
            if steps.any(|step| {
                step.calls()
                    .iter()
                    .any(|it| it.entry().command() == Some(collector::api::CommandKind::Launch))
            }) {
                found.not_examined.insert(
                    "(command buffer)".into(),
                    "its launches have no inputs of their own".into(),
                );
            }
            loop {
                progress.progress("simulating", found.clean_launches, total);
                let scratch = Scratch::new()?;
                let next = || {
                    extractor
                        .next(scratch.path(), |it| !found.not_examined.contains_key(&*it.name))
                        .transpose()
                };
                let batch = std::iter::from_fn(next)
                    .take(rayon::current_num_threads())
                    .collect::<Result<Vec<_>>>()?;
                if batch.is_empty() {
                    break;
                }
                let reports: Vec<_> = batch
                    .par_iter()
                    .map(|it| Report::sanitized(it, path, &Edits::default(), is_quick))
                    .collect();
                for (capture, report) in batch.iter().zip(reports) {
                    let report = report.and_then(|report| match capture.may_reach().next() {
                        Some(what) if report.has_fault() => bail!("it may use {what}"),
                        _ => Ok(report),
                    });
                    match report {
                        Ok(report) if report.has_fault() => {
                            return Ok(Self { launches: vec![report], ..found });
                        }
                        Ok(_) => found.clean_launches += 1,
                        Err(error) => {
                            _ = found
                                .not_examined
                                .insert(capture.launch.name.clone(), format!("{error:#}"))
                        }
                    }
                }
            }
            found.not_captured = found.not_captured.or(super::gap(script));
        }
        Ok(found)
    }

    pub fn is_complete(&self) -> bool {
        self.not_examined.is_empty() && self.not_captured.is_none()
    }

    pub fn text(&self) -> String {
        let unexamined = self.not_examined.iter().map(|(kernel, why)| {
            let kernel = collector::kernel_name::short(kernel);
            format!("not examined: `{kernel}`: {}", why.lines().next().unwrap_or_default())
        });
        let gap = self
            .not_captured
            .iter()
            .map(|it| format!("the capture ends at {}: {}", it.place.words, it.cause));
        let clean = units::counted(self.clean_launches, "launch");
        let conclusion = match self.launches.first() {
            Some(it) => {
                let at = it
                    .location
                    .as_ref()
                    .map_or(String::new(), |location| format!(" at {location}"));
                format!(
                    "FAULT: first in {}:{}{at}, after {clean} without one",
                    collector::kernel_name::short(&it.kernel),
                    it.launch
                )
            }
            None if self.is_complete() => format!("no fault in {clean}"),
            None => format!("INCOMPLETE: no fault in the {clean} that could be examined"),
        };
        let lines = unexamined
            .chain(gap)
            .chain([conclusion])
            .map(|line| escape::line(line.as_bytes()) + "\n");
        self.launches.iter().map(Report::text).chain(lines).collect()
    }
}
