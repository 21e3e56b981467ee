//! Finds the fastest variant of a captured launch that gives the same results.
//!
//! The flags describe a `space` of variants, in which the `search` chooses. Each gets a `trial` against what the
//! original does on the same device. In the `finals` the fastest `race` the original, and the winner has to pass
//! the `guard` and the kernel's other launches. All that comes of it is the plain data of [`result`].
#![allow(missing_docs)]

mod entries;
mod exploration;
mod finals;
mod guard;
mod interrupt;
mod kernels;
pub mod output;
mod prediction;
mod race;
mod request;
pub mod result;
mod search;
mod space;
mod subject;
mod trial;
mod tuner;
mod variant;

pub use request::Request;

use anyhow::{Result, anyhow};
use kernels::KernelLaunches;
use machine::choice::Devices;
use model::Trace;
use result::{LaunchResult, Tuning, Untuned};
use std::path::Path;
use std::time::{Duration, Instant};
use terminal::{Progress, say};
use tuner::Tuner;

const BUDGET_FOR_EACH: Duration = Duration::from_secs(60);

/// `library` is the path of `libcltrace.so`. Once the trace has been read, the first Ctrl-C only ends the search.
pub fn tune(path: &Path, request: &Request, library: &Path) -> Result<Tuning> {
    let (began, progress) = (Instant::now(), Progress::new());
    request.space.check()?;
    let trace = &Trace::open(&[path.into()], &[], &progress)?;
    let kernels = KernelLaunches::find(path, trace, request.launch.as_ref(), &progress)?;
    drop(progress);
    let (devices, count, mut tuning) = (Devices::list()?, kernels.len(), Tuning::default());
    interrupt::catch()?;
    for (position, launches) in kernels.into_iter().enumerate() {
        let (kernel, launch) =
            (launches.main.launch.name.to_string(), launches.main.launch.ordinal);
        let device = devices.choose(request.device.as_deref(), &launches.main.script.device)?;
        let left = request.budget.map(|all| all.saturating_sub(began.elapsed()));
        let budget = left.map_or(BUDGET_FOR_EACH, |it| it / (count - position) as u32);
        let tuned = match position {
            _ if interrupt::has_come() => Err(anyhow!("it was interrupted")),
            1.. if budget.is_zero() => Err(anyhow!("the budget was used up")),
            _ => Tuner {
                request,
                trace,
                device,
                library,
                began: Instant::now(),
                budget,
                launch_index: tuning.launches.len(),
            }
            .run(launches),
        };
        match tuned {
            Ok(tuned) => {
                tuning.launches.push(tuned.launch);
                tuning.variants.extend(tuned.variants);
                tuning.overrides.extend(tuned.entries);
            }
            Err(error) => {
                tuning.untuned.push(Untuned { kernel, launch, reason: format!("{error:#}") })
            }
        }
    }
    let saving = |it: &&LaunchResult| {
        it.original.median_ns().unwrap_or(0).saturating_sub(it.best.median_ns().unwrap_or(0))
    };
    tuning.best = tuning
        .launches
        .iter()
        .rev()
        .max_by_key(|it| (it.is_better, saving(it)))
        .map(|it| it.best.clone());
    tuning.was_interrupted = interrupt::has_come();
    if !tuning.overrides.is_empty() {
        match prediction::of(trace, &tuning.overrides, &tuning.launches) {
            Ok(whole_run) => tuning.whole_run = whole_run,
            Err(error) => {
                say(&format!("warning: there is no prediction for the whole run: {error:#}"))
            }
        }
    }
    Ok(tuning)
}
