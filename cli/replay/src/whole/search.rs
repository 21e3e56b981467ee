//! Runs a script on a device, and compares each step's outputs with a reference: the recording, or
//! another device.
//!
//! A difference within the tolerance is left in the device's memory, to see whether it grows. Once it
//! has, each further launch gets the reference's inputs, to find one that is wrong by itself.

use super::verdict::{Difference, Findings, Numbers, Overrun, Place, RefusedBuild, Stop};
use crate::arrays::Layout;
use crate::arrays::difference::ArrayPair;
use crate::engine::{Runner, Zones};
use crate::numbers::compare::{self, Comparison, Tolerance};
use crate::script::{Binding, Checked, Data, HostCopy, Op, Script};
use anyhow::Result;
use machine::choice::Device;
use model::{Object, Program};
use std::process::Stdio;
use std::sync::Arc;
use terminal::Progress;

/// How often the run is repeated up to a launch that cannot be repeated by itself.
const RUNS_FROM_THE_START: usize = 3;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Degree {
    WithinTolerance,
    /// The trace has only a hash, or the type is unknown.
    Unmeasured,
    BeyondTolerance,
}

/// One output that is not the same.
struct Mismatch {
    /// Its position among the step's.
    output: usize,
    /// None against a hash.
    compared: Option<Comparison>,
    got: Data,
    degree: Degree,
    /// The inputs were not exactly the reference's.
    has_grown: bool,
}

impl Mismatch {
    fn is_far(&self) -> bool {
        self.degree > Degree::WithinTolerance
    }
}

pub struct Search<'a> {
    pub script: &'a Script,
    /// The device under test, and the reference unless that is the recording.
    pub devices: Vec<&'a Device>,
    pub runners: Vec<Runner>,
    /// What the reference holds.
    pub copy: HostCopy<'a>,
    pub tolerance: Tolerance,
    pub findings: &'a mut Findings,
    /// The device holds numbers that are not exactly the reference's.
    pub is_drifting: bool,
    /// Its pipes or its programs' variables may not hold what the reference's do.
    pub has_lost_hidden_state: bool,
}

/// The step at hand.
struct StepRun<'a> {
    position: usize,
    step: &'a Checked,
    /// The roots of the memory that it may write.
    written: Vec<Object>,
    expected: Vec<Data>,
    got: Vec<Data>,
}

impl StepRun<'_> {
    /// Takes the device's outputs. Those that fit a recorded hash are the recorded bytes too.
    fn take(&mut self, got: Vec<Data>) {
        for (expected, got) in self.expected.iter_mut().zip(&got) {
            if matches!(got, Data::Own(bytes) if !expected.is_stored() && expected.matches(bytes)) {
                *expected = got.clone();
            }
        }
        self.got = got;
    }
}

impl<'a> Search<'a> {
    fn place(&self, position: usize) -> Place {
        Place::of(self.script, &self.script.steps[position])
    }

    /// Gives a device what the reference holds.
    fn restore(&mut self, runner: usize, roots: &[Object]) -> Result<()> {
        for &root in roots {
            let data = self.copy.read(root)?;
            self.runners[runner].write(self.script, root, self.copy.store.bytes(&data)?)?;
        }
        Ok(())
    }

    fn compare(&mut self, step: &Checked, at: usize, sides: [&Data; 2]) -> Result<Comparison> {
        let [one, other] = sides.map(|data| self.copy.store.bytes(data));
        let element = step.outputs[at].element;
        Ok(Comparison::of(String::new(), element, [&one?, &other?], self.tolerance))
    }

    fn mismatches(
        &mut self,
        run: &StepRun,
        got: &[Data],
        has_grown: bool,
    ) -> Result<Vec<Mismatch>> {
        let mut all = Vec::new();
        let pairs = run.expected.iter().zip(got).enumerate();
        for (output, (expected, got)) in pairs.filter(|(_, (one, other))| one != other) {
            let compared =
                expected.is_stored().then(|| self.compare(run.step, output, [expected, got]));
            let (compared, element) = (compared.transpose()?, run.step.outputs[output].element);
            let degree = match &compared {
                Some(it) if it.first_inexact.is_none() => continue,
                Some(it) if it.first.is_none() => Degree::WithinTolerance,
                Some(it) if !it.is_in_doubt => Degree::BeyondTolerance,
                None if self.tolerance.demands_same_bytes(element, got.size() as usize) => {
                    Degree::BeyondTolerance
                }
                _ => Degree::Unmeasured,
            };
            all.push(Mismatch { output, compared, got: got.clone(), degree, has_grown });
        }
        Ok(all)
    }

    /// Whether the findings would have to tell of it.
    fn is_news(&self, mismatch: &Mismatch) -> bool {
        match mismatch.degree {
            _ if self.findings.first_difference.is_none() || mismatch.compared.is_none() => true,
            Degree::WithinTolerance => false,
            Degree::Unmeasured => self.findings.first_unmeasured.is_none(),
            Degree::BeyondTolerance => true,
        }
    }

    /// Runs a step in a new interpreter, after all earlier steps.
    fn run_from_the_start(&mut self, device: usize, position: usize) -> Result<Vec<Data>> {
        let (script, store) = (self.script, &mut self.copy.store);
        let mut runner =
            Runner::start(self.devices[device], &script.device, Stdio::null(), Zones::After)?;
        (0..position).try_for_each(|earlier| runner.begin(script, earlier, store))?;
        runner.run(script, position, store)
    }

    /// Runs the step again from the same inputs, and takes out the `suspects` that this explains.
    fn pass_over_variation(
        &mut self,
        run: &StepRun,
        suspects: &mut Vec<Mismatch>,
        has_hidden_state: bool,
    ) -> Result<bool> {
        let mut has_varied = false;
        let turns = if has_hidden_state { RUNS_FROM_THE_START } else { usize::MAX };
        let runners = self.runners.len();
        for runner in compare::repeats().take(turns).flat_map(|_| 0..runners) {
            if suspects.is_empty() {
                break;
            }
            let again = if has_hidden_state {
                self.run_from_the_start(runner, run.position)?
            } else {
                self.restore(runner, &run.written)?;
                self.runners[runner].run(self.script, run.position, &mut self.copy.store)?
            };
            for suspect in std::mem::take(suspects) {
                let sides =
                    [[&run.got, &run.expected][runner], &again].map(|it| &it[suspect.output]);
                let is_explained = sides[0] != sides[1] && {
                    let variation = self.compare(run.step, suspect.output, sides)?;
                    suspect.compared.as_ref().is_none_or(|it| it.is_explained_by(&variation))
                };
                if is_explained {
                    let is_close = suspect.degree == Degree::WithinTolerance;
                    let device = &self.runners[runner].device;
                    self.findings.pass_over(self.place(run.position), device, is_close);
                    has_varied = true;
                } else {
                    suspects.push(suspect);
                }
            }
        }
        Ok(has_varied)
    }

    fn arrays(&mut self, run: &StepRun, mismatch: &Mismatch) -> Option<Arc<ArrayPair>> {
        let (output, launch) = (&run.step.outputs[mismatch.output], run.step.launch.as_ref());
        mismatch.compared.as_ref()?;
        let [expected, got] = [&run.expected[mismatch.output], &mismatch.got]
            .map(|it| self.copy.store.bytes(it).ok());
        let layout = Layout {
            element: self.tolerance.element.or(output.element),
            shape: None,
            image: self.script.memories[&output.memory].image.filter(|_| !output.is_received),
            global_size: launch.map_or(&[], |it| &it.sizes[1]),
        };
        ArrayPair::new(output.name(launch), [expected?, got?], layout).ok().map(Arc::new)
    }

    fn report(&mut self, run: &StepRun, mismatches: &[Mismatch]) {
        let place = self.place(run.position);
        let is_inexact = mismatches.iter().any(|it| !it.has_grown);
        self.findings.inexact_launches += u64::from(is_inexact && run.step.launch.is_some());
        for mismatch in mismatches {
            let (output, compared) =
                (&run.step.outputs[mismatch.output], mismatch.compared.as_ref());
            let is_kept = mismatch.is_far() || self.findings.first_difference.is_none();
            let arrays = is_kept.then(|| self.arrays(run, mismatch)).flatten();
            let arguments = run
                .step
                .launch
                .iter()
                .flat_map(|it| it.arguments.iter())
                .filter_map(Binding::object);
            let memory = arguments.filter(|it| is_kept && self.script.memories.contains_key(it));
            let inputs: Vec<_> =
                memory.filter_map(|it| Some((it, self.copy.read(it).ok()?))).collect();
            let found = &mut *self.findings;
            let difference = |is_beyond| Difference {
                place: place.clone(),
                memory: output.name(run.step.launch.as_ref()),
                argument: output.argument,
                numbers: compared.and_then(|it| Numbers::of(it, is_beyond)).unwrap_or_default(),
                from_equal_inputs: !mismatch.has_grown,
                arrays: arrays.clone(),
                object: output.memory,
                inputs: inputs.clone(),
                line: None,
                why_no_line: None,
            };
            found.first_difference.get_or_insert_with(|| difference(false));
            let is_beyond = mismatch.degree == Degree::BeyondTolerance;
            for (is_one, first) in [
                (mismatch.degree == Degree::Unmeasured, &mut found.first_unmeasured),
                (is_beyond, &mut found.first_beyond_tolerance),
                (is_beyond && !mismatch.has_grown, &mut found.first_beyond_tolerance_by_itself),
            ] {
                is_one.then(|| first.get_or_insert_with(|| difference(true)));
            }
        }
    }

    /// Ends the search at a step from which on nothing can be judged.
    fn give_up(&mut self, position: usize, cause: String) -> Result<bool> {
        let place = self.place(position);
        self.findings.not_captured.get_or_insert(Stop { place, device: None, cause });
        Ok(false)
    }

    fn first_run(&mut self, position: usize, step: &'a Checked) -> Result<StepRun<'a>> {
        for runner in self.runners.iter_mut() {
            runner.begin(self.script, position, &mut self.copy.store)?;
            runner.ask_for_outputs(self.script, step)?;
        }
        let mut results = Vec::new();
        for runner in self.runners.iter_mut() {
            let (outputs, overruns) = runner.outputs(self.script, step)?;
            for overrun in overruns {
                let place = Place::of(self.script, &self.script.steps[position]);
                let known = &mut self.findings.overruns;
                if !known.iter().any(|it| it.place.kernel == place.kernel) {
                    known.push(Overrun { place, device: runner.device.clone(), overrun });
                }
            }
            results.push(outputs);
        }
        self.findings.compared_outputs += step.outputs.len() as u64;
        let (got, written) = (results.remove(0), self.script.written_by(step));
        let recorded = || step.outputs.iter().map(|output| output.data.clone()).collect();
        let expected = results.pop().unwrap_or_else(recorded);
        let mut run = StepRun { position, step, written, expected, got: Vec::new() };
        run.take(got);
        Ok(run)
    }

    /// For a step that is far off while the device is drifting: what differs from the reference's
    /// inputs too, and what has only grown from the earlier differences.
    fn tell_growth_apart(
        &mut self,
        run: &mut StepRun,
        has_hidden_state: bool,
    ) -> Result<Vec<Mismatch>> {
        let (drifted, mut found) = (run.got.clone(), Vec::new());
        if has_hidden_state {
            self.has_lost_hidden_state = true;
        } else {
            self.restore(0, &self.copy.roots())?;
            run.take(self.runners[0].run(self.script, run.position, &mut self.copy.store)?);
            found = self.mismatches(run, &run.got, false)?;
            self.is_drifting = false;
        }
        let mut grown = self.mismatches(run, &drifted, true)?;
        grown.retain(|it| {
            it.is_far()
                && !found.iter().any(|own| own.output == it.output && own.degree >= it.degree)
        });
        found.extend(grown);
        Ok(found)
    }

    /// False once there is no more to find.
    fn check(&mut self, position: usize, step: &'a Checked) -> Result<bool> {
        let mut run = self.first_run(position, step)?;
        let mut found = self.mismatches(&run, &run.got, false)?;
        let mut has_hidden_state = false;
        for runner in self.runners.iter_mut().filter(|_| !found.is_empty()) {
            has_hidden_state |= runner.has_hidden_state(self.script, step)?;
        }
        let was_lost = has_hidden_state && self.has_lost_hidden_state;
        if self.is_drifting && found.iter().any(Mismatch::is_far) {
            found = self.tell_growth_apart(&mut run, has_hidden_state)?;
        }
        if let Some(what) = step.may_reach.as_ref().filter(|_| found.iter().any(Mismatch::is_far)) {
            return self.give_up(position, format!("it differs, but may use {what}"));
        }

        let (mut suspects, known): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|it| self.is_news(it));
        let was_repeated = !suspects.is_empty();
        if was_lost && was_repeated {
            let why = "it differs, but an earlier launch may have left other values in a pipe or in its program's variables";
            return self.give_up(position, why.into());
        }
        let has_varied = self.pass_over_variation(&run, &mut suspects, has_hidden_state)?;
        suspects.extend(known);
        if !suspects.is_empty() {
            self.report(&run, &suspects);
        }
        if self.findings.first_beyond_tolerance_by_itself.is_some() {
            return Ok(false);
        }

        // Later calls of the host's were answers to the recorded outputs, so all go on from those.
        if has_varied && self.runners.len() > 1 {
            run.expected = step.outputs.iter().map(|output| output.data.clone()).collect();
        }
        if !run.expected.iter().all(Data::is_stored) {
            let why = "the trace has only hashes of its outputs; record again with a higher --capture-limit, or give bisect two devices";
            return self.give_up(position, why.into());
        }
        let is_same = run.got == run.expected;
        self.has_lost_hidden_state |= has_varied && has_hidden_state;
        self.copy.adopt(step, run.expected)?;
        if was_repeated && self.runners.len() > 1 {
            self.restore(1, &run.written)?;
        }
        let may_drift = self.findings.first_beyond_tolerance.is_none();
        if self.is_drifting && !may_drift {
            self.restore(0, &self.copy.roots())?;
        }
        let is_close = !has_varied && !suspects.iter().any(|it| it.is_far() && !it.has_grown);
        self.is_drifting = may_drift && (self.is_drifting || (is_close && !suspects.is_empty()));
        if (was_repeated || !is_same) && !(self.is_drifting && is_close) {
            self.restore(0, &run.written)?;
        }
        Ok(true)
    }

    /// Tries a build that the recording's driver refused.
    fn try_build(&mut self, position: usize, program: &Program) -> Result<()> {
        let (place, runner) = (self.place(position), &mut self.runners[0]);
        self.findings.refused_builds.push(RefusedBuild {
            place,
            program: program.object,
            cause: runner.try_build(self.script, position, program)?,
            device: runner.device.clone(),
            is_last: self.script.is_after_last_launch(position),
        });
        Ok(())
    }

    /// Without `compares` the steps are only run. False if it has ended before the script did.
    pub fn run(&mut self, compares: bool, progress: &Progress) -> Result<bool> {
        for (position, step) in self.script.steps.iter().enumerate() {
            progress.progress("replaying", position as u64, self.script.steps.len() as u64);
            let mut goes_on = true;
            match &step.op {
                Op::Checked(checked) if compares => goes_on = self.check(position, checked)?,
                Op::RefusedBuild(program) => self.try_build(position, program)?,
                op => {
                    for runner in &mut self.runners {
                        runner.begin(self.script, position, &mut self.copy.store)?;
                    }
                    compares.then(|| self.copy.apply(op)).transpose()?;
                }
            }
            self.findings.launches += u64::from(step.launch().is_some());
            if !goes_on {
                return Ok(false);
            }
        }
        self.runners.iter_mut().try_for_each(|it| it.close().and_then(|()| it.wait_for_end()))?;
        Ok(true)
    }
}
