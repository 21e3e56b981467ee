//! Finds the first faulty launch of a whole run. Each launch is simulated from the inputs that it had
//! in the recording, so several can be at once.

use super::Simulation;
use crate::program::recipe::Purpose;
use crate::script::{Script, Slicer, Step, Store};
use crate::whole::{self, sanitize::Sanitized};
use anyhow::Result;
use collector::api::CommandKind;
use model::Trace;
use rayon::prelude::*;
use terminal::Progress;

pub fn simulate(
    trace: &Trace,
    scripts: &[Script],
    is_quick: bool,
    progress: &Progress,
) -> Result<Sanitized> {
    super::check_installed()?;
    let mut found = Sanitized::default();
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
            let next = || slicer.next(|it| !found.not_examined.contains_key(&*it.name)).transpose();
            let batch = std::iter::from_fn(next)
                .take(rayon::current_num_threads())
                .collect::<Result<Vec<_>>>()?;
            if batch.is_empty() {
                break;
            }
            let simulations =
                batch.iter().map(|it| Simulation::new(it, &mut store, Purpose::Sanitize));
            let reports: Vec<_> = (simulations.collect::<Vec<_>>().into_par_iter())
                .map(|simulation| simulation?.report(is_quick))
                .collect();
            for (slice, report) in batch.iter().zip(reports) {
                let why = match (report, slice.circumstances.may_reach.first()) {
                    (Err(error), _) => format!("{error:#}"),
                    (Ok(report), _) if !report.has_fault() => {
                        found.clean_launches += 1;
                        continue;
                    }
                    (_, Some(what)) => format!("it may use {what}"),
                    (Ok(report), None) => return Ok(Sanitized { launches: vec![report], ..found }),
                };
                found.not_examined.insert(slice.launch.name.to_string(), why);
            }
        }
        found.not_captured = found.not_captured.or(whole::gap(script));
    }
    Ok(found)
}
