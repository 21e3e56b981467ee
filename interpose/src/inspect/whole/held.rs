//! The commands that a user event holds back. Each also waits for a gate, which is a user event of the
//! tracer's, so that they still run one at a time once the application lets them.

use super::super::{Inspector, reading};
use super::WholeRun;
use super::memory::Capturer;
use super::plan::Plan;
use super::store::End;
use crate::arguments::Args;
use crate::driver::{Driver, cl};
use crate::session;
use collector::api::Type;
use collector::api::constants::*;
use collector::format::capture::{CallKey, Shape};

pub const CANCELLED: &str = "commands that an error cancels";
pub const INTERRUPTED: &str = "a call that interrupted another";

/// The tracer has a reference to each of its objects, which the application may release meanwhile.
pub struct Held {
    call: CallKey,
    queue: usize,
    pub plan: Plan,
    gate: Option<usize>,
    event: Option<usize>,
    objects: Vec<usize>,
    /// A free of one of these is put off. It could otherwise block while it has the turn.
    allocations: Vec<usize>,
}

impl Held {
    pub fn new(
        inspector: &Inspector,
        &Capturer { driver, call, .. }: &Capturer,
        (queue, plan): (usize, Plan),
        [gate, event]: [Option<usize>; 2],
    ) -> Self {
        let (mut objects, mut allocations) = (Vec::new(), Vec::new());
        for region in plan.uses.values().map(|operand| &operand.region) {
            let all = if region.shape == Shape::Shared { &mut allocations } else { &mut objects };
            all.push(region.handle as usize);
        }
        inspector.tracked(|tracked| allocations.iter().for_each(|&address| tracked.pin(address)));
        event.inspect(|&event| driver.retain_event(event));
        // SAFETY: both functions take only the object, which the driver has just accepted.
        unsafe {
            driver.invoke(cl!(clRetainCommandQueue), [queue]);
            objects.iter().for_each(|&object| _ = driver.invoke(cl!(clRetainMemObject), [object]));
        }
        Self { call, queue, plan, gate, event, objects, allocations }
    }
}

impl WholeRun {
    pub(super) fn create_gate(&self, driver: &Driver, queue: usize) -> Option<usize> {
        let context = reading::context_of(driver, queue)?;
        // SAFETY: the driver has given the context.
        let gate = unsafe { driver.create(cl!(clCreateUserEvent), [context, 0]) }.ok()?;
        self.state(|state| state.gates.insert(gate));
        Some(gate)
    }

    pub(super) fn open(&self, driver: &Driver, gate: Option<usize>) {
        if let Some(gate) = gate.filter(|gate| self.state(|state| state.gates.remove(gate))) {
            // SAFETY: the function takes the event and a status.
            unsafe { driver.invoke(cl!(clSetUserEventStatus), [gate, CL_COMPLETE as usize]) };
            driver.release_event(gate);
        }
    }

    /// Once recording has stopped, the application's setting of a user event is the moment to let its
    /// commands go. `set` is the real `clSetUserEventStatus`.
    #[inline(never)]
    pub fn open_gates_if_stopped(set: usize) {
        let stopped = session::own().filter(|_| session::is_stopped() && set != 0);
        let whole =
            stopped.and_then(|session| session.get::<crate::inspect::Inspector>()?.whole.as_ref());
        for gate in
            whole.map(|it| it.state(|state| std::mem::take(&mut state.gates))).unwrap_or_default()
        {
            // SAFETY: the function takes the event, to which the tracer has a reference, and a status.
            unsafe { crate::binding::call_untyped(set, [gate, CL_COMPLETE as usize]) };
        }
    }

    pub(super) fn let_go(&self, driver: &Driver, command: Held) {
        self.open(driver, command.gate);
        for &address in &command.allocations {
            reading::unpin(driver, address, Some(command.queue));
        }
        command.event.inspect(|&event| driver.release_event(event));
        // SAFETY: both functions take only the object, to which the tracer has a reference.
        unsafe {
            for object in command.objects {
                driver.invoke(cl!(clReleaseMemObject), [object]);
            }
            driver.invoke(cl!(clReleaseCommandQueue), [command.queue]);
        }
    }

    /// Runs a command that the application has let go.
    fn run(&self, driver: &Driver, command: &mut Held) -> Result<(), End> {
        let Held { call, queue, plan, gate, event, .. } = command;
        let capturer = Capturer { whole: self, driver, call: *call };
        capturer.note_inputs(*queue, plan)?;
        self.turn.while_running(|| {
            self.open(driver, *gate);
            capturer.note_outputs(*queue, *event, plan)
        })
    }

    pub(super) fn set_user_event(&self, driver: &Driver, args: Args) -> Result<(), End> {
        let event = args.get(Type::Event).unwrap_or(0);
        let has_failed = args.get(Type::ExecutionStatus).unwrap_or(0) as i32 != CL_COMPLETE;
        let is_awaited = self.state(|state| {
            state.failed.extend(has_failed.then_some(event));
            state.held.set(event)
        });
        if is_awaited && has_failed {
            return Err(CANCELLED.into());
        }
        if !self.turn.is_with(driver.call) {
            return if is_awaited { Err(INTERRUPTED.into()) } else { Ok(()) };
        }
        while let Some(mut command) = self.state(|state| state.held.release()) {
            let outcome = self.run(driver, &mut command);
            self.let_go(driver, command);
            outcome?;
        }
        Ok(())
    }
}
