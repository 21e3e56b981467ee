//! Replays one launch on a device, and judges what it leaves in memory.

pub mod faults;
pub mod poison;
pub mod report;

use crate::engine::{Runner, Stopped, Zones};
use crate::numbers::compare::{self, Comparison, Tolerance};
use crate::numbers::element::Element;
use crate::program::recipe;
use crate::script::{self, Edits, Slice, Store};
use anyhow::{Result, anyhow, bail};
use collector::format::capture::Side;
use machine::choice::Device;
use poison::Poison;
use report::Report;
use std::process::Stdio;
use std::time::{Duration, Instant};

/// Unless the user says how often, a launch is timed so many times, or for so long.
const REPEATS: u32 = 10;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(3);

/// Poison can make a kernel loop forever. Its run gets this long, plus three times what the first took.
const TIME_FOR_POISON: Duration = Duration::from_secs(10);

pub struct LaunchReplay<'a> {
    pub device: &'a Device,
    pub edits: &'a Edits,
    pub repeats: Option<u32>,
    pub tolerance: Tolerance,
    /// Where the kernel prints.
    pub printed: fn() -> Stdio,
}

/// What the first run of a launch has shown.
struct FirstRun {
    /// By region.
    outputs: Vec<Vec<u8>>,
    elements: Vec<Option<Element>>,
}

struct Judge<'a> {
    request: &'a LaunchReplay<'a>,
    /// The launch as it was captured, and with the user's edits.
    original: &'a Slice,
    variant: &'a Slice,
    /// The captured bytes of each region, before the launch and after it.
    before: &'a [Vec<u8>],
    after: &'a [Vec<u8>],
    runner: Runner,
    /// The slice whose kernel the interpreter has. None if the next run needs a new interpreter.
    loaded: Option<&'a Slice>,
    has_variables: bool,
    time_for_poison: Duration,
    report: Report,
}

/// None if the interpreter has stopped.
fn unless_stopped<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| error.downcast::<Stopped>().map(|_| None))
}

impl<'a> Judge<'a> {
    fn is_edited(&self) -> bool {
        self.request.edits.changes_program()
            || self.variant.launch.sizes != self.original.launch.sizes
    }

    /// Runs the variant, and then times further runs.
    fn run_first(&mut self) -> Result<FirstRun> {
        let (runner, slice) = (&mut self.runner, self.variant);
        runner.create_memory(slice)?;
        runner.load_kernel(slice, None)?;
        for step in slice.script.steps.iter().filter_map(|step| step.checked()) {
            self.has_variables = runner.has_hidden_state(&slice.script, step)?;
        }
        let elements = slice.elements(&runner.parameter_types(slice)?);
        runner.set_inputs(slice, self.before)?;
        let first = runner.launch(slice)?;
        self.report.overruns = runner.overruns(slice)?;
        runner.silence()?;
        let outputs = runner.read_regions(slice)?;

        // The first run pays for cold caches, and for a compiler that waits until the first launch.
        let (wanted, began) = (self.request.repeats, Instant::now());
        let goes_on = |done| wanted.is_some() || done == 0 || began.elapsed() < TIME_FOR_REPEATS;
        let count = if self.report.overruns.is_empty() { wanted.unwrap_or(REPEATS) } else { 0 };
        let mut times = Vec::from_iter(first.filter(|_| count == 0));
        for _ in (0..count).take_while(|&done| goes_on(done)) {
            times.extend(runner.launch(slice)?);
        }
        times.sort_unstable();
        self.report.times_ns = times;
        Ok(FirstRun { outputs, elements })
    }

    /// Runs either kernel over other inputs, and returns its outputs. None if it does not get to its end.
    fn run_again(&mut self, slice: &'a Slice, inputs: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let loaded = self.loaded.take();
        if loaded.is_none() {
            // The device may not have room for the memory of both.
            self.runner.kill();
            self.runner = self.request.start(slice, Stdio::null())?;
            self.runner.silence()?;
            self.runner.create_memory(slice)?;
        }
        self.runner.set_timeout(self.time_for_poison)?;
        let mut run = || {
            // Only a new build resets the program's variables.
            if self.has_variables || !loaded.is_some_and(|it| std::ptr::eq(it, slice)) {
                self.runner.load_kernel(slice, None)?;
            }
            self.runner.set_inputs(slice, inputs)?;
            self.runner.launch(slice)?;
            self.runner.read_regions(slice)
        };
        let outputs = unless_stopped(run())?;
        self.loaded = outputs.is_some().then_some(slice);
        Ok(outputs)
    }

    fn compare(&self, first: &FirstRun, region: usize, sides: [&[u8]; 2]) -> Comparison {
        let title = self.variant.regions[region].title.clone();
        Comparison::of(title, first.elements[region], sides, self.request.tolerance)
    }

    /// Runs a launch that differs again, to see whether it differs from itself.
    fn look_for_variation(&mut self, first: &FirstRun) -> Result<()> {
        let is_suspect = |it: &Comparison| it.differing > 0 && !it.is_in_doubt;
        let regions = 0..self.report.outputs.len();
        let mut suspects: Vec<_> =
            regions.filter(|&it| is_suspect(&self.report.outputs[it])).collect();
        // Some outputs, such as addresses, differ only from one process to the next.
        self.loaded = None;
        let mut turns = compare::repeats();
        while !suspects.is_empty() && turns.next().is_some() {
            let Some(again) = self.run_again(self.variant, self.before)? else { break };
            suspects.retain(|&region| {
                let sides = [&first.outputs[region][..], &again[region]];
                let variation = (sides[0] != sides[1]).then(|| self.compare(first, region, sides));
                let output = &mut self.report.outputs[region];
                output.is_in_doubt = variation.is_some_and(|it| output.is_explained_by(&it));
                self.report.not_judged.extend(output.is_in_doubt.then(|| {
                    format!("it is nondeterministic: {} differs from run to run", output.memory)
                }));
                !output.is_in_doubt
            });
        }
        Ok(())
    }

    /// Runs over poison in these regions. Returns whether the captured kernel has been seen to write,
    /// or None if a run did not get to its end.
    fn try_poison(&mut self, first: &FirstRun, regions: &[usize]) -> Result<Option<bool>> {
        let sizes = regions.iter().map(|&it| (it, first.elements[it].map_or(4, |it| it.size)));
        let poison = Poison::new([self.before, self.after], sizes.collect());
        if poison.count == 0 {
            return Ok(Some(false));
        }
        let Some(variant) = self.run_again(self.variant, &poison.inputs)? else { return Ok(None) };
        let left = poison.left_by(&variant);
        if left == 0 || !self.is_edited() {
            return Ok(Some(left < poison.count));
        }
        let Some(original) = self.run_again(self.original, &poison.inputs)? else {
            return Ok(None);
        };
        for found in poison.unwritten([&variant, &original]) {
            let output = &mut self.report.outputs[found.region];
            output.unwritten = found.certain;
            self.report.not_judged.extend((found.certain == 0 && found.doubtful > 0).then(|| {
                format!("with other inputs, the captured kernel writes parts of {} that this one does not", output.memory)
            }));
        }
        Ok(Some(poison.left_by(&original) < poison.count))
    }

    /// Finds out whether equal outputs were written, or were only there already.
    fn look_for_unwritten(&mut self, first: &FirstRun) -> Result<()> {
        let (slice, is_idle) =
            (self.original, !self.report.outputs.iter().any(|it| it.was_written));
        if !is_idle && !self.is_edited() {
            return Ok(());
        }
        let regions = 0..slice.regions.len();
        let possible: Vec<_> = regions.filter(|&it| slice.may_write(&slice.regions[it])).collect();
        let mut sure = possible.clone();
        sure.retain(|&it| slice.surely_writes(&slice.regions[it]));
        let mut outcome = self.try_poison(first, &possible)?;
        // The others may be inputs, such as indices, that the kernel cannot do without.
        if outcome.is_none() && sure != possible {
            outcome = self.try_poison(first, &sure)?;
        }
        if is_idle && outcome != Some(true) {
            self.report.not_judged.push(script::CHANGES_NOTHING.into());
        } else if outcome.is_none() {
            let caveat = "whether it writes the numbers that the captured launch left unchanged was not examined";
            self.report.examination.caveats.push(caveat.into());
        }
        Ok(())
    }

    /// Why a difference or a crash would not be the kernel's fault.
    fn excuse(&self) -> Option<String> {
        let circumstances = &self.original.circumstances;
        let variables = (self.has_variables && !circumstances.is_first_of_program).then(|| {
            "its program has variables, and what earlier launches left in them is not captured"
                .into()
        });
        circumstances.may_reach.first().map(|what| format!("it may use {what}")).or(variables)
    }

    fn judge_outputs(&mut self, first: &FirstRun) -> Result<()> {
        let excuse = self.excuse();
        for (region, after) in self.after.iter().enumerate() {
            let mut output = self.compare(first, region, [after, &first.outputs[region]]);
            output.was_written = self.before[region] != *after;
            self.report.not_judged.extend(output.is_in_doubt.then(|| {
                format!(
                    "how far {} differs cannot be told, since its type is unknown; give --type",
                    output.memory
                )
            }));
            output.is_in_doubt |= output.differing > 0 && excuse.is_some();
            self.report.outputs.push(output);
        }
        let is_first_of_program = self.original.circumstances.is_first_of_program;
        if self.report.outputs.iter().any(|it| it.differing > 0) {
            self.report.not_judged.extend(excuse.map(|why| format!("it differs, but {why}")));
            // A variant that has a race is wrong, and variables cannot be restored for another run.
            if !self.is_edited() && !self.has_variables {
                self.look_for_variation(first)?;
            }
        } else if self.has_variables && (self.is_edited() || !is_first_of_program) {
            let why = "its program has variables, which are neither captured nor compared";
            self.report.not_judged.push(why.into());
        } else if self.report.overruns.is_empty() {
            self.look_for_unwritten(first)?;
        }
        Ok(())
    }

    fn reachable_host_memory(&self) -> Option<String> {
        let Slice { launch, regions, circumstances, .. } = self.original;
        circumstances.host_addresses.reached_by(launch, |index, _| {
            let region = regions.iter().position(|it| it.arguments.iter().any(|it| it.0 == index));
            Some(&self.before[region?])
        })
    }

    fn judge_failure(&mut self, stopped: &Stopped) -> Result<()> {
        let (slice, error) = (self.variant, stopped.explain(self.variant));
        if !stopped.has_launched(slice) {
            bail!("on {}, {error}{}", stopped.device, unresolved(slice)?);
        }
        let pointer = || Some(format!("it may use {}", self.reachable_host_memory()?));
        let excuse = self.excuse().or_else(pointer);
        // A kernel that did not end in the recording either has no excuse.
        match excuse.filter(|_| slice.lack(Side::After).is_none()) {
            Some(why) => self.report.not_judged.push(format!("{error}, but {why}")),
            None => self.report.crash = Some(error),
        }
        Ok(())
    }

    fn run(mut self) -> Result<Report> {
        let began = Instant::now();
        let first = self.run_first();
        self.time_for_poison += began.elapsed() * 3;
        match (first, self.original.lack(Side::After)) {
            (Err(error), _) => self.judge_failure(&error.downcast()?)?,
            (_, Some(lack)) => {
                self.report.not_judged.push(format!("there are no outputs to compare with: {lack}"))
            }
            (Ok(first), None) => {
                self.judge_outputs(&first)?;
                self.report.replayed = first.outputs;
            }
        }
        Ok(self.report)
    }
}

impl LaunchReplay<'_> {
    fn start(&self, slice: &Slice, printed: Stdio) -> Result<Runner> {
        Runner::start(self.device, &slice.script.device, printed, Zones::Around)
    }

    pub fn run(&self, slice: &Slice, store: &mut Store) -> Result<Report> {
        slice.check()?;
        let runner = self.start(slice, (self.printed)())?;
        let before = slice.contents(Side::Before, store)?;
        let original = match runner.has_svm() {
            true => slice.clone(),
            false => {
                (slice.without_svm(&before)).map_err(|it| anyhow!("on {}, {it}", runner.device))?
            }
        };
        let variant = original.edited(self.edits)?;
        let judge = Judge {
            request: self,
            original: &original,
            variant: &variant,
            before: &before,
            after: &slice.contents(Side::After, store)?,
            report: Report { device: Some(runner.device.clone()), ..Report::new(&variant) },
            runner,
            loaded: Some(&variant),
            has_variables: false,
            time_for_poison: TIME_FOR_POISON,
        };
        judge.run()
    }
}

/// Lines for the includes that led to no file when the launch was captured.
fn unresolved(slice: &Slice) -> Result<String> {
    let parts = recipe::parts(slice.program()?, Some(&slice.launch.name));
    let operands = parts.iter().flat_map(|part| &part.headers).flat_map(|it| &it.unresolved);
    let operands = operands.map(|operand| String::from_utf8_lossy(operand));
    Ok(operands.map(|it| format!("\nnot captured: no file was found for #include {it}")).collect())
}
