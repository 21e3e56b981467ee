//! Checks a whole run, from its start to the first launch that has an error.

use crate::checks::Checker;
use crate::engine::Stopped;
use crate::launch::report::Report;
use crate::script::{Op, Script, Step, Store};
use crate::whole::sanitize::Sanitized;
use anyhow::{Context, Result, bail};
use collector::api::{CommandKind, Role, Type};
use collector::format::verdict::{Coverage, Verdict};
use collector::sanitizer::Check;
use machine::choice::{Device, Devices};
use model::Trace;
use std::collections::HashSet;
use terminal::Progress;

fn launches(step: &Step) -> bool {
    step.calls().iter().any(|it| it.entry().command() == Some(CommandKind::Launch))
}

/// Whether a step only gives a new buffer the zeros that it had in the recording. An allocation keeps its
/// zeros, because the trace does not show where the host has written zeros over them.
fn clears_buffer(step: &Step) -> bool {
    let Op::Clear(call) = &step.op else { return false };
    call.operand(Role::Writes).and_then(|it| it.object()).is_some_and(|it| it.kind == Type::Buffer)
}

fn report(script: &Script, step: &Step, device: &Device) -> Report {
    let report =
        step.launch().map(|launch| Report::of_launch(script, launch, step.origin.site.as_ref()));
    Report {
        device: Some(device.name.device.clone()),
        captured_ns: step.checked().and_then(|it| it.recorded_ns),
        was_sanitized: true,
        ..report.unwrap_or_else(|| Report {
            kernel: "(command buffer)".into(),
            pid: script.pid,
            ..Report::default()
        })
    }
}

/// The search through one process.
struct Search<'a> {
    script: &'a Script,
    device: &'a Device,
    found: &'a mut Sanitized,
}

impl Search<'_> {
    /// Takes the report of a launch that has faulted or crashed. True if that ends the search.
    fn add_faulty(&mut self, step: &Step, report: Report) -> bool {
        match step.checked().and_then(|it| it.may_reach.as_ref()) {
            Some(what) => {
                _ = self.found.not_examined.insert(report.kernel, format!("it may use {what}"))
            }
            None => self.found.launches.push(report),
        }
        !self.found.launches.is_empty()
    }

    /// `is_news` says that the verdict has a fault which no earlier one had. True if it ends the search.
    fn add(&mut self, step: &Step, verdict: &Verdict, is_news: bool) -> bool {
        let mut report = report(self.script, step, self.device);
        report.add_verdict(verdict, step.launch().and_then(|it| it.kernel.program.as_deref()));
        if report.has_fault() {
            return self.add_faulty(step, report);
        }
        match (&verdict.coverage, report.not_judged.first()) {
            (Coverage::Checked(_), _) | (_, None) => self.found.clean_launches += 1,
            (_, Some(why)) => {
                _ = self.found.not_examined.insert(verdict.kernel.clone(), why.clone())
            }
        }
        if !verdict.gaps.is_empty() {
            self.found
                .gaps
                .entry(verdict.kernel.clone())
                .or_default()
                .extend(verdict.gaps.iter().cloned());
        }
        self.found.warnings.extend(is_news.then_some(report));
        false
    }

    /// Follows an interpreter that has stopped.
    fn stop(&mut self, stopped: Stopped) -> Result<()> {
        let step =
            self.script.steps.get(stopped.step).context("the replay's process is confused")?;
        let (place, cause) = (step.origin.describe(), &stopped.cause);
        if !(stopped.has_crashed && launches(step)) {
            bail!("on {}, the replay stops at {place}: {cause}", stopped.device);
        }
        let crash = Some(format!("{cause} while the kernel ran"));
        self.add_faulty(step, Report { crash, ..report(self.script, step, self.device) });
        Ok(())
    }
}

impl Checker {
    fn search(&self, search: &mut Search, store: &mut Store, progress: &dyn Fn(u64)) -> Result<()> {
        let (script, mut seen) = (search.script, HashSet::new());
        let mut runner = self.runner(search.device, &script.device)?;
        for (position, step) in script.steps.iter().enumerate() {
            if clears_buffer(step) && self.checks.has(Check::Uninitialised) {
                continue;
            }
            runner.begin(script, position, store)?;
            if !launches(step) {
                continue;
            }
            runner.finish()?;
            for verdict in self.take_verdicts() {
                let new =
                    verdict.faults.iter().filter(|it| seen.insert(it.key(&verdict.kernel))).count();
                if search.add(step, &verdict, new > 0) {
                    return Ok(());
                }
            }
            progress(search.found.clean_launches);
        }
        Ok(())
    }

    /// `device` is as `--device` names it.
    pub fn check_run(
        &self,
        trace: &Trace,
        scripts: &[Script],
        device: Option<&str>,
        progress: &Progress,
    ) -> Result<Sanitized> {
        let (devices, mut found) = (Devices::list()?, Sanitized::default());
        let total = scripts.iter().map(|script| script.launches().count() as u64).sum();
        for script in scripts {
            let mut search = Search {
                script,
                device: devices.choose(device, &script.device)?,
                found: &mut found,
            };
            let (mut store, show) = (Store::new(trace, script.process), |done| {
                progress.progress("checking", done, total)
            });
            if let Err(error) = self.search(&mut search, &mut store, &show) {
                search.stop(error.downcast()?)?;
            }
            if !found.launches.is_empty() {
                break;
            }
            found.not_captured = found.not_captured.or(crate::whole::gap(script));
        }
        Ok(found)
    }
}
