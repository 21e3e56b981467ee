//! What is wrong, and what is slow: plays each process's calls past the [`rules`].
//!
//! The rules share what several need: who holds which object, the [`order`] among commands, the
//! memory that each touches, and the [`pace`] of each device.

mod choice;
mod clock;
mod extent;
pub mod finding;
mod footprint;
mod in_flight;
mod mappings;
mod order;
mod pace;
mod process;
pub mod rules;
mod stalls;
mod swept;

use crate::model::{Event, Loss, Trace, Watcher};
use anyhow::Result;
use finding::{Findings, Report};
use process::Examiner;

pub use choice::{Choice, GROUPS};

/// Takes a trace's events one at a time.
pub struct Checker<'a> {
    trace: &'a Trace,
    choice: Choice,
    /// By process, from its first event on.
    examiners: Vec<Option<Box<Examiner>>>,
    findings: Findings,
}

impl<'a> Checker<'a> {
    pub fn new(trace: &'a Trace, choice: Choice) -> Self {
        let examiners = trace.processes.iter().map(|_| None).collect();
        Self { trace, choice, examiners, findings: Findings::default() }
    }

    #[inline]
    pub fn add(&mut self, event: Event) {
        let process = match event {
            Event::Call(call, _) => call.process,
            Event::Command(command) => &command.process,
            Event::Program(process, _) => process,
            Event::Allocation(_) | Event::Range(..) | Event::Capture(_) | Event::Device(_) => {
                return;
            }
        };
        self.examiners[process.index]
            .get_or_insert_with(|| Box::new(Examiner::new(process, &self.choice.enabled)))
            .add(event, &mut self.findings);
    }

    pub fn finish(mut self, losses: Vec<Loss>) -> Report {
        for (process, examiner) in self.trace.processes.iter().zip(self.examiners) {
            if let Some(examiner) = examiner {
                examiner.finish(self.trace, process, &mut self.findings);
            }
        }
        self.findings.finish(&self.choice, losses)
    }
}

impl Report {
    pub fn of(trace: &Trace, choice: Choice, watcher: &dyn Watcher) -> Result<Self> {
        let mut checker = Checker::new(trace, choice);
        let losses = trace.replay(watcher, |event| {
            checker.add(event);
            Ok(())
        })?;
        Ok(checker.finish(losses))
    }
}
