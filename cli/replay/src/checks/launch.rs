//! Checks one captured launch.

use super::Checker;
use crate::engine::{Runner, Stopped};
use crate::launch::report::Report;
use crate::script::{Slice, Store};
use anyhow::{Result, anyhow, bail};
use collector::format::capture::Side;
use collector::sanitizer::Check;
use machine::choice::Device;

/// Memory that no command had touched stays unwritten.
fn run(runner: &mut Runner, slice: &Slice, inputs: Vec<Vec<u8>>, keeps_fresh: bool) -> Result<()> {
    runner.create_memory(slice)?;
    for (region, bytes) in
        slice.regions.iter().zip(inputs).filter(|it| !(keeps_fresh && it.0.is_fresh))
    {
        runner.write(&slice.script, region.name, bytes)?;
    }
    runner.load_kernel(slice, None)?;
    runner.begin_launch(slice)?;
    runner.finish().map(drop)
}

impl Checker {
    pub fn check_launch(
        &self,
        slice: &Slice,
        store: &mut Store,
        device: &Device,
    ) -> Result<Report> {
        slice.check()?;
        let inputs = slice.contents(Side::Before, store)?;
        let mut runner = self.runner(device, &slice.script.device)?;
        let slice = match runner.has_svm() {
            true => slice.clone(),
            false => {
                slice.without_svm(&inputs).map_err(|it| anyhow!("on {}, {it}", runner.device))?
            }
        };
        let mut report = Report {
            device: Some(runner.device.clone()),
            was_sanitized: true,
            ..Report::new(&slice)
        };
        match run(&mut runner, &slice, inputs, self.checks.has(Check::Uninitialised))
            .map_err(|it| it.downcast::<Stopped>())
        {
            Ok(()) => {}
            Err(Ok(stopped)) if stopped.has_crashed && stopped.has_launched(&slice) => {
                report.crash = Some(stopped.explain(&slice))
            }
            Err(Ok(stopped)) => bail!("{}", stopped.explain(&slice)),
            Err(Err(other)) => return Err(other),
        }
        let program = slice.launch.kernel.program.as_deref();
        match self.take_verdicts().pop() {
            Some(verdict) => report.add_verdict(&verdict, program),
            None if report.crash.is_some() => {}
            None => report.not_judged.push("the launch ran without checks".into()),
        }
        if let Some(what) = slice.circumstances.may_reach.first().filter(|_| report.has_fault()) {
            report.not_judged.push(format!("it may use {what}"));
        }
        Ok(report)
    }
}
