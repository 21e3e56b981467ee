//! Replays a whole run on one device or two, and finds where they part.

mod checks;
mod lines;
pub mod sanitize;
mod search;
mod text;
pub mod verdict;

use crate::debug::Host;
use crate::engine::{Runner, Stopped, Zones};
use crate::numbers::compare::Tolerance;
use crate::read;
use crate::script::{Binding, Edits, HostAddresses, HostCopy, Op, Script, Step, Store};
use anyhow::{Context, Result, bail};
use collector::selector::Selector;
use machine::choice::Devices;
use model::Trace;
use search::Search;
use std::path::Path;
use std::process::Stdio;
use terminal::Progress;
use verdict::{KernelTime, Place, Stop, Verdict};

/// Where a script ends before the run did.
pub fn gap(script: &Script) -> Option<Stop> {
    let (origin, cause) = script.gap.clone()?;
    let mut steps = script.steps.iter().rev().filter(|step| step.origin.call == origin.call);
    let place = Place::of_call(script, &origin, steps.find_map(Step::launch));
    Some(Stop { place, device: None, cause })
}

pub struct RunReplay<'a> {
    pub path: &'a Path,
    /// As `--device` names them.
    pub device: Option<&'a str>,
    pub against: Option<&'a str>,
    pub edits: &'a Edits,
    /// The launches that the edits are for. None is all.
    pub edited: Option<&'a Selector>,
    /// None to compare nothing.
    pub tolerance: Option<Tolerance>,
    /// Where kernels print.
    pub printed: fn() -> Stdio,
}

fn add_times(totals: &mut Vec<KernelTime>, script: &Script, runner: &Runner) {
    for (&position, &time) in &runner.times {
        let Some(step) = script.steps.get(position).and_then(Step::checked) else { continue };
        let kernel = step.launch.as_ref().map_or("(command buffer)".into(), |it| it.name.clone());
        let at = totals.binary_search_by(|it| it.kernel.cmp(&kernel)).unwrap_or_else(|at| {
            totals
                .insert(at, KernelTime { kernel, count: 0, recorded_ns: Some(0), replayed_ns: 0 });
            at
        });
        let KernelTime { count, recorded_ns, replayed_ns, .. } = &mut totals[at];
        *recorded_ns = recorded_ns.zip(step.recorded_ns).map(|(all, one)| all.saturating_add(one));
        (*count, *replayed_ns) = (*count + 1, replayed_ns.saturating_add(time));
    }
}

/// What a launch that crashed may have used, and the trace does not have.
fn uncaptured(step: &Step, addresses: &HostAddresses, copy: &mut HostCopy) -> Option<String> {
    let checked = step.checked()?;
    let memory = |_, argument: &Binding| copy.bytes_of(argument.object()?);
    checked.may_reach.clone().or_else(|| addresses.reached_by(checked.launch.as_ref()?, memory))
}

impl RunReplay<'_> {
    /// False if there is no need to replay another process.
    fn replay(
        &self,
        trace: &Trace,
        script: &Script,
        devices: &Devices,
        verdict: &mut Verdict,
        progress: &Progress,
    ) -> Result<bool> {
        let compares = self.tolerance.is_some();
        let wanted = [self.device].into_iter().chain(self.against.map(Some));
        let devices =
            wanted.map(|it| devices.choose(it, &script.device)).collect::<Result<Vec<_>>>()?;
        let zones = if compares { Zones::After } else { Zones::None };
        let runners = devices.iter().zip([(self.printed)(), Stdio::null()]);
        let runners =
            runners.map(|(device, printed)| Runner::start(device, &script.device, printed, zones));
        let runners = runners.collect::<Result<Vec<_>>>()?;
        let mut names = runners.iter().map(|it| it.device.clone());
        (verdict.device, verdict.against) = (names.next().unwrap_or_default(), names.next());
        verdict.recorded_device = script.device.name.clone();
        let mut search = Search {
            script,
            devices,
            runners,
            copy: HostCopy::new(script, Store::new(trace, script.process)),
            tolerance: self.tolerance.unwrap_or(Tolerance::EXACT),
            findings: &mut verdict.findings,
            is_drifting: false,
            has_lost_hidden_state: false,
        };
        let outcome = search.run(compares, progress);
        add_times(&mut verdict.kernels, script, &search.runners[0]);
        let Search { findings: found, mut copy, .. } = search;
        let stopped: Stopped = match outcome {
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
        let was_refused = stopped.is_refused_launch();
        let Stopped { device, step, has_crashed, cause, .. } = stopped;
        let step = script.steps.get(step).context("the replay's process is confused")?;
        if let (Op::Build(program), false) = (&step.op, has_crashed) {
            let help = program.why_no_source().map(|why| format!("; {why}")).unwrap_or_default();
            bail!("{} does not build on {device}: {cause}{help}", program.object);
        }
        let did_so_before = script.gap.as_ref().is_some_and(|(at, _)| at.call == step.origin.call);

        let (place, device) = (Place::of(script, step), Some(device));
        let excuse = uncaptured(step, &script.host_addresses(trace), &mut copy);
        if let Some(what) = excuse.filter(|_| !did_so_before && !was_refused) {
            let cause =
                format!("{}, but it may use {what}", cause.lines().next().unwrap_or_default());
            found.not_captured = Some(Stop { place, device, cause });
            return Ok(true);
        }
        let local = step.launch().map(|it| &it.sizes[2]).filter(|it| !it.is_empty());
        let local = local.filter(|_| was_refused && self.edits.local.is_none());
        let cause = local.map_or(cause.clone(), |local| {
            let local = terminal::units::sizes(local);
            format!(
                "{cause}\nthe application may have chosen its work-groups of {local} for the recorded \
                 device; if so, record it on the device that refuses them, and replay that on the other"
            )
        });
        let stop = Some(Stop { place, device, cause });
        *(if has_crashed { &mut verdict.crash } else { &mut verdict.failure }) = stop;
        Ok(false)
    }

    /// Replays the processes one after another, up to the first that is beyond the tolerance.
    pub fn run(&self, progress: &Progress) -> Result<Verdict> {
        self.judge(None, progress)
    }

    /// With a `debugger`, it follows differences down to the kernels' expressions.
    pub fn judge(&self, debugger: Option<Host>, progress: &Progress) -> Result<Verdict> {
        let trace = Trace::open(&[self.path.into()], &[], progress)?;
        let mut verdict = Verdict { was_compared: self.tolerance.is_some(), ..Verdict::default() };
        let scripts = read::whole_run(self.path, &trace, progress)?;
        let (scripts, devices) = (self.edits.apply_to_run(scripts, self.edited)?, Devices::list()?);
        for script in &scripts {
            let had_found = verdict.findings.first_difference.is_some();
            let goes_on = self.replay(&trace, script, &devices, &mut verdict, progress)?;
            if let Some(host) = debugger {
                let (device, against) = (self.device, self.against);
                lines::LineSearch {
                    trace: &trace,
                    script,
                    host,
                    devices: &devices,
                    device,
                    against,
                }
                .complete(&mut verdict, progress);
            }
            if !had_found || !goes_on {
                verdict.pid = script.pid;
            }
            if !goes_on {
                break;
            }
        }

        verdict.kernels.sort_by_key(|it| std::cmp::Reverse(it.replayed_ns));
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
        crate::conclude(&text, self.fault(is_exact).is_some(), !self.doubts(is_exact).is_empty())
    }
}
