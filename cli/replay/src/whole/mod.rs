//! Replays a whole run on one device or two, and finds where they part.

pub mod interpreter;
pub mod protocol;
mod runner;
pub mod sanitize;
mod search;
mod text;
pub mod verdict;

use crate::capture::Capture;
use crate::compare::Tolerance;
use crate::host_copy::HostCopy;
use crate::relocation::HostAddresses;
use crate::script::{self, Binding, Op, Script, Store};
use anyhow::{Context, Result, bail, ensure};
use machine::choice::Devices;
use model::Trace;
use runner::{Runner, Stopped};
use search::Search;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use terminal::Progress;
use verdict::{KernelTime, Place, Stop, Verdict};

/// The scripts of a trace that `--capture-all` has recorded.
pub fn scripts(path: &Path, trace: &Trace, progress: &Progress) -> Result<Vec<Script>> {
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

/// What a launch that crashed may have used, and the trace does not have.
fn uncaptured(
    step: &script::Step,
    addresses: &HostAddresses,
    copy: &mut HostCopy,
) -> Option<String> {
    let checked = step.checked()?;
    let mut arguments = checked.launch.iter().flat_map(|launch| launch.arguments.iter());
    let has_pointer = |argument: &Binding| match argument {
        Binding::Bytes(bytes) => addresses.are_in(bytes),
        other => {
            other.object().and_then(|it| copy.bytes_of(it)).is_some_and(|it| addresses.are_in(&it))
        }
    };
    checked.may_reach.clone().or_else(|| arguments.position(has_pointer).map(HostAddresses::behind))
}

impl Request<'_> {
    /// False if there is no need to replay another process.
    fn replay(
        &self,
        trace: &Trace,
        script: &Script,
        devices: &Devices,
        verdict: &mut Verdict,
        times: &mut Times,
        progress: &Progress,
    ) -> Result<bool> {
        let compares = self.tolerance.is_some();
        let start = |wanted, printed| {
            Runner::start(script, devices.choose(wanted, &script.device)?, printed, compares)
        };
        let mut runners = vec![start(self.device, (self.printed)())?];
        runners.extend(self.against.map(|it| start(Some(it), Stdio::null())).transpose()?);
        let mut names = runners.iter().map(|it| it.device.name.device.clone());
        (verdict.device, verdict.against) = (names.next().unwrap_or_default(), names.next());
        verdict.recorded_device = script.device.name.clone();
        let (copy, tolerance) = (
            HostCopy::new(script, Store::new(trace, script.process)),
            self.tolerance.unwrap_or(Tolerance::EXACT),
        );
        let mut search = Search::new(script, &mut runners, copy, tolerance, &mut verdict.findings);
        let (outcome, mut copy) = (search.run(compares, progress), search.copy);
        add_times(times, script, &runners[0]);
        let found = &mut verdict.findings;
        let Stopped { device, step, has_crashed, cause } = match outcome {
            Ok(is_whole) => {
                found.not_captured = found.not_captured.take().or(gap(script).filter(|_| is_whole));
                let mut refused = found.refused_builds.iter().filter(|it| it.is_last);
                verdict.failure = refused.find_map(|it| {
                    let cause = format!("as in the recording, {}", it.cause.as_ref()?);
                    Some(Stop { place: it.place.clone(), device: Some(it.device.clone()), cause })
                });
                return Ok(verdict.failure.is_none() && found.first_beyond_tolerance.is_none());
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
        let did_so_before = script.gap.as_ref().is_some_and(|(at, _)| at.call == step.origin.call);
        let was_refused = cause.starts_with("clEnqueueNDRangeKernel");
        let addresses = script.host_addresses(trace);
        if let Some(what) =
            uncaptured(step, &addresses, &mut copy).filter(|_| !did_so_before && !was_refused)
        {
            let cause =
                format!("{}, but it may use {what}", cause.lines().next().unwrap_or_default());
            found.not_captured = Some(Stop { place: Place::of(step), device: Some(device), cause });
            return Ok(true);
        }
        let stop = Some(Stop { place: Place::of(step), device: Some(device), cause });
        *(if has_crashed { &mut verdict.crash } else { &mut verdict.failure }) = stop;
        Ok(false)
    }

    /// Replays the processes one after another, up to the first that is beyond the tolerance.
    pub fn run(&self, progress: &Progress) -> Result<Verdict> {
        let trace = Trace::open(&[self.path.into()], &[], progress)?;
        let (mut verdict, mut times) = (
            Verdict { was_compared: self.tolerance.is_some(), ..Verdict::default() },
            Times::new(),
        );
        let (scripts, devices) = (scripts(self.path, &trace, progress)?, Devices::list()?);
        for script in &scripts {
            let had_found = verdict.findings.first_difference.is_some();
            let goes_on =
                self.replay(&trace, script, &devices, &mut verdict, &mut times, progress)?;
            if !had_found || !goes_on {
                verdict.pid = script.pid;
            }
            if !goes_on {
                break;
            }
        }
        verdict.kernels = times.into_values().collect();
        verdict.kernels.sort_by_key(|it| std::cmp::Reverse(it.replayed_ns));
        let found = &mut verdict.findings;
        let differences = [
            &mut found.first_difference,
            &mut found.first_unmeasured,
            &mut found.first_beyond_tolerance,
            &mut found.first_beyond_tolerance_by_itself,
        ];
        let stops = [&mut verdict.crash, &mut verdict.failure, &mut found.not_captured];
        let places = differences.into_iter().flatten().map(|it| &mut it.place);
        let places = places.chain(found.nondeterministic.iter_mut().map(|it| &mut it.first));
        let places = places.chain(found.overruns.iter_mut().map(|it| &mut it.place));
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
        let text = if as_json {
            let mut all = serde_json::to_value(self)?;
            all["conclusion"] = self.conclusion(is_exact).into();
            serde_json::to_string_pretty(&all)? + "\n"
        } else {
            self.text(is_exact)
        };
        let has_found = self.fault(is_exact).is_some();
        let status = terminal::print_verdict(&text, has_found)?;
        Ok(if has_found || self.doubts(is_exact).is_empty() {
            status
        } else {
            terminal::BAD_INPUT.into()
        })
    }
}
