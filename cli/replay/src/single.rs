//! Replays one captured launch on a device, and judges what it leaves in memory.

use crate::capture::Capture;
use crate::compare::{Output, Tolerance};
use crate::element::Element;
use crate::guard::Overrun;
use crate::job::{Job, Progress, Task};
use crate::poison::{self, Poison};
use crate::recipe::{self, Edits, Purpose, Recipe};
use crate::relocation::HostAddresses;
use crate::report::Report;
use anyhow::{Result, bail};
use collector::format::capture::Side;
use machine::choice::Device;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Poison can make a kernel loop forever. Its run gets this long, and a few times what the first took.
const TIME_FOR_POISON: Duration = Duration::from_secs(10);

pub struct Request<'a> {
    pub device: &'a Device,
    pub edits: &'a Edits,
    /// The launch's local size before the user changed it.
    pub captured_local: Vec<u64>,
    pub repeats: Option<u32>,
    pub tolerance: Tolerance,
    /// Where the kernel prints.
    pub printed: fn() -> Stdio,
}

struct Judge<'a> {
    request: &'a Request<'a>,
    capture: &'a Capture,
    report: Report,
    /// By region.
    elements: Vec<Option<Element>>,
    /// The most time for a run over poison.
    limit: Duration,
}

impl Judge<'_> {
    fn is_edited(&self) -> bool {
        let Request { edits, captured_local, .. } = self.request;
        edits.source.is_some()
            || edits.options.is_some()
            || *captured_local != self.capture.launch.local
    }

    /// Has a worker do a task, with the user's edits unless it `is_original`.
    fn work(&self, task: Task, is_original: bool) -> Result<Progress> {
        let (Self { request, capture, .. }, directory) = (self, self.capture.directory()?);
        let edits = if is_original { &Edits::default() } else { request.edits };
        let (recipe, _) = Recipe::of(capture, directory, edits, Purpose::Run)?;
        let (is_first, is_limited) =
            (matches!(task, Task::Time(_)), matches!(task, Task::RunPoisoned(_)));
        let mut job =
            Job { device: Some(request.device.name.clone()), task, ..Job::new(capture, recipe) };
        if is_original {
            job.launch.local.clone_from(&request.captured_local);
        }
        let [program, args @ ..] = job.post(directory)?;
        let mut command = Command::new(program);
        request.device.isolate(command.args(args).stdin(Stdio::null()));
        match is_first {
            true => command.stdout((request.printed)()),
            false => command.stdout(Stdio::null()).stderr(Stdio::null()),
        };
        let (mut worker, began) = (command.spawn()?, Instant::now());
        while is_limited && worker.try_wait()?.is_none() {
            if began.elapsed() > self.limit {
                worker.kill()?;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Progress::after(directory, worker.wait()?)
    }

    fn compare(&self, region: usize, stages: [&str; 2]) -> Result<Output> {
        let [old, new] = stages.map(|stage| self.capture.read(region, stage));
        let (name, element) = (self.capture.name_of(region), self.elements[region]);
        Ok(Output::of(name, element, [&old?, &new?], self.request.tolerance))
    }

    /// Runs a launch that differs again, to see whether it differs from itself.
    fn look_for_variation(&mut self) -> Result<()> {
        let is_suspect = |it: &Output| it.differing > 0 && !it.is_in_doubt;
        let regions = 0..self.report.outputs.len();
        let suspects: Vec<_> = regions.filter(|&it| is_suspect(&self.report.outputs[it])).collect();
        if suspects.is_empty() {
            return Ok(());
        }
        self.work(Task::Vary(suspects.clone()), false)?;
        for region in suspects {
            // Only a region that has varied has such a file.
            let Ok(variation) = self.compare(region, ["replayed", "varied"]) else { continue };
            if self.report.outputs[region].is_explained_by(&variation) {
                self.report.outputs[region].is_in_doubt = true;
                let why =
                    format!("it is nondeterministic: {} differs from run to run", variation.memory);
                self.report.not_judged.push(why);
            }
        }
        Ok(())
    }

    /// Runs over poison in these regions. Returns whether the captured kernel has been seen to write,
    /// or None if a run did not come to its end.
    fn try_poison(&mut self, regions: &[usize]) -> Result<Option<bool>> {
        let size = |(region, element): (usize, &Option<Element>)| {
            regions.contains(&region).then(|| element.map_or(4, |it| it.size))
        };
        let sizes: Vec<_> = self.elements.iter().enumerate().map(size).collect();
        let poison = Poison::new(self.capture, &sizes)?;
        let ends = |stage: &str, is_original| {
            self.work(Task::RunPoisoned(stage.into()), is_original).map(|it| it.has_finished)
        };
        if poison.count == 0 {
            return Ok(Some(false));
        }
        if !ends("variant", false)? {
            return Ok(None);
        }
        let left = poison.left_by("variant")?;
        if left == 0 || !self.is_edited() {
            return Ok(Some(left < poison.count));
        }
        if !ends("original", true)? {
            return Ok(None);
        }
        for found in poison.unwritten(["variant", "original"])? {
            let output = &mut self.report.outputs[found.region];
            output.unwritten = found.certain;
            self.report.not_judged.extend((found.certain == 0 && found.doubtful > 0).then(|| {
                format!("with other inputs, the captured kernel writes parts of {} that this one does not", output.memory)
            }));
        }
        Ok(Some(poison.left_by("original")? < poison.count))
    }

    /// Finds out whether equal outputs were written, or only there already.
    fn look_for_unwritten(&mut self) -> Result<()> {
        let is_idle = !self.report.outputs.iter().any(|it| it.was_written);
        if !is_idle && !self.is_edited() {
            return Ok(());
        }
        let regions = 0..self.elements.len();
        let possible: Vec<_> = regions.filter(|&it| poison::may_write(self.capture, it)).collect();
        let mut sure = Vec::new();
        for &region in &possible {
            sure.extend(poison::surely_writes(self.capture, region)?.then_some(region));
        }
        let mut outcome = self.try_poison(&possible)?;
        // The others may be inputs, such as indices, that the kernel cannot do without.
        if outcome.is_none() && sure != possible {
            outcome = self.try_poison(&sure)?;
        }
        if is_idle && outcome != Some(true) {
            self.report.not_judged.push(poison::CHANGES_NOTHING.into());
        } else if outcome.is_none() {
            let caveat = "whether it writes the numbers that the captured launch left unchanged was not examined";
            self.report.verdict.caveats.push(caveat.into());
        }
        Ok(())
    }

    /// `excuse` is why a difference would not be the kernel's fault.
    fn judge_outputs(&mut self, progress: &Progress, excuse: Option<String>) -> Result<()> {
        self.elements = self.capture.elements(&progress.types);
        for region in 0..self.elements.len() {
            let mut output = self.compare(region, ["after", "replayed"])?;
            output.was_written = self.capture.changes(region)?;
            self.report.not_judged.extend(output.is_in_doubt.then(|| {
                format!(
                    "how far {} differs cannot be told, since its type is unknown; give --type",
                    output.memory
                )
            }));
            output.is_in_doubt |= output.differing > 0 && excuse.is_some();
            self.report.outputs.push(output);
        }
        if self.report.outputs.iter().any(|it| it.differing > 0) {
            self.report.not_judged.extend(excuse.map(|why| format!("it differs, but {why}")));
            // A variant that has a race is wrong, and variables cannot be restored for another run.
            if !self.is_edited() && !progress.has_variables {
                self.look_for_variation()?;
            }
        } else if progress.has_variables && (self.is_edited() || !self.capture.is_first_of_program)
        {
            let why = "its program has variables, which are neither captured nor compared";
            self.report.not_judged.push(why.into());
        } else if self.report.overruns.is_empty() {
            self.look_for_unwritten()?;
        }
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        let (capture, began) = (self.capture, Instant::now());
        let progress = self.work(Task::Time(self.request.repeats), false)?;
        self.limit += began.elapsed() * 3;
        self.report.times_ns.clone_from(&progress.times);
        self.report.times_ns.sort_unstable();
        let lacks_variables = progress.has_variables && !capture.is_first_of_program;
        let excuse = capture.may_reach().next().map(|what| format!("it may use {what}"));
        let excuse = excuse.or(lacks_variables.then(|| {
            "its program has variables, and what earlier launches left in them is not captured"
                .into()
        }));
        let overruns = progress.overruns.iter().map(|&(region, byte)| Overrun {
            memory: capture.name_of(region),
            byte,
            size: capture.launch.regions[region].size,
        });
        self.report.overruns = overruns.collect();
        match (&progress.error, capture.lack(Side::After)) {
            (Some(error), lack) if progress.has_launched => {
                let pointer = || capture.argument_with_host_address().map(HostAddresses::behind);
                let excuse = excuse.or_else(|| Some(format!("it may use {}", pointer()?)));
                // One that did not end in the recording either has no excuse.
                match excuse.filter(|_| lack.is_none()) {
                    Some(why) => self.report.not_judged.push(format!("{error}, but {why}")),
                    None => self.report.crash = Some(error.clone()),
                }
            }
            (Some(error), _) => {
                bail!("on {}, {error}{}", self.request.device.name.device, unresolved(capture))
            }
            (None, Some(lack)) => {
                self.report.not_judged.push(format!("there are no outputs to compare with: {lack}"))
            }
            (None, None) => self.judge_outputs(&progress, excuse)?,
        }
        Ok(())
    }
}

impl Request<'_> {
    pub fn run(&self, capture: &Capture, trace: &Path) -> Result<Report> {
        capture.check()?;
        let device = Some(self.device.name.device.clone());
        let report = Report { device, ..Report::new(capture, trace) };
        let mut judge =
            Judge { request: self, capture, report, elements: Vec::new(), limit: TIME_FOR_POISON };
        judge.run()?;
        Ok(judge.report)
    }
}

/// The includes that led to no file when it was captured.
fn unresolved(capture: &Capture) -> String {
    let parts = recipe::parts(capture).unwrap_or_default();
    let operands =
        parts.iter().flat_map(|part| &part.headers).flat_map(|headers| &headers.unresolved);
    operands
        .map(|operand| {
            format!(
                "\nnot captured: no file was found for #include {}",
                String::from_utf8_lossy(operand)
            )
        })
        .collect()
}
