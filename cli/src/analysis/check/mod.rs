//! What is wrong, and what is slow: plays each process's calls past the [`rules`].
//!
//! The rules share what several need: who holds which object, the [`order`] among commands, the
//! memory that each touches, and the [`costs`] of each device.

mod choice;
mod clock;
mod device_costs;
mod extent;
pub mod finding;
mod footprint;
mod in_flight;
mod mappings;
mod order;
mod process;
mod pruned_map;
pub mod rules;
mod stalls;

use crate::model::{Loss, ProgressSink, Trace, TraceItem};
use anyhow::Result;
use finding::{Findings, Report};
use process::ProcessChecker;

pub use choice::{Choice, GROUPS};

/// Takes a trace's events one at a time.
pub struct Checker<'a> {
    trace: &'a Trace,
    choice: Choice,
    /// By process, from its first event on.
    checkers: Vec<Option<Box<ProcessChecker>>>,
    findings: Findings,
}

impl<'a> Checker<'a> {
    pub fn new(trace: &'a Trace, choice: Choice) -> Self {
        let checkers = trace.processes.iter().map(|_| None).collect();
        Self { trace, choice, checkers, findings: Findings::default() }
    }

    #[inline]
    pub fn add(&mut self, event: TraceItem) {
        let process = match event {
            TraceItem::Call(call, _) => call.process,
            TraceItem::Command(command) => &command.process,
            TraceItem::Program(process, _) => process,
            TraceItem::Allocation(_)
            | TraceItem::Range(..)
            | TraceItem::Capture(_)
            | TraceItem::Device(_) => {
                return;
            }
        };
        self.checkers[process.index]
            .get_or_insert_with(|| Box::new(ProcessChecker::new(process, &self.choice.enabled)))
            .add(event, &mut self.findings);
    }

    pub fn finish(mut self, losses: Vec<Loss>) -> Report {
        for (process, checker) in self.trace.processes.iter().zip(self.checkers) {
            if let Some(checker) = checker {
                checker.finish(self.trace, process, &mut self.findings);
            }
        }
        self.findings.finish(&self.choice, losses)
    }
}

impl Report {
    pub fn of(trace: &Trace, choice: Choice, progress: &dyn ProgressSink) -> Result<Self> {
        let mut checker = Checker::new(trace, choice);
        let losses = trace.walk(progress, |event| {
            checker.add(event);
            Ok(())
        })?;
        Ok(checker.finish(losses))
    }
}
