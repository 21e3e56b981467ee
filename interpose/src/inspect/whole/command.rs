//! Captures one command: at its call, or once the application lets it run.

use super::super::Inspector;
use super::super::holds::Order;
use super::WholeRun;
use super::held::{CANCELLED, Held, INTERRUPTED};
use super::memory::Capturer;
use super::plan::{self, Mapping, Plan};
use super::store::End;
use crate::arguments::Args;
use crate::driver::Driver;
use collector::api::constants::*;
use collector::api::{CommandKind, Returns, Role, Type};
use collector::format::capture::CallKey;

/// A command, from before its call to after it.
pub struct Command {
    order: Order,
    /// What is to be said if the driver accepts the call.
    pub(super) plan: Result<Plan, End>,
    is_held: bool,
    pub(super) gate: Option<usize>,
    /// The call blocks, but the driver must not be told so. It might wait for a held command, as PoCL
    /// does for any of the queue's, while the thread that is to release that one waits for the turn.
    pub tracer_waits: bool,
}

impl Command {
    /// What it must wait for besides, with a reference for the caller.
    pub fn gate(&self, driver: &Driver) -> Option<usize> {
        self.gate.inspect(|&gate| driver.retain_event(gate))
    }
}

/// The memory and the address of the mapping that a call ends.
fn unmapped(args: Args) -> Option<(usize, usize)> {
    let memory = args.get(Role::Unmaps)?;
    Some((memory, args.get(Role::MappedAddress).unwrap_or(memory)))
}

impl WholeRun {
    pub(in crate::inspect) fn before(
        &self,
        inspector: &Inspector,
        driver: &Driver,
        call: CallKey,
        args: Args,
    ) -> Option<Command> {
        let function = args.function();
        let counts = args.question() == Some(CL_CONTEXT_REFERENCE_COUNT);
        if function.find(Type::Context, Role::Releases).is_some() || counts {
            let had_turn = self.turn.is_with(driver.call);
            self.turn.take(driver.call, || true);
            self.turn
                .is_with(driver.call)
                .then(|| self.release_queues(driver, args.get(Type::Context)));
            (!had_turn).then(|| self.turn.end(driver.call));
        }
        self.with_store(|_| ())?;
        let kind = function.command().filter(|_| !self.has_ended())?;
        let batch = args.get(Type::CommandBuffer);
        let batch = batch.and_then(|it| self.state(|state| state.batches.get(&it).cloned()));
        let queue = args.by_value(Type::Queue).or(batch.as_ref().map(|it| it.0)).unwrap_or(0);
        let Some(order) = Order::of(inspector, driver, args, queue) else {
            let (order, plan) = (Order::default(), Err("a call that could not be read".into()));
            return Some(Command { order, plan, is_held: false, gate: None, tracer_waits: false });
        };
        let (is_held, is_any_held, is_cancelled, mapping) = self.state(|state| {
            (
                state.held.would_hold(&order),
                state.held.has_commands(),
                order.waits.iter().any(|event| state.failed.contains(event)),
                unmapped(args).and_then(|key| state.mappings.get(&key)?.last().cloned()),
            )
        });
        let plan = match batch {
            _ if !self.turn.is_with(driver.call) => Err(INTERRUPTED.into()),
            _ if !plan::is_replayable(args) => Err(format!("what {} does", function.name).into()),
            _ if is_cancelled => Err(CANCELLED.into()),
            Some((_, plan)) => Ok(plan),
            None => Plan::of(inspector, driver, args, queue),
        };
        let plan = plan.and_then(|mut plan| {
            mapping.into_iter().for_each(|mapping| plan.end_mapping(mapping));
            if !is_held {
                Capturer { whole: self, driver, call }.note_inputs(queue, &mut plan)?;
            }
            Ok(plan)
        });
        let is_ordering = matches!(kind, CommandKind::Marker | CommandKind::Barrier);
        let needs_gate = is_held && !is_ordering && plan.is_ok();
        let gate = needs_gate.then(|| self.create_gate(driver, queue)).flatten();
        let tracer_waits = (is_held || is_any_held) && args.non_null(Role::Blocking).is_some();
        Some(Command { order, plan, is_held, gate, tracer_waits })
    }

    /// Follows a map or an unmap that the driver has accepted.
    fn follow_mapping(&self, driver: &Driver, args: Args, result: usize) {
        if let Some(memory) = args.get(Role::Maps) {
            let address = if args.function().returns == Returns::Status { memory } else { result };
            if let Some(mapping) = Mapping::of(driver, args, address) {
                self.state(|it| it.mappings.entry((memory, address)).or_default().push(mapping));
            }
        } else if let Some(key) = unmapped(args) {
            let is_last = |_: &_, all: &mut Vec<Mapping>| all.pop().is_none() || all.is_empty();
            self.state(|state| state.mappings.extract_if(key..=key, is_last).for_each(drop));
        }
    }

    pub(super) fn conclude(
        &self,
        inspector: &Inspector,
        capturer: &Capturer,
        args: Args,
        command: Command,
        (result, event): (usize, Option<usize>),
    ) -> Result<(), End> {
        let Command { order, plan, is_held, gate, .. } = command;
        let plan = plan?;
        self.follow_mapping(capturer.driver, args, result);
        event.inspect(|&event| self.state(|state| state.forget_event(event)));
        if !is_held {
            return capturer.note_outputs(order.queue, event, &plan);
        }
        let held = Held::new(inspector, capturer, (order.queue, plan), [gate, event]);
        // Only the end of the capture can have released it during this turn.
        if let Some(released) = self.state(|state| state.held.add(&order, event, held)) {
            self.let_go(capturer.driver, released);
        }
        Ok(())
    }
}
