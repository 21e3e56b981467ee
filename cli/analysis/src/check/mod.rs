//! Finds errors and performance problems, by showing each process's calls to the [`rules`].

mod choice;
mod device_costs;
pub mod finding;
mod host_commands;
mod in_flight;
mod ordering_watch;
mod process;
pub mod rule;
pub mod rules;
pub mod sanitized;
pub mod savings;
mod stalls;
mod suppression;
pub mod unexamined;
mod uses;

use crate::schedule::{Schedule, ScheduleRecorder};
use crate::window::Window;
use anyhow::Result;
use finding::{CheckReport, Findings};
use model::{Detail, Loss, Shard, Trace, TraceItem, Visitor};
use process::ProcessChecker;
use savings::SavingEstimator;
use terminal::Progress;

pub use choice::{GROUPS, RuleSelection};
pub use suppression::Suppression;

/// Runs the rules over a trace, one item at a time.
pub struct Checker<'a> {
    trace: &'a Trace,
    choice: RuleSelection,
    window: Window,
    /// By process index. Each is created at its process's first item.
    checkers: Vec<Option<Box<ProcessChecker>>>,
    findings: Findings,
}

impl<'a> Checker<'a> {
    pub fn new(trace: &'a Trace, choice: RuleSelection, window: &Window) -> Self {
        let checkers = trace.processes.iter().map(|_| None).collect();
        Self { trace, choice, window: window.clone(), checkers, findings: Findings::default() }
    }

    /// Makes leak findings count their objects without listing them, since there may be millions.
    pub fn without_items(mut self) -> Self {
        self.findings.omits_items = true;
        self
    }

    #[inline]
    pub fn add(&mut self, event: TraceItem) {
        let process = match event {
            TraceItem::Call(call, _) => call.process,
            TraceItem::Command(command) => &command.process,
            TraceItem::Program(process, _) | TraceItem::Verdict(process, _) => process,
            TraceItem::ProcessEnd(state) => {
                let checker = self.checkers[state.process.index].take();
                return checker.map_or((), |it| it.finish(self.trace, state, &mut self.findings));
            }
            TraceItem::Allocation(_) | TraceItem::Range(..) | TraceItem::Capture(_) => return,
        };
        let checker = self.checkers[process.index]
            .get_or_insert_with(|| Box::new(ProcessChecker::new(process, &self.choice.enabled)));
        let is_inside = self.window.answers_for(event);
        self.findings.has_seen_anything |=
            is_inside && !matches!(event, TraceItem::Program(..) | TraceItem::Verdict(..));
        match event {
            TraceItem::Call(call, state) => {
                (!self.window.is_whole())
                    .then(|| self.findings.pass(process.pid, call.id, is_inside));
                checker.add_call(call, state, is_inside, &mut self.findings)
            }
            TraceItem::Command(command) => {
                checker.add_command(command, is_inside, &mut self.findings)
            }
            TraceItem::Program(_, program) => checker.add_program(program, &mut self.findings),
            TraceItem::Verdict(_, verdict) => checker.add_verdict(verdict, &mut self.findings),
            _ => {}
        }
    }

    #[inline]
    pub fn findings_so_far(&self) -> usize {
        self.findings.count()
    }

    pub fn finish(self, losses: Vec<Loss>) -> CheckReport {
        let choice = &self.choice;
        let strict = choice.enabled.iter().filter(|rule| rule.info.needs_every_call);
        let skipped: Vec<_> = strict.map(|rule| rule.info.id).collect();
        let of_trace = unexamined::of_trace(self.trace, &skipped, &losses);
        let mut report = self.findings.finish(
            |rule, it| choice.keeps(rule, it),
            |rule, it| choice.is_fatal(rule, it),
            losses,
        );
        report.unexamined.splice(..0, of_trace);
        report
    }
}

impl Visitor for Checker<'_> {
    #[inline]
    fn item(&mut self, item: TraceItem) -> Result<()> {
        self.add(item);
        Ok(())
    }
}

impl Shard for Checker<'_> {
    fn absorb(&mut self, other: Self) {
        for (own, other) in self.checkers.iter_mut().zip(other.checkers) {
            *own = own.take().or(other);
        }
        self.findings.absorb(other.findings);
    }
}

impl CheckReport {
    /// Checks a trace. With several processes, estimating the savings takes a second pass.
    pub fn of(
        trace: &Trace,
        choice: RuleSelection,
        window: &Window,
        progress: &Progress,
    ) -> Result<Self> {
        let new = || Checker::new(trace, choice.clone(), window);
        let shares_the_pass = trace.processes.len() == 1 && choice.may_advise();
        let mut recorder = shares_the_pass.then(|| ScheduleRecorder::new(trace, window));
        let (checker, losses) = if let Some(recorder) = &mut recorder {
            let mut checker = new();
            let losses = trace.walk(progress, |item| {
                checker.add(item);
                recorder.add(item);
                Ok(())
            })?;
            (checker, losses)
        } else {
            trace.fold(Detail::All, progress, new)?
        };
        let mut report = checker.finish(losses);
        if report.findings.iter().any(|finding| finding.saving.is_some()) {
            let schedule = match recorder {
                Some(recorder) => recorder.finish()?,
                None => Schedule::of(trace, window, progress)?,
            };
            SavingEstimator::new(&schedule).price(&mut report, window, Vec::new())?;
        }
        Ok(report)
    }
}
