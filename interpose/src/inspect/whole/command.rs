//! Captures one command: at its call, or once the application lets it run.

use super::super::{Inspector, reading};
use super::WholeRun;
use super::held::{Held, Order};
use super::memory::{Capturer, ENDLESS};
use super::plan::{self, Plan};
use super::store::End;
use super::turn::TIMEOUT;
use crate::arguments::Args;
use crate::driver::{Driver, cl};
use collector::api::constants::*;
use collector::api::{CommandKind, Returns, Role, Type};
use collector::format::capture::CallKey;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;

/// A command, from before its call to after it.
pub struct Command {
    order: Order,
    /// What is to be said if the driver accepts the call.
    pub(super) plan: Result<Plan, End>,
    is_held: bool,
    pub(super) gate: Option<usize>,
    pub(super) has_returned: Option<Arc<AtomicBool>>,
}

impl Command {
    /// What it must wait for besides, with a reference for the caller.
    pub fn gate(&self, driver: &Driver) -> Option<usize> {
        self.gate.inspect(|&gate| driver.retain_event(gate))
    }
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
        let kind = function.command().filter(|_| !self.has_ended.load(SeqCst))?;
        let batch = args.get(Type::CommandBuffer);
        let batch = batch.and_then(|it| self.state(|state| state.batches.get(&it).cloned()));
        let queue = args.by_value(Type::Queue).or(batch.as_ref().map(|it| it.0)).unwrap_or(0);
        let (plan, is_held, gate, has_returned) =
            (Err("a call that could not be read".into()), false, None, None);
        let mut command = Command {
            order: Order { queue, ..Order::default() },
            plan,
            is_held,
            gate,
            has_returned,
        };
        let has_list = args.kind(Role::Waits).is_some();
        let waits = if has_list { args.wait_list() } else { Some(Vec::new()) };
        let (Some(waits), true) = (waits, inspector.tracked(|it| it.is(queue, Type::Queue))) else {
            return Some(command);
        };
        let flags =
            driver.word(cl!(clGetCommandQueueInfo), queue, CL_QUEUE_PROPERTIES).unwrap_or(0);
        let is_in_order = flags as u64 & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let is_ordering = matches!(kind, CommandKind::Marker | CommandKind::Barrier);
        let (follows_all, precedes_all) =
            (is_ordering && waits.is_empty(), is_in_order || kind == CommandKind::Barrier);
        command.order = Order { queue, waits, follows_all, precedes_all };
        command.plan = match batch {
            _ if !self.turn.is_with(driver.call) => Err("a call that interrupted another".into()),
            _ if !plan::is_replayable(args) => Err(format!("what {} does", function.name).into()),
            Some((_, plan)) => Ok(plan),
            None => Plan::of(inspector, driver, args, queue),
        };
        let Ok(plan) = &mut command.plan else { return Some(command) };
        let capturer = Capturer { whole: self, driver, call };
        if kind == CommandKind::Unmap {
            let key = (
                args.get(Role::Unmaps)?,
                args.get(Role::MappedAddress).or(args.get(Role::Unmaps))?,
            );
            plan.sent = self.state(|state| {
                let last = state.mappings.get_mut(&key)?.pop();
                state.mappings.extract_if(key..=key, |_, all| all.is_empty()).for_each(drop);
                last
            });
        }
        command.is_held = self.state(|state| state.held.would_hold(&command.order));
        // The bytes of a mapping are gone once the driver has the unmap.
        if !command.is_held || kind == CommandKind::Unmap {
            if let Err(why) = capturer.note_inputs(queue, plan, kind == CommandKind::Unmap) {
                command.plan = Err(why);
                return Some(command);
            }
            plan.sent = None;
        }
        if command.is_held && !is_ordering {
            self.hold(&capturer, &mut command, args.non_null(Role::Blocking).is_some());
        }
        Some(command)
    }

    /// Gives a command its gate. A call that blocks lets go of the turn, which the thread that is to
    /// set the user event needs.
    fn hold(&self, Capturer { driver, call, .. }: &Capturer, command: &mut Command, blocks: bool) {
        let context = reading::context_of(driver, command.order.queue).unwrap_or(0);
        // SAFETY: the driver has given the context.
        command.gate = unsafe { driver.create(cl!(clCreateUserEvent), [context, 0]) }.ok();
        self.state(|state| state.gates.extend(command.gate));
        if let (Ok(plan), true) = (&command.plan, blocks) {
            plan.count_references(driver, cl!(clRetainMemObject));
            command.has_returned = Some(Arc::default());
            let (order, plan, has_returned) =
                (command.order.clone(), plan.clone(), command.has_returned.clone());
            let held =
                Held { call: *call, order, plan, gate: command.gate, event: None, has_returned };
            self.state(|state| state.held.add(held));
            self.turn.end(driver.call);
        }
    }

    pub(super) fn conclude(
        &self,
        capturer: &Capturer,
        args: Args,
        command: Command,
        (result, event): (usize, Option<usize>),
    ) -> Result<(), End> {
        let Command { order, plan, is_held, gate, has_returned } = command;
        let (plan, driver) = (plan?, capturer.driver);
        if let Some(memory) = args.get(Role::Maps) {
            let address = if args.function().returns == Returns::Status { memory } else { result };
            if let Some(bytes) = plan::mapped_bytes(driver, args, address) {
                self.state(|it| it.mappings.entry((memory, address)).or_default().push(bytes));
            }
        }
        if is_held && has_returned.is_none() {
            event.inspect(|&event| driver.retain_event(event));
            plan.count_references(driver, cl!(clRetainMemObject));
            let held = Held { call: capturer.call, order, plan, gate, event, has_returned };
            self.state(|state| state.held.add(held));
            return Ok(());
        }
        event.map(|event| capturer.finish(order.queue, event)).transpose()?;
        capturer.note_outputs(order.queue, &plan)
    }

    /// Runs a command that the application has let go.
    fn run(&self, driver: &Driver, command: &Held) -> Result<(), End> {
        let (capturer, queue) =
            (Capturer { whole: self, driver, call: command.call }, command.order.queue);
        let has_returned = || command.has_returned.as_ref().is_some_and(|it| it.load(SeqCst));
        if has_returned() {
            return Ok(());
        }
        capturer.note_inputs(queue, &command.plan, false)?;
        self.open(driver, command.gate);
        if command.has_returned.is_none() {
            command.event.map(|event| capturer.finish(queue, event)).transpose()?;
            return capturer.note_outputs(queue, &command.plan);
        }
        let began = Instant::now();
        while !has_returned() && began.elapsed() < TIMEOUT {
            reading::pause(began.elapsed());
        }
        has_returned().then_some(()).ok_or(ENDLESS.into())
    }

    pub(super) fn set_user_event(&self, driver: &Driver, args: Args) -> Result<(), End> {
        let released = self.state(|state| state.held.release(args.get(Type::Event).unwrap_or(0)));
        let mut outcome = match args.get(Type::ExecutionStatus).unwrap_or(0) as i32 {
            _ if released.is_empty() => Ok(()),
            _ if !self.turn.is_with(driver.call) => Err("a call that interrupted another".into()),
            CL_COMPLETE => Ok(()),
            _ => Err("commands that an error cancels".into()),
        };
        for command in &released {
            outcome = outcome.and_then(|()| self.run(driver, command));
            self.let_go(driver, command);
        }
        outcome
    }
}
