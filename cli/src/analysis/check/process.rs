//! Examines one process: keeps what its rules share, and shows each of them what it asked for.

use super::clock::Clock;
use super::device_costs::DeviceCosts;
use super::finding::{Findings, Sink};
use super::footprint::{self, Touch};
use super::in_flight::InFlight;
use super::mappings::Mappings;
use super::order::{Enqueued, Order};
use super::rules::{Entry, Rule};
use crate::analysis::ledger::Ledger;
use crate::model::{
    Call, Kind, Outcome, Platform, Process, ProcessState, Time, Trace, TraceItem, Work, enqueue,
};
use collector::format::metadata::{DriverFailure, Run};
use collector::format::signature::Signature;
use std::sync::Arc;

/// What is known of a process, apart from what any one rule keeps.
#[derive(Default)]
pub struct Shared {
    pub ledger: Ledger,
    pub order: Order,
    pub mappings: Mappings,
    pub in_flight: InFlight,
    pub costs: DeviceCosts,
}

/// A call, as a rule sees it. The state is as it was before the call.
pub struct Step<'a> {
    pub call: &'a Call<'a>,
    pub state: &'a ProcessState,
    pub shared: &'a Shared,
    /// The command that it enqueued.
    pub enqueued: Option<&'a Arc<Enqueued>>,
    /// The memory that the command touches. None if that is not known.
    pub touches: Option<&'a [Touch]>,
    /// What it blocks for.
    pub awaited: Option<&'a Clock>,
}

impl Step<'_> {
    /// The platform of the call's first object.
    pub fn platform(&self) -> Option<&Platform> {
        let hardware = &self.state.hardware;
        let mut params = self.call.signature.params.iter().enumerate();
        let (position, param) = params.find(|(_, param)| Kind::of(&param.ty).is_some())?;
        if matches!(&param.ty[..], "platform" | "device") {
            return hardware.platform(self.call.word(&param.name)?);
        }
        let (_, context) =
            self.shared.ledger.get(self.call.objects_at(position).next()??)?.context?;
        hardware.platform(*hardware.devices_of(context).first()?)
    }
}

/// The end of a process's recording.
pub struct Ending<'a> {
    pub process: &'a Process,
    /// How it ended, if `cltrace run` started it.
    pub run: Option<&'a Run>,
    /// It went on as another program.
    pub called_exec: bool,
    /// Those of all processes.
    pub driver_failures: &'a [DriverFailure],
    pub shared: &'a Shared,
}

/// What to do with the calls of one function.
struct Plan {
    /// Its commands' type, in plain words.
    enqueues: Option<(Arc<str>, Work)>,
    changes_ledger: bool,
    changes_order: bool,
    /// The positions of the rules that want them.
    rules: Vec<usize>,
}

pub struct ProcessChecker {
    pid: u32,
    rules: Vec<(&'static Entry, Box<dyn Rule>)>,
    /// By function, from its first call on.
    plans: Vec<Option<Plan>>,
    shared: Shared,
    touches: Vec<Touch>,
}

impl ProcessChecker {
    pub fn new(process: &Process, enabled: &[&'static Entry]) -> Self {
        Self {
            pid: process.pid,
            rules: enabled
                .iter()
                .filter(|rule| !(rule.needs_every_call && process.is_partial()))
                .map(|&rule| (rule, (rule.new)()))
                .collect(),
            plans: process.recording.table.iter().map(|_| None).collect(),
            shared: Shared::default(),
            touches: Vec::new(),
        }
    }

    #[cold]
    fn plan(&self, function: &Signature) -> Plan {
        Plan {
            enqueues: enqueue::classify(&function.name)
                .map(|(ty, work)| (enqueue::plain(ty.unwrap_or(&function.name)).into(), work)),
            changes_ledger: Ledger::follows(function),
            changes_order: Order::follows(function),
            rules: (0..self.rules.len()).filter(|&at| self.rules[at].1.wants(function)).collect(),
        }
    }

    #[inline]
    pub fn add(&mut self, event: TraceItem, findings: &mut Findings) {
        match event {
            TraceItem::Call(call, state) => self.add_call(call, state, findings),
            TraceItem::Command(command) => {
                self.shared.in_flight.settle(command);
                self.shared.costs.add_command(command);
                for (entry, rule) in &mut self.rules {
                    rule.command(command, &self.shared, &mut Sink::new(findings, entry, self.pid));
                }
            }
            TraceItem::Program(_, program) => {
                for (entry, rule) in &mut self.rules {
                    rule.program(program, &mut Sink::new(findings, entry, self.pid));
                }
            }
            TraceItem::Allocation(_)
            | TraceItem::Range(..)
            | TraceItem::Capture(_)
            | TraceItem::Device(_) => {}
        }
    }

    #[inline]
    fn add_call(&mut self, call: &Call, state: &ProcessState, findings: &mut Findings) {
        if self.plans[call.function_index()].is_none() {
            self.plans[call.function_index()] = Some(self.plan(call.signature));
        }
        let (Some(plan), shared) = (&self.plans[call.function_index()], &mut self.shared) else {
            return;
        };
        shared.order.advance_to(call.start);

        let (mut enqueued, mut awaited, mut is_known) = (None, None, false);
        if let Some((label, work)) = plan.enqueues.as_ref().filter(|_| !call.failed()) {
            enqueued = shared.order.enqueue(call, state, label, *work);
            is_known = footprint::of(call, state, *work, &shared.mappings, &mut self.touches);
        }
        if plan.changes_order && call.waits() {
            awaited = shared.order.awaited(call, enqueued.as_deref());
        }
        let step = Step {
            call,
            state,
            shared,
            enqueued: enqueued.as_ref(),
            touches: is_known.then_some(&self.touches),
            awaited: awaited.as_ref(),
        };
        let is_usual = !call.failed() && matches!(call.outcome, Outcome::Returned(_));
        let troubled =
            (0..if is_usual { 0 } else { self.rules.len() }).filter(|at| !plan.rules.contains(at));
        for at in plan.rules.iter().copied().chain(troubled) {
            let (entry, rule) = &mut self.rules[at];
            if is_usual || plan.rules.contains(&at) || rule.wants_trouble() {
                rule.call(&step, &mut Sink::new(findings, entry, self.pid));
            }
        }

        if let Some(enqueued) = &enqueued {
            shared.mappings.add(call, state, enqueued, &self.touches);
            shared.in_flight.add(enqueued, &shared.order);
            shared.costs.add_enqueue(call);
        }
        if let Some(awaited) = awaited {
            shared.costs.add_wait(call);
            shared.order.wait(call, awaited);
        }
        if plan.changes_order {
            shared.order.add(call);
        } else if let Some(address) = call.returned() {
            shared.mappings.forget(address);
        }
        if plan.changes_ledger
            && let Some(gone) = shared.ledger.add(call)
        {
            shared.order.forget(gone);
        }
    }

    pub fn finish(mut self, trace: &Trace, process: &Process, findings: &mut Findings) {
        self.shared.order.advance_to(Time(u64::MAX));
        let is_same = |other: &Arc<Process>| {
            other.pid == process.pid
                && other.recording.process.boot == process.recording.process.boot
        };
        let called_exec = trace.processes[process.index + 1..].iter().any(is_same);
        let run = trace.runs.iter().find(|run| run.pid == process.pid && !called_exec);
        let ending = Ending {
            process,
            run,
            called_exec,
            driver_failures: &trace.driver_failures,
            shared: &self.shared,
        };
        for (entry, rule) in self.rules {
            rule.finish(&ending, &mut Sink::new(findings, entry, self.pid));
        }
    }
}
