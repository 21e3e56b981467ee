//! Finds the first faulty launch of a whole run. Each launch is simulated from the inputs that it had
//! in the recording, so several can be at once.

use super::verdict::Stop;
use crate::launch::report::Report;
use crate::oclgrind::{self, Simulation};
use crate::program::recipe::Purpose;
use crate::script::{Script, Slicer, Step, Store};
use anyhow::Result;
use collector::api::CommandKind;
use model::Trace;
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeMap;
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
    pub fn of(
        trace: &Trace,
        scripts: &[Script],
        is_quick: bool,
        progress: &Progress,
    ) -> Result<Self> {
        oclgrind::check_installed()?;
        let mut found = Self::default();
        let total = scripts.iter().map(|script| script.launches().count() as u64).sum();
        for script in scripts {
            let (mut slicer, mut store) =
                (Slicer::new(trace, script), Store::new(trace, script.process));
            let mut others =
                script.steps.iter().filter(|it| it.launch().is_none()).flat_map(Step::calls);
            if others.any(|it| it.entry().command() == Some(CommandKind::Launch)) {
                let why = "its launches have no inputs of their own";
                found.not_examined.insert("(command buffer)".into(), why.into());
            }
            loop {
                progress.progress("simulating", found.clean_launches, total);
                let next =
                    || slicer.next(|it| !found.not_examined.contains_key(&*it.name)).transpose();
                let batch = std::iter::from_fn(next)
                    .take(rayon::current_num_threads())
                    .collect::<Result<Vec<_>>>()?;
                if batch.is_empty() {
                    break;
                }
                let simulations =
                    batch.iter().map(|it| Simulation::new(it, &mut store, Purpose::Sanitize));
                let reports: Vec<_> = (simulations.collect::<Vec<_>>().into_par_iter())
                    .map(|simulation| Report::sanitized(&simulation?, is_quick))
                    .collect();
                for (slice, report) in batch.iter().zip(reports) {
                    let why = match (report, slice.circumstances.may_reach.first()) {
                        (Err(error), _) => format!("{error:#}"),
                        (Ok(report), _) if !report.has_fault() => {
                            found.clean_launches += 1;
                            continue;
                        }
                        (_, Some(what)) => format!("it may use {what}"),
                        (Ok(report), None) => return Ok(Self { launches: vec![report], ..found }),
                    };
                    found.not_examined.insert(slice.launch.name.to_string(), why);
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
        let gap = self.not_captured.iter();
        let gap = gap.map(|it| format!("the capture ends at {}: {}", it.place.words, it.cause));
        let clean = units::counted(self.clean_launches, "launch");
        let conclusion = match self.launches.first() {
            Some(it) => {
                let at = it.location.as_ref().map_or(String::new(), |it| format!(" at {it}"));
                let kernel = collector::kernel_name::short(&it.kernel);
                format!("FAULT: first in {kernel}:{}{at}, after {clean} without one", it.launch)
            }
            None if self.is_complete() => format!("no fault in {clean}"),
            None => format!("INCOMPLETE: no fault in the {clean} that could be examined"),
        };
        let lines = unexamined.chain(gap).chain([conclusion]);
        let lines = lines.map(|line| escape::line(line.as_bytes()) + "\n");
        self.launches.iter().map(Report::text).chain(lines).collect()
    }
}
