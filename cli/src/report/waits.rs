//! What each call and its command had to wait for.

use crate::model::{Call, Object, World};
use collector::api::constants::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// The origins of so many of a process's latest events are remembered.
const EVENTS: u64 = 1 << 14;
/// So many of one wait list are named.
const LISTED: usize = 16;

#[derive(Serialize)]
pub struct Wait {
    /// An event, or a queue that runs in order.
    through: Option<Object>,
    /// The call that made the event, or that enqueued the command before.
    call: Option<u64>,
}

/// The keys start with the process.
#[derive(Default)]
pub struct Waits {
    events: FxHashMap<(usize, u64), (Object, u64)>,
    /// The latest enqueue on each queue that runs in order.
    latest: FxHashMap<(usize, Object), Option<u64>>,
}

impl Waits {
    /// It must be asked before the call is added.
    pub fn of(&self, call: &Call, world: &World) -> Vec<Wait> {
        let process = call.process.index;
        let origin = |event: Option<Object>| {
            let known = event.and_then(|it| self.events.get(&(process, it.number % EVENTS)));
            let known = known.filter(|(remembered, _)| Some(*remembered) == event);
            Wait { through: event, call: known.map(|(_, call)| *call) }
        };
        let queue = world.place(call).queue.filter(|_| call.function().starts_with("clEnqueue"));
        let before = queue.and_then(|queue| *self.latest.get(&(process, queue))?);
        let before = before.map(|call| Wait { through: queue, call: Some(call) });
        call.objects_that("waits").take(LISTED).map(origin).chain(before).collect()
    }

    #[inline]
    pub fn add(&mut self, call: &Call, world: &World) {
        let process = call.process.index;
        let mut made = call.created();
        if call.function().starts_with("clEnqueue") && !call.failed() {
            made = call.objects_that("creates").flatten().next();
            let latest = world.place(call).queue.and_then(|it| self.latest.get_mut(&(process, it)));
            latest.into_iter().for_each(|latest| *latest = Some(call.id));
        }
        let is_in_order = || call.queue_flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        match made.map(|object| (object.kind.name(), object)) {
            Some(("event", event)) => {
                _ = self.events.insert((process, event.number % EVENTS), (event, call.id))
            }
            // Where calls were left out, the one before may not be in the trace.
            Some(("queue", queue)) if is_in_order() && !call.process.is_partial() => {
                _ = self.latest.insert((process, queue), None)
            }
            _ => {}
        }
    }
}
