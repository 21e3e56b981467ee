//! Checks one process, by passing each call to the rules that want it.

use super::device_costs::DeviceCosts;
use super::finding::{Findings, RuleInfo, Sink};
use super::host_commands::HostCommands;
use super::in_flight::InFlight;
use super::rule::{FinalState, Rule, Step};
use super::rules::{self, RuleEntry};
use super::sanitized::VerdictReader;
use collector::api::Action;
use collector::format::verdict::Verdict;
use model::memory::MemoryUse;
use model::{Call, Command, Outcome, Process, ProcessState, Program, Trace};
use std::sync::Arc;

/// The value in `wanted` for a function that has not been called yet.
const UNASKED: u64 = u64::MAX;
const _: () = assert!(rules::ALL.len() < u64::BITS as usize);

pub struct ProcessChecker {
    pid: u32,
    rules: Vec<(&'static RuleInfo, Box<dyn Rule>)>,
    /// By function: a bit for each rule that wants its calls. It is filled in at the function's first call.
    wanted: Vec<u64>,
    in_flight: InFlight,
    host_commands: HostCommands,
    costs: DeviceCosts,
    uses: Vec<MemoryUse>,
    /// None unless the process ran under `sanitize`.
    verdicts: Option<VerdictReader>,
}

impl ProcessChecker {
    pub fn new(process: &Process, enabled: &[&'static RuleEntry]) -> Self {
        let applies = |rule: &&&RuleEntry| !(rule.info.needs_every_call && process.is_partial());
        Self {
            pid: process.pid,
            rules: enabled.iter().filter(applies).map(|&rule| (&rule.info, (rule.new)())).collect(),
            wanted: vec![UNASKED; process.recording.table.len()],
            in_flight: InFlight::default(),
            host_commands: HostCommands::default(),
            costs: DeviceCosts::default(),
            uses: Vec::new(),
            verdicts: process.recording.sanitized.map(VerdictReader::new),
        }
    }

    #[inline]
    pub fn add_call(
        &mut self,
        call: &Call,
        state: &ProcessState,
        is_inside: bool,
        findings: &mut Findings,
    ) {
        let (rules, wanted) = (&mut self.rules, &mut self.wanted[call.function_index()]);
        let those = |wants: &dyn Fn(&dyn Rule) -> bool| {
            rules.iter().rev().fold(0, |bits, (_, rule)| bits << 1 | u64::from(wants(&**rule)))
        };
        if *wanted == UNASKED {
            *wanted = those(&|rule| rule.wants(call.signature));
        }
        let (enqueued, awaited) = (state.enqueued.as_ref(), state.awaited.as_ref());
        self.uses.clear();
        let is_known = enqueued.is_some() && state.memory_uses(call, &mut self.uses);
        let uses = is_known.then_some(&self.uses[..]);
        let host_commands = &self.host_commands;
        let step = Step { call, state, enqueued, uses, awaited, host_commands, is_inside };
        let is_usual = !call.failed() && matches!(call.outcome, Outcome::Returned(_));
        let mut left = *wanted | if is_usual { 0 } else { those(&|rule| rule.wants_failures()) };
        while left != 0 {
            let (info, rule) = &mut rules[left.trailing_zeros() as usize];
            left &= left - 1;
            if is_inside || !rule.aggregates() {
                rule.call(&step, &mut Sink::new(findings, info, self.pid));
            }
        }
        if let Some(verdicts) = &mut self.verdicts {
            verdicts.add_call(call, state, is_inside);
        }
        if let Some(enqueued) = enqueued {
            if step.concerns_the_host(enqueued) {
                self.host_commands.add(enqueued, &state.graph);
            }
            self.in_flight.add(enqueued, &state.graph);
            self.costs.add_enqueue(call);
        }
        self.host_commands.has_indirect_access |= call.signature.action == Action::SetExecutionInfo;
        if awaited.is_some() {
            self.costs.add_wait(call);
        }
    }

    pub fn add_command(&mut self, command: &Command, is_inside: bool, findings: &mut Findings) {
        self.in_flight.settle(command);
        self.costs.add_command(command);
        for (info, rule) in
            self.rules.iter_mut().filter(|(_, rule)| is_inside || !rule.aggregates())
        {
            rule.command(command, &mut Sink::new(findings, info, self.pid).inside(Some(is_inside)));
        }
    }

    pub fn add_program(&mut self, program: &Program, findings: &mut Findings) {
        for (info, rule) in &mut self.rules {
            rule.program(program, &mut Sink::new(findings, info, self.pid));
        }
    }

    pub fn add_verdict(&mut self, verdict: &Verdict, findings: &mut Findings) {
        let Some(verdicts) = &mut self.verdicts else { return };
        verdicts.add_verdict(verdict, |check, report| {
            let rule = self.rules.iter().find(|(info, _)| info.id == check.name());
            rule.into_iter().for_each(|(info, _)| report(&mut Sink::new(findings, info, self.pid)));
        });
    }

    pub fn finish(self, trace: &Trace, state: &ProcessState, findings: &mut Findings) {
        let process = &*state.process;
        let is_same = |other: &Arc<Process>| {
            other.pid == process.pid
                && other.recording.process.boot == process.recording.process.boot
        };
        let called_exec = trace.processes[process.index + 1..].iter().any(is_same);
        let run = trace.runs.iter().find(|run| run.pid == process.pid && !called_exec);
        let ending = FinalState {
            process,
            run,
            called_exec,
            driver_failures: &trace.driver_failures,
            state,
            in_flight: &self.in_flight,
            costs: &self.costs,
        };
        findings.add_sanitized(self.verdicts.map(VerdictReader::finish));
        for (info, rule) in self.rules {
            let is_inside = rule.aggregates().then_some(true);
            rule.finish(&ending, &mut Sink::new(findings, info, self.pid).inside(is_inside));
        }
    }
}
