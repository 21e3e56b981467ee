//! `queue-race`: two commands touch the same memory, one of them writing, and nothing orders them.

mod history;
mod race;
mod runs;

use crate::check::finding::Sink;
use crate::check::rule::{FinalState, Rule, Step};
use crate::check::unexamined::SkipReason;
use crate::check::uses::Use;
use collector::api::constants::*;
use collector::api::{Action, Guarantee, Role, Type};
use collector::format::signature::Signature;
use history::Uses;
use model::graph::{CommandOrder, Evidence, Graph, Node};
use model::memory::Space;
use model::{Object, PrunedMap, Work};
use race::{Doubt, Race};
use std::sync::Arc;

/// The most pairs of commands whose verdict can be deferred until a user event is set.
const MAX_UNDECIDED: usize = 1024;

#[derive(Default)]
pub struct QueueRace {
    uses: PrunedMap<Space, Uses>,
    /// The deferred pairs, in the order of their later commands.
    undecided: Vec<Race>,
    /// The application has set a user event to an error.
    has_cancelled: bool,
    /// The id of the latest blocking free that may have waited for kernels with indirect access.
    freed_at: u64,
    /// The latest command, and whether any two consecutive commands were unordered.
    latest: Option<Arc<Node>>,
    is_concurrent: bool,
    /// The number of commands whose use of memory is not fully known.
    opaque: u64,
}

/// The result of comparing one command with earlier ones. Only its most certain race is reported.
#[derive(Default)]
struct RaceVerdict {
    race: Option<(Race, CommandOrder)>,
    gap: Option<SkipReason>,
}

impl RaceVerdict {
    fn add(&mut self, pair: [&Use; 2], order: CommandOrder, doubt: Option<Doubt>) {
        match order {
            CommandOrder::Weak(Evidence::Unrecorded) => self.gap = Some(SkipReason::UnrecordedWait),
            CommandOrder::Weak(Evidence::Forgotten) => self.gap = Some(SkipReason::ForgottenOrder),
            _ if self.race.as_ref().is_some_and(|(surest, _)| surest.doubt <= doubt) => {}
            _ => self.race = Some((Race { uses: pair.map(Use::clone), doubt }, order)),
        }
    }

    fn report(self, call: u64, out: &mut Sink) {
        match (self.race, self.gap) {
            (Some((race, order)), _) => race.report(order, out),
            (None, Some(gap)) => out.skip(call, gap),
            (None, None) => {}
        }
    }
}

fn is_held_by(command: &Node, graph: &Graph, is_it: impl Fn(Object) -> bool) -> bool {
    graph.unset_user_events(&command.dependencies).any(|it| is_it(it.event))
}

impl QueueRace {
    /// Judges the deferred pairs that a user event has just released. Such a command starts after
    /// everything that the host waited for before it set the event.
    fn decide(&mut self, step: &Step, out: &mut Sink) {
        let (graph, set) = (&step.state.graph, step.call.object(Type::Event));
        let is_held = |it: &Use| is_held_by(&it.command, graph, |event| Some(event) != set);
        let is_free = |race: &mut Race| !race.uses.iter().any(is_held);
        let released: Vec<_> = self.undecided.extract_if(.., is_free).collect();
        let later_id = |race: &Race| race.uses[1].command.id;
        for races in released.chunk_by(|one, other| later_id(one) == later_id(other)) {
            let mut verdict = RaceVerdict::default();
            for Race { uses: [one, other], doubt } in races {
                let (pair, order) = match graph.order_on_host(&other.command) {
                    CommandOrder::None => ([one, other], graph.order(&one.command, &other.command)),
                    order => ([other, one], order),
                };
                if order != CommandOrder::Certain
                    && !pair.iter().any(|it| it.has_ended_by(step.call.start))
                    && let Some(own) = race::conflict(pair, order)
                {
                    verdict.add(pair, order, own.max(*doubt));
                }
            }
            verdict.report(later_id(&races[0]), out);
        }
    }

    /// Forgets the commands that wait for a user event which was set to an error, since they never run.
    fn cancel(&mut self, graph: &Graph, event: Option<Object>) {
        let runs = |command: &Node| !is_held_by(command, graph, |it| Some(it) == event);
        self.undecided.retain(|race| race.uses.iter().all(|it| runs(&it.command)));
        self.uses.retain(|_, uses| uses.retain(runs));
        self.has_cancelled = true;
    }

    /// Handles a blocking free, which waits for the allocation's users and for their dependencies.
    fn free_after_use(&mut self, step: &Step, address: u64) {
        let graph = &step.state.graph;
        self.freed_at = if step.host_commands.has_indirect_access { step.call.id } else { 0 };
        let Some(mut users) = self.uses.remove(&Space::Shared(address)) else { return };
        if users.retain(|command| !graph.is_synchronised(command)) {
            let precedes = |command: &Node| {
                users.iter().any(|user| user.command.dependencies.contains(command.position))
            };
            self.uses.retain(|_, uses| uses.retain(|command| !precedes(command)));
        }
    }

    fn enqueue(&mut self, step: &Step, command: &Arc<Node>, out: &mut Sink) {
        let (call, state, graph) = (step.call, step.state, &step.state.graph);
        if !self.is_concurrent && command.work != Work::Ordering {
            let previous = self.latest.replace(command.clone());
            self.is_concurrent =
                previous.is_some_and(|it| graph.order(&it, command) != CommandOrder::Certain);
        }
        let is_opaque = step.uses.is_none() || step.host_commands.has_indirect_access;
        self.opaque += u64::from(is_opaque && command.work == Work::Compute && step.is_inside);
        let Some(touches) = step.uses else { return };
        self.uses.prune(|space, uses| {
            space.exists_in(&state.memory) && uses.retain(|it| !graph.is_synchronised(it))
        });
        let device = state.place(call).device.map(|(device, _)| device);
        let (mut verdict, mut is_examined) = (RaceVerdict::default(), true);
        // Fine-grained SVM is designed for concurrent use.
        for &touch in touches.iter().filter(|it| it.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0) {
            let compare = |pair: [&Use; 2], order| {
                if verdict.race.as_ref().is_some_and(|(surest, _)| surest.doubt.is_none()) {
                    return;
                }
                let Some(doubt) = race::conflict(pair, order) else { return };
                let outside = self.has_cancelled.then_some(Doubt::Cancellation).max(
                    (pair[0].command.id < self.freed_at && pair[0].command.is_kernel)
                        .then_some(Doubt::BlockingFree),
                );
                let both = pair.map(|it| &it.command.dependencies);
                if !both.iter().any(|it| graph.is_held_back(it)) {
                    verdict.add(pair, order, doubt.max(outside));
                } else if self.undecided.len() < MAX_UNDECIDED
                    && !both.iter().any(|it| it.has_lost_user_events)
                {
                    self.undecided.push(Race { uses: pair.map(Use::clone), doubt: outside });
                } else {
                    verdict.gap = Some(SkipReason::ManyUserEvents);
                }
            };
            let later = Use::new(step, command, touch, device);
            let uses = self.uses.entry(touch.space).or_default();
            is_examined &= uses.add(later, (graph, call.start), compare);
        }
        verdict.gap =
            verdict.gap.or((!is_examined).then_some(SkipReason::ManyUses(history::MAX_USES)));
        verdict.report(call.id, out);
    }
}

impl Rule for QueueRace {
    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some()
            || function.action == Action::SetUserEventStatus
            || function.result == Some(Type::Allocation)
            || function.guarantee == Some(Guarantee::UsersEnded)
    }

    fn call(&mut self, step: &Step, out: &mut Sink) {
        let (call, graph) = (step.call, &step.state.graph);
        if let Some(command) = step.enqueued {
            return self.enqueue(step, command, out);
        }
        match call.signature.action {
            _ if call.failed() => {}
            Action::SetUserEventStatus => {
                match call.word(Type::ExecutionStatus).map(|it| it as i32) {
                    Some(CL_COMPLETE) => self.decide(step, out),
                    _ => self.cancel(graph, call.object(Type::Event)),
                }
            }
            Action::Allocate(_) => {
                call.returned().map(|address| self.uses.remove(&Space::Shared(address)));
            }
            _ => call.words(Role::Releases).for_each(|address| self.free_after_use(step, address)),
        }
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        out.skip_all(SkipReason::UnknownMemory, if self.is_concurrent { self.opaque } else { 0 });
        out.skip_all(SkipReason::ForgottenQueues, ending.state.graph.has_forgotten_queues().into());
    }
}
