//! Runs a script on a device, and holds each step's outputs against a reference: the recording, or
//! another device.
//!
//! A difference within the tolerance is left in the device's memory, to see whether it grows. Once it
//! has, each further launch gets the reference's inputs, to find one that is wrong by itself.

use super::Runner;
use super::verdict::{Difference, Findings, Nondeterministic};
use crate::model::{Object, ProgressSink};
use crate::replay::compare::{Output, Tolerance};
use crate::replay::host_copy::HostCopy;
use crate::replay::script::{Checked, Data, Script};
use anyhow::{Result, ensure};
use std::time::{Duration, Instant};

/// A launch that differs is run again at least so often, and then up to so often for so long.
const REPEATS: (u32, u32, Duration) = (3, 200, Duration::from_secs(2));

/// How a step's outputs differ: the first number that is not the same, and the first that is too far.
struct Mismatch {
    inexact: Difference,
    beyond: Option<Difference>,
}

pub struct Search<'a, 'b> {
    pub script: &'a Script,
    /// The device under test, and the reference unless that is the recording.
    pub runners: &'b mut [Runner<'a>],
    /// What the reference holds.
    pub copy: HostCopy<'a>,
    pub tolerance: Tolerance,
    pub findings: &'b mut Findings,
    /// The device holds numbers that are not exactly the reference's.
    pub is_drifting: bool,
}

impl Search<'_, '_> {
    fn run_on(&mut self, runner: usize, position: usize, step: &Checked) -> Result<Vec<Data>> {
        let runner = &mut self.runners[runner];
        runner.begin(position, &mut self.copy.store)?;
        runner.ask_for_outputs(step)?;
        runner.outputs(step)
    }

    /// Gives a device what the reference holds.
    fn restore(&mut self, runner: usize, roots: &[Object]) -> Result<()> {
        for &root in roots {
            let data = self.copy.read(root)?;
            self.runners[runner].write(root, &data, &mut self.copy.store)?;
        }
        Ok(())
    }

    fn compare(
        &mut self,
        position: usize,
        step: &Checked,
        [expected, got]: [&[Data]; 2],
    ) -> Result<Option<Mismatch>> {
        let mut found: Option<Mismatch> = None;
        let pairs = step
            .outputs
            .iter()
            .zip(expected.iter().zip(got))
            .filter(|(_, (one, other))| one != other);
        for (output, (expected, got)) in pairs {
            let difference = |it: Option<(&Output, bool)>| {
                Difference::new(&self.script.steps[position], output, it)
            };
            let (inexact, beyond) = if expected.is_stored() {
                let bytes = [self.copy.store.bytes(expected)?, self.copy.store.bytes(got)?];
                let compared = Output::of(
                    String::new(),
                    output.element,
                    [&bytes[0], &bytes[1]],
                    self.tolerance,
                );
                if compared.first_inexact.is_none() {
                    continue;
                }
                (
                    difference(Some((&compared, false))),
                    compared.first.is_some().then(|| difference(Some((&compared, true)))),
                )
            } else {
                (difference(None), Some(difference(None)))
            };
            let known = found.get_or_insert(Mismatch { inexact, beyond: None });
            known.beyond = known.beyond.take().or(beyond);
        }
        Ok(found)
    }

    /// Whether a step differs from itself on one of the devices. `firsts` are what each gave first.
    fn is_nondeterministic(
        &mut self,
        position: usize,
        step: &Checked,
        firsts: [&[Data]; 2],
        written: &[Object],
    ) -> Result<bool> {
        let name = step.launch.as_ref().map(|launch| launch.name.clone());
        if let Some(known) =
            self.findings.nondeterministic.iter_mut().find(|it| name.is_some() && it.kernel == name)
        {
            known.launches += 1;
            return Ok(true);
        }
        let began = Instant::now();
        for _ in (0..REPEATS.1).take_while(|&done| done < REPEATS.0 || began.elapsed() < REPEATS.2)
        {
            for (runner, first) in firsts.into_iter().enumerate().take(self.runners.len()) {
                self.restore(runner, written)?;
                let again = self.run_on(runner, position, step)?;
                if self.compare(position, step, [first, &again])?.is_some() {
                    let found = Nondeterministic::new(
                        &self.script.steps[position],
                        &self.runners[runner].device,
                    );
                    self.findings.nondeterministic.push(found);
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Later calls of the host's were answers to the recorded outputs, so all devices go on from those.
    fn go_on_from_the_recording(&mut self, step: &Checked, written: &[Object]) -> Result<()> {
        ensure!(
            step.outputs.iter().all(|output| output.data.is_stored()),
            "a launch is nondeterministic, and the trace has only hashes of its outputs; record again with a higher --capture-limit"
        );
        self.copy.adopt(step, step.outputs.iter().map(|output| output.data.clone()))?;
        (0..self.runners.len()).try_for_each(|runner| self.restore(runner, written))
    }

    /// False once there is no more to find.
    fn check(&mut self, position: usize, step: &Checked) -> Result<bool> {
        for runner in self.runners.iter_mut() {
            runner.begin(position, &mut self.copy.store)?;
            runner.ask_for_outputs(step)?;
        }
        let mut got = self.runners[0].outputs(step)?;
        let recorded = step.outputs.iter().zip(&got).map(|(output, got)| match got {
            Data::Own(bytes) if !output.data.is_stored() && output.data.matches(bytes) => {
                got.clone()
            }
            _ => output.data.clone(),
        });
        let expected = self
            .runners
            .get_mut(1)
            .map_or_else(|| Ok(recorded.collect()), |it| it.outputs(step))?;
        let changed = step.outputs.iter().filter(|output| !output.is_received);
        let mut written: Vec<_> = changed.map(|output| self.script.root(output.memory).0).collect();
        written.sort_unstable();
        written.dedup();

        let (mut mismatch, mut grown) = (self.compare(position, step, [&expected, &got])?, None);
        if self.is_drifting
            && let Some(beyond) = mismatch.as_mut().and_then(|it| it.beyond.take())
        {
            self.restore(0, &self.copy.roots())?;
            got = self.run_on(0, position, step)?;
            mismatch = self.compare(position, step, [&expected, &got])?;
            (self.is_drifting, grown) =
                (false, Some(Difference { from_equal_inputs: false, ..beyond }));
        }
        let is_news = mismatch
            .as_ref()
            .is_some_and(|it| it.beyond.is_some() || self.findings.first_difference.is_none());
        if (is_news || grown.is_some())
            && self.is_nondeterministic(position, step, [&got, &expected], &written)?
        {
            return self.go_on_from_the_recording(step, &written).map(|()| true);
        }
        self.copy.adopt(step, expected)?;
        let findings = &mut *self.findings;
        let Some(Mismatch { inexact, beyond }) = mismatch else {
            findings.first_beyond_tolerance = findings.first_beyond_tolerance.take().or(grown);
            return Ok(true);
        };
        findings.inexact_launches += u64::from(step.launch.is_some());
        findings.first_difference.get_or_insert(inexact);
        findings.first_beyond_tolerance =
            findings.first_beyond_tolerance.take().or(beyond.clone()).or(grown);
        findings.first_beyond_tolerance_by_itself = beyond;
        self.is_drifting = findings.first_beyond_tolerance.is_none();
        if !self.is_drifting && findings.first_beyond_tolerance_by_itself.is_none() {
            self.restore(0, &written)?;
        }
        Ok(self.findings.first_beyond_tolerance_by_itself.is_none())
    }

    /// Without `compares` the steps are only run. False if it has ended before the script did.
    pub fn run(&mut self, compares: bool, progress: &dyn ProgressSink) -> Result<bool> {
        for (position, step) in self.script.steps.iter().enumerate() {
            progress.progress("replaying", position as u64, self.script.steps.len() as u64);
            let goes_on = match step.checked().filter(|_| compares) {
                Some(checked) => self.check(position, checked)?,
                None => {
                    self.runners
                        .iter_mut()
                        .try_for_each(|it| it.begin(position, &mut self.copy.store))?;
                    compares.then(|| self.copy.apply(&step.op)).transpose()?;
                    true
                }
            };
            self.findings.launches += u64::from(step.launch().is_some());
            if !goes_on {
                return Ok(false);
            }
        }
        self.runners.iter_mut().try_for_each(Runner::finish).map(|()| true)
    }
}
