//! What the capture keeps of one command, from before its call until it has run.

use super::plan::Plan;
use super::sanitize::CheckedLaunch;
use super::store::Failure;
use crate::arguments::Args;
use crate::driver::Driver;
use crate::inspect::objects::Objects;
use crate::inspect::references::References;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_event};
use collector::api::{CommandKind, Query, Role};
use collector::format::capture::CallKey;

#[derive(Default)]
pub struct Command {
    pub call: CallKey,
    pub queue: cl_command_queue,
    /// Its wait list. That of a selected launch also gets a probe, for the order of its queue.
    pub waits: Vec<cl_event>,
    /// It comes after all earlier commands of its queue.
    pub follows_all: bool,
    /// All later commands of its queue come after it.
    pub precedes_all: bool,
    /// The allocations that it frees.
    pub frees: Vec<usize>,
    /// `--capture` has selected this launch, and the trace has its description.
    pub is_selected: bool,
    /// The memory to read. None if the command is not captured, and only has to be kept in order.
    pub plan: Option<Plan>,
    /// Why it cannot be captured. That matters only if the driver accepts the call.
    pub failure: Option<Failure>,
    /// The checks that `sanitize` has given this launch.
    pub check: Option<Box<CheckedLaunch>>,
    /// A user event holds it back.
    pub is_held: bool,
    /// It waits for a user event that was set to an error.
    pub is_cancelled: bool,
    pub gate: Option<cl_event>,
    /// The call is blocking, but the driver must not be told so. It might wait for a held command, as PoCL
    /// does for any in the queue, while the thread that would release that command waits for the turn.
    pub tracer_blocks: bool,
    /// Its own event, once the driver has accepted it.
    pub event: Option<cl_event>,
    pub references: References,
}

impl Command {
    /// None unless the call enqueues a command, with a valid queue and a readable wait list.
    pub fn of(objects: &Objects, driver: &Driver, call: CallKey, args: Args) -> Option<Box<Self>> {
        let (kind, queue) = (args.function().command()?, objects.queue(args)?);
        let waits = if args.kind(Role::Waits).is_some() { args.wait_list()? } else { Vec::new() };
        let flags: u64 = driver.info(Query::Queue(queue), CL_QUEUE_PROPERTIES).unwrap_or(0);
        let is_in_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let is_ordering = matches!(kind, CommandKind::Marker | CommandKind::Barrier);
        Some(Box::new(Self {
            call,
            queue,
            follows_all: is_in_order || (is_ordering && waits.is_empty()),
            precedes_all: is_in_order || kind == CommandKind::Barrier,
            waits,
            frees: args.array(Role::Frees).unwrap_or_default(),
            ..Self::default()
        }))
    }

    /// Whether the tracer needs its event even if the application does not.
    pub fn needs_event(&self) -> bool {
        // Only the launch's own in-order queue puts the read of its results after it without an event.
        let is_read_elsewhere = self.is_held || !self.follows_all;
        let is_awaited =
            self.check.as_ref().is_some_and(|it| is_read_elsewhere || it.needs_event());
        self.plan.is_some() || self.gate.is_some() || self.tracer_blocks || is_awaited
    }

    /// Whether the tracer reads memory before or after it, so that it must run alone.
    pub fn runs_alone(&self) -> bool {
        self.plan.is_some() || self.check.is_some()
    }
}
