//! Predicts what the overrides would do to the recorded run, with the model of `explain`.

use crate::result::{Coverage, Entry, LaunchResult, WholeRun};
use analysis::explanation::{AnalysisPass, Explanation};
use analysis::schedule::what_if::WhatIf;
use analysis::window::Window;
use anyhow::Result;
use collector::overrides::{Conditions, LaunchShape, Mismatch};
use model::{Argument, Command, Launch, Object, Trace, TraceItem};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use terminal::Progress;

#[derive(Default)]
struct KernelTotals {
    coverage: Coverage,
    time_ns: f64,
    saved_ns: f64,
}

struct Matcher<'a> {
    /// Each entry, with its conditions on a launch's shape and its speed-up.
    entries: Vec<(&'a Entry, Conditions, f64)>,
    /// By process, program and build.
    fingerprints: FxHashMap<(usize, Object, u32), Option<String>>,
    totals: BTreeMap<&'a str, KernelTotals>,
}

fn argument(launch: &Launch, index: usize) -> Option<(i64, usize)> {
    match launch.arguments.get(index)? {
        Argument::Bytes(bytes) => Some((Conditions::integer(bytes)?, bytes.len())),
        Argument::Local(size) => Some((*size as i64, 8)),
        _ => None,
    }
}

impl Matcher<'_> {
    fn add(&mut self, command: &Command) -> Option<()> {
        let launch = command.launch.as_ref()?;
        let name = launch.kernel.name.as_deref()?;
        let (totals, time) = (
            self.totals.get_mut(name)?,
            command.duration().or(command.estimate).unwrap_or(0) as f64,
        );
        (totals.coverage.launches, totals.time_ns) =
            (totals.coverage.launches + 1, totals.time_ns + time);
        let (program, device) =
            (launch.kernel.program.as_ref()?, command.device.as_ref()?.identity.name.as_deref()?);
        let key = (command.process.index, program.object, program.builds);
        let fingerprint = self
            .fingerprints
            .entry(key)
            .or_insert_with(|| Some(program.fingerprint()?.to_string()))
            .as_ref()?;
        let [offset, local] =
            [&launch.offset, &launch.local].map(|it| it.as_deref().unwrap_or_default());
        let (shape, mut varying) = (LaunchShape { offset, global: &launch.global, local }, None);
        for (entry, conditions, speedup) in &self.entries {
            if entry.kernel != name
                || entry.device != device.trim()
                || !entry.programs.contains(fingerprint)
            {
                continue;
            }
            match conditions.admits(shape, |index| argument(launch, index)) {
                Ok(()) => {
                    totals.coverage.overridden += 1;
                    totals.saved_ns += time * (1.0 - 1.0 / speedup);
                    return Some(());
                }
                Err(Mismatch::Argument(index, _)) => {
                    varying = entry.arguments.iter().find(|it| it.0 == index)
                }
                Err(Mismatch::Sizes(..)) => {}
            }
        }
        let (known, (_, name, _)) = (&mut totals.coverage.varying_arguments, varying?);
        known.extend((!known.contains(name)).then(|| name.clone()));
        Some(())
    }
}

/// None if no recorded launch with a time would get an override.
pub fn of(trace: &Trace, entries: &[Entry], launches: &[LaunchResult]) -> Result<Option<WholeRun>> {
    let each = entries.iter().map(|entry| {
        let [global_offset, global_size, local_size] = entry.sizes.clone().map(Some);
        let arguments = entry.arguments.iter().map(|it| (it.0, it.2)).collect();
        let speedup = entry.variant.speedup.or(launches[entry.launch_index].best.speedup);
        let conditions = Conditions {
            global_offset,
            global_size,
            local_size,
            arguments,
            ..Conditions::default()
        };
        (entry, conditions, speedup.map_or(1.0, |it| it.ratio))
    });
    let totals = entries.iter().map(|it| (&it.kernel[..], KernelTotals::default())).collect();
    let mut matcher =
        Matcher { entries: each.collect(), fingerprints: FxHashMap::default(), totals };
    let window = Window::default();
    let AnalysisPass { summary, mut report, schedule } =
        AnalysisPass::over(trace, &window, &Progress::new(), |item, _| {
            if let TraceItem::Command(command) = item {
                matcher.add(command);
            }
        })?;
    let faster = matcher.totals.iter().filter(|(_, it)| it.saved_ns > 0.0);
    let changes = faster
        .map(|(name, it)| format!("kernel:{name}={}", 1.0 - it.saved_ns / it.time_ns).parse());
    let changes: Vec<WhatIf> = changes.collect::<Result<_>>()?;
    if changes.is_empty() {
        return Ok(None);
    }
    let mut untraced = |changes| {
        Explanation::of(trace, &summary, &mut report, &schedule, &window, changes)
            .map(|it| it.untraced_ns)
    };
    let kernels = matcher
        .totals
        .into_iter()
        .map(|(name, it)| Coverage { kernel: name.into(), ..it.coverage });
    Ok(Some(WholeRun {
        wall_ns: untraced(&[])?,
        predicted_ns: untraced(&changes)?,
        kernels: kernels.collect(),
    }))
}
