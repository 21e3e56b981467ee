//! `cltrace replay`.

use super::array_output::ArrayOutput;
use super::replay_debugging::Debugging;
use crate::launch::library;
use anyhow::{Context, Result, ensure};
use collector::sanitizer::{Check, Checks};
use collector::selector::Selector;
use machine::choice::{Device, Devices};
use model::Trace;
use replay::checks::Checker;
use replay::launch;
use replay::launch::report::Report;
use replay::numbers::compare::Tolerance;
use replay::oclgrind::{self, Simulation};
use replay::program::recipe::{self, Purpose};
use replay::read::{self, Launches};
use replay::script::{Edits, Slice, Store};
use replay::whole;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use terminal::{Progress, escape, say};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("examined").args(["sanitize", "simulate"]).multiple(true).conflicts_with_all(["repeat", "debugged", "output"])))]
pub struct Replay {
    /// A trace that was recorded with --capture or --capture-all. Replaying runs the code that is in it
    trace: PathBuf,
    /// Run all that --capture-all has recorded
    #[arg(long, conflicts_with_all = ["repeat", "print_source"])]
    all: bool,
    /// Only run and time it
    #[arg(long, requires = "all", conflicts_with_all = ["examined", "output"])]
    no_compare: bool,
    /// Only these of its captured launches. With --all: those that --source, --options and --local are for
    #[arg(long, value_name = "KERNEL[:N]")]
    launch: Option<Selector>,
    /// P.D as `info` prints it, or a part of a device's, vendor's or platform's name [default: one like the captured]
    #[arg(long)]
    device: Option<String>,
    /// Time so many runs after the first [default: 10, or fewer within 3 seconds]
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,
    /// Build this source instead
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Build with these options instead; the captured headers are still found
    #[arg(long, allow_hyphen_values = true)]
    options: Option<OsString>,
    /// Use this local size instead, such as 64 or 16x16, or auto
    #[arg(long, visible_alias = "local-size", value_name = "SIZE", value_parser = local_size)]
    local: Option<::std::vec::Vec<u64>>,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    arrays: ArrayOutput,
    /// Run with the checks of `cltrace sanitize`: for overruns, races, uninitialised values and more
    #[arg(long)]
    sanitize: bool,
    /// As for `cltrace sanitize` [default: all but nan, and those that the trace was recorded with]
    #[arg(long, value_name = "LIST", requires = "sanitize", conflicts_with = "simulate")]
    checks: Vec<Checks>,
    /// Look for faults in Oclgrind, which is slow but follows uninitialised values through computations
    #[arg(long, conflicts_with = "device")]
    simulate: bool,
    /// Simulate only the first and the last work-group
    #[arg(long, requires = "examined")]
    quick: bool,
    #[command(flatten)]
    debugging: Debugging,
    /// Print the captured source, to edit for --source, and run nothing
    #[arg(long, conflicts_with_all = ["examined", "json", "source", "output"])]
    print_source: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn local_size(text: &str) -> Result<Vec<u64>> {
    let sides = text
        .split(['x', ','])
        .filter(|_| text != "auto")
        .map(|side| side.parse().ok().filter(|&side| side > 0));
    sides.collect::<Option<_>>().context("a local size is like 64 or 16x16, or auto")
}

impl Replay {
    /// None unless the launches are to run with checks. Correct programs make NaNs and infinities on purpose.
    fn checker(&self, trace: &Trace) -> Result<Option<Checker>> {
        let recorded = trace.processes.iter().flat_map(|it| it.recording.sanitized);
        let checks = match self.checks.is_empty() {
            true => {
                recorded.flat_map(Checks::iter).fold(Checks::ALL.without(Check::Nan), Checks::with)
            }
            false => super::sanitize::chosen(&self.checks),
        };
        (self.sanitize && !self.simulate)
            .then(|| Checker::start(&library::path()?, checks))
            .transpose()
    }

    fn replay_all(&self, edits: &Edits) -> Result<ExitCode> {
        let (progress, edited) = (Progress::new(), self.launch.as_ref());
        ensure!(
            edited.is_none() || edits.changes_program() || edits.local.is_some(),
            "with --all, --launch only says what --source, --options or --local is for; leave out --all to run one launch"
        );
        if self.sanitize || self.simulate {
            let trace = Trace::open(std::slice::from_ref(&self.trace), &[], &progress)?;
            let scripts =
                edits.apply_to_run(read::whole_run(&self.trace, &trace, &progress)?, edited)?;
            let found = match self.checker(&trace)? {
                Some(checker) => {
                    checker.check_run(&trace, &scripts, self.device.as_deref(), &progress)?
                }
                None => oclgrind::whole::simulate(&trace, &scripts, self.quick, &progress)?,
            };
            drop(progress);
            let text =
                if self.json { serde_json::to_string_pretty(&found)? + "\n" } else { found.text() };
            return replay::conclude(&text, !found.launches.is_empty(), !found.is_complete());
        }
        let request = whole::RunReplay {
            path: &self.trace,
            device: self.device.as_deref(),
            against: None,
            edits,
            edited,
            tolerance: Some(self.tolerance).filter(|_| !self.no_compare),
            printed: self.printed(),
        };
        let verdict = request.run(&progress)?;
        drop(progress);
        let status = verdict.print(false, self.json)?;
        self.arrays.save_run(&self.trace, &verdict, false).map(|()| status)
    }

    fn edits(&self) -> Result<Edits> {
        let read = |path: &PathBuf| {
            let text = collector::text_file::read(path)
                .with_context(|| format!("cannot read {path:?}"))?;
            ensure!(!text.trim_ascii().is_empty(), "{path:?} is empty");
            Ok((path.clone(), text))
        };
        Ok(Edits {
            source: self.source.as_ref().map(read).transpose()?,
            options: self.options.clone().map(OsString::into_vec),
            local: self.local.clone(),
        })
    }

    /// What kernels print must not get into the JSON.
    fn printed(&self) -> fn() -> Stdio {
        if self.json { || std::io::stderr().into() } else { Stdio::inherit }
    }

    /// `device` is None unless the launch is to run on one. --print-source gives no report.
    fn replay(
        &self,
        slice: &Slice,
        store: &mut Store,
        edits: &Edits,
        (device, checker): (Option<&Device>, Option<&Checker>),
    ) -> Result<Option<Report>> {
        if let Some((device, checker)) = device.zip(checker) {
            return checker.check_launch(&slice.edited(edits)?, store, device).map(Some);
        } else if let Some(device) = device {
            let request = launch::LaunchReplay {
                device,
                edits,
                repeats: self.repeat,
                tolerance: self.tolerance,
                printed: self.printed(),
            };
            let mut report = request.run(slice, store)?;
            self.arrays.save_launch((slice, store), &mut report, self.tolerance.element)?;
            return Ok(Some(report));
        } else if self.print_source {
            let part = recipe::parts(slice.program()?, Some(&slice.launch.name))[0];
            let why = || part.why_no_source().unwrap_or_default();
            let source = part.code.source.as_ref().with_context(why)?;
            let mut out = std::io::stdout();
            let text =
                if out.is_terminal() { escape::lines(source).into_bytes() } else { source.clone() };
            out.write_all(&text)?;
        } else {
            let simulation = Simulation::new(&slice.edited(edits)?, store, Purpose::Sanitize)?;
            return simulation.report(self.quick).map(Some);
        }
        Ok(None)
    }

    pub fn execute(self) -> Result<ExitCode> {
        let edits = self.edits()?;
        if self.all {
            return self.replay_all(&edits);
        }
        let progress = Progress::new();
        let trace = Trace::open(std::slice::from_ref(&self.trace), &[], &progress)?;
        let launches = Launches::find(&self.trace, &trace, self.launch.as_ref(), &progress)?;
        drop(progress);
        if self.debugging.is_wanted() {
            say_only_first(launches.count());
            let (slice, devices) =
                (launches.slices(&trace).next().context("it has no launch")??, Devices::list()?);
            let device = devices.choose(self.device.as_deref(), &slice.script.device)?;
            let launch = (&slice.edited(&edits)?, &mut Store::new(&trace, slice.script.process));
            let outcome = self.debugging.execute(launch, device, &self.arrays, self.json);
            return outcome.with_context(|| format!("cannot debug {}", slice.title()));
        }
        let count = if self.print_source || self.arrays.output.is_some() {
            say_only_first(launches.count());
            1
        } else {
            launches.count()
        };
        let is_on_device = !(self.print_source || self.simulate);
        let checker = self.checker(&trace)?;
        let devices = is_on_device.then(Devices::list).transpose()?;
        let (mut reports, mut has_failed, mut stores) = (Vec::new(), false, HashMap::new());
        for slice in launches.slices(&trace).take(count) {
            let slice = slice?;
            let device = devices
                .as_ref()
                .map(|it| it.choose(self.device.as_deref(), &slice.script.device))
                .transpose()?;
            let process = slice.script.process;
            let store = stores.entry(process).or_insert_with(|| Store::new(&trace, process));
            match self.replay(&slice, store, &edits, (device, checker.as_ref())) {
                Ok(report) => reports.extend(report),
                Err(error) => {
                    has_failed = true;
                    format!("cannot replay {}: {error:#}", slice.title()).lines().for_each(say);
                }
            }
        }
        let faulty = reports.iter().filter(|it| it.has_fault()).count();
        let sound = reports.iter().filter(|it| !it.has_fault() && it.not_judged.is_empty()).count();
        let mut parts: Vec<_> = reports.iter().map(Report::text).collect();
        if is_on_device && !self.sanitize && count > 1 {
            parts.push(conclusion(count, faulty, count - faulty - sound) + "\n");
        }
        let text = match self.json {
            true => serde_json::to_string_pretty(&serde_json::json!({"launches": reports}))? + "\n",
            false => parts.join("\n"),
        };
        let status = terminal::print_verdict(&text, faulty > 0)?;
        let is_incomplete = has_failed || (faulty == 0 && sound < reports.len());
        Ok(if is_incomplete { ExitCode::from(terminal::BAD_INPUT) } else { status })
    }
}

/// Tells the user that a command takes only the first of the `count` launches that match.
pub fn say_only_first(count: usize) {
    if count > 1 {
        say(&format!("this is the first of {count} captured launches; --launch chooses another"));
    }
}

/// The last line after several launches.
fn conclusion(launches: usize, faulty: usize, not_judged: usize) -> String {
    let doubt = format!("{not_judged} of {launches} launches cannot be judged");
    match (faulty, not_judged) {
        (0, 0) => format!("all equal, or within the tolerance: {launches} launches"),
        (0, _) => format!("INCOMPLETE: {doubt}"),
        (_, 0) => format!("DIFFERS: {faulty} of {launches} launches"),
        _ => format!("DIFFERS: {faulty} of {launches} launches; {doubt}"),
    }
}
