//! Replays a whole run on one device or two, and finds where they part.

pub mod interpreter;
pub mod protocol;
mod runner;
pub mod sanitize;
mod search;
mod text;
pub mod verdict;

use super::capture::Capture;
use super::compare::Tolerance;
use super::host_copy::HostCopy;
use super::script::{self, Op, Script, Store};
use crate::model::{ProgressSink, Trace};
use anyhow::{Context, Result, bail, ensure};
use runner::{Runner, Stopped};
use search::Search;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use verdict::{KernelTime, Place, Stop, Verdict};

/// The scripts of a trace that `--capture-all` has recorded.
pub fn scripts(path: &Path, trace: &Trace, progress: &dyn ProgressSink) -> Result<Vec<Script>> {
    let scripts = script::read(trace, progress)?.with_context(|| {
        format!("{path:?} does not hold a whole run; record one with `cltrace run --capture-all`")
    })?;
    ensure!(!scripts.is_empty(), "{path:?} has no command to replay");
    Ok(scripts)
}

/// Where a script ends before the run did.
pub fn gap(script: &Script) -> Option<Stop> {
    let (origin, cause) = script.gap.clone()?;
    let last = script
        .steps
        .iter()
        .rfind(|step| step.origin.call == origin.call && step.launch().is_some());
    let place = last.map_or_else(
        || Place::of(&script::Step { origin, op: Op::Call(script::Invocation::finish()) }),
        Place::of,
    );
    Some(Stop { place, device: None, cause })
}

pub struct Request<'a> {
    pub path: &'a Path,
    /// As `--device` names them.
    pub device: Option<&'a str>,
    pub against: Option<&'a str>,
    /// None to compare nothing.
    pub tolerance: Option<Tolerance>,
    /// Where kernels print.
    pub printed: fn() -> Stdio,
}

type Times = BTreeMap<std::sync::Arc<str>, KernelTime>;

fn add_times(times: &mut Times, script: &Script, runner: &Runner) {
    for (&position, &time) in &runner.times {
        let Some(step) = script.steps.get(position).and_then(|it| it.checked()) else { continue };
        let kernel = step.launch.as_ref().map_or("(command buffer)".into(), |it| it.name.clone());
        let new = KernelTime {
            kernel: kernel.clone(),
            count: 0,
            recorded_ns: Some(0),
            replayed_ns: None,
        };
        let total = times.entry(kernel).or_insert(new);
        total.count += 1;
        total.recorded_ns =
            total.recorded_ns.zip(step.recorded_ns).map(|(all, one)| all.saturating_add(one));
        total.replayed_ns = Some(total.replayed_ns.unwrap_or(0).saturating_add(time));
    }
}

impl Request<'_> {
    /// False if there is no need to replay another process.
    fn replay(
        &self,
        trace: &Trace,
        script: &Script,
        verdict: &mut Verdict,
        times: &mut Times,
        progress: &dyn ProgressSink,
    ) -> Result<bool> {
        let mut runners = vec![Runner::start(script, self.device, (self.printed)())?];
        runners.extend(
            self.against.map(|it| Runner::start(script, Some(it), Stdio::null())).transpose()?,
        );
        (verdict.recorded_device, verdict.pid) = (script.device.name.clone(), script.pid);
        (verdict.device, verdict.against) =
            (runners[0].device.clone(), runners.get(1).map(|it| it.device.clone()));
        let mut search = Search {
            script,
            runners: &mut runners,
            copy: HostCopy::new(script, Store::new(trace, script.process)),
            tolerance: self.tolerance.unwrap_or(Tolerance::EXACT),
            findings: &mut verdict.findings,
            is_drifting: false,
        };
        let outcome = search.run(self.tolerance.is_some(), progress);
        add_times(times, script, &runners[0]);
        let Stopped { device, step, has_crashed, cause } = match outcome {
            Ok(is_whole) => {
                verdict.not_captured = gap(script).filter(|_| is_whole);
                return Ok(is_whole
                    && verdict.not_captured.is_none()
                    && verdict.findings.first_difference.is_none());
            }
            Err(error) => error.downcast()?,
        };
        let step = script.steps.get(step).context("the replay's process is confused")?;
        if let (Op::Build(program), false) = (&step.op, has_crashed) {
            let is_binary = !program.code.binaries.is_empty();
            let help = "; the application gave no source; a cache of programs can often be switched off, as PYOPENCL_NO_CACHE=1 and OPENCV_OPENCL_CACHE_ENABLE=0 do";
            bail!(
                "{} does not build on {device}: {cause}{}",
                program.object,
                if is_binary { help } else { "" }
            );
        }
        let stop = Some(Stop { place: Place::of(step), device: Some(device), cause });
        *(if has_crashed { &mut verdict.crash } else { &mut verdict.failure }) = stop;
        Ok(false)
    }

    /// Replays the processes one after another, up to the first in which something is found.
    pub fn run(&self, progress: &dyn ProgressSink) -> Result<Verdict> {
        let trace = Trace::open(&[self.path.into()], &[], progress)?;
        let (mut verdict, mut times) = (
            Verdict { was_compared: self.tolerance.is_some(), ..Verdict::default() },
            Times::new(),
        );
        for script in &scripts(self.path, &trace, progress)? {
            if !self.replay(&trace, script, &mut verdict, &mut times, progress)? {
                break;
            }
        }
        verdict.kernels = times.into_values().collect();
        verdict.kernels.sort_by_key(|it| std::cmp::Reverse(it.replayed_ns));
        let found = &mut verdict.findings;
        let differences = [
            &mut found.first_difference,
            &mut found.first_beyond_tolerance,
            &mut found.first_beyond_tolerance_by_itself,
        ];
        let stops = [&mut verdict.crash, &mut verdict.failure, &mut verdict.not_captured];
        let places = differences.into_iter().flatten().map(|it| &mut it.place);
        let places = places.chain(found.nondeterministic.iter_mut().map(|it| &mut it.first));
        for place in places.chain(stops.into_iter().flatten().map(|it| &mut it.place)) {
            let launch = place.kernel.as_ref().zip(place.launch);
            place.step_command =
                launch.map(|(kernel, ordinal)| Capture::step_command(self.path, kernel, ordinal));
        }
        Ok(verdict)
    }
}

impl Verdict {
    /// Prints it, and returns the exit status. `is_exact` counts a difference within the tolerance.
    pub fn print(&self, is_exact: bool, as_json: bool) -> Result<std::process::ExitCode> {
        let difference = if is_exact {
            &self.findings.first_difference
        } else {
            &self.findings.first_beyond_tolerance
        };
        let has_found = difference.is_some() || self.crash.is_some() || self.failure.is_some();
        let text =
            if as_json { serde_json::to_string_pretty(self)? + "\n" } else { self.text(is_exact) };
        let status = crate::output::print_verdict(&text, has_found)?;
        Ok(if !has_found && self.not_captured.is_some() { crate::BAD_INPUT.into() } else { status })
    }
}
