//! What each call and its command had to wait for.

use crate::model::{Call, Kind, Object, ProcessState};
use collector::api::constants::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// The origins of so many of a process's latest events are remembered.
const EVENTS: u64 = 1 << 14;
/// So many of one wait list are named.
const LISTED: usize = 16;

#[derive(Serialize)]
pub struct Wait {
    /// An event, or its queue.
    through: Option<Object>,
    /// The call that made the event, or that enqueued the command before.
    call: Option<u64>,
}

#[derive(Default, Serialize)]
pub struct Awaited {
    waits: Vec<Wait>,
    /// The further events of its wait list.
    unlisted: usize,
}

/// The keys of the hash maps start with the process.
#[derive(Default, Serialize)]
pub struct Waits {
    /// From the call that made a user event to the one that set it, which comes after those that wait.
    set_by: BTreeMap<u64, u64>,
    #[serde(skip)]
    events: FxHashMap<(usize, u64), (Object, u64)>,
    /// Whether each queue runs in order, and the latest enqueue that holds back all later ones.
    #[serde(skip)]
    queues: FxHashMap<(usize, Object), (bool, Option<u64>)>,
}

impl Waits {
    fn origin(&self, call: &Call, event: Option<Object>) -> Option<u64> {
        let &(remembered, origin) =
            self.events.get(&(call.process.index, event?.number % EVENTS))?;
        (Some(remembered) == event).then_some(origin)
    }

    /// It must be asked before the call is added.
    pub fn of(&self, call: &Call, state: &ProcessState) -> Awaited {
        let is_enqueue = call.is_enqueue();
        if is_enqueue && call.failed() {
            return Awaited::default();
        }
        let queue = state.place(call).queue.filter(|_| is_enqueue);
        let before = queue.and_then(|queue| self.queues.get(&(call.process.index, queue))?.1);
        let before = before.map(|call| Wait { through: queue, call: Some(call) });
        let mut events = call.objects_that("waits");
        let listed = events
            .by_ref()
            .take(LISTED)
            .map(|event| Wait { through: event, call: self.origin(call, event) });
        Awaited { waits: listed.chain(before).collect(), unlisted: events.count() }
    }

    #[inline]
    pub fn add(&mut self, call: &Call, state: &ProcessState) {
        let (process, function, mut made) = (call.process.index, call.function(), call.created());
        if call.failed() {
            return;
        } else if call.is_enqueue() {
            made = call.objects_that("creates").flatten().next();
            let queue = state.place(call).queue.and_then(|it| self.queues.get_mut(&(process, it)));
            if let Some((_, latest)) = queue
                .filter(|(is_in_order, _)| *is_in_order || function.starts_with("clEnqueueBarrier"))
            {
                *latest = Some(call.id);
            }
        } else if function == "clSetUserEventStatus" && self.set_by.len() < EVENTS as usize {
            self.set_by.extend(self.origin(call, call.object("event")).zip(Some(call.id)));
        }
        match made.map(|object| (object.kind, object)) {
            Some((Kind::Event, event)) => {
                _ = self.events.insert((process, event.number % EVENTS), (event, call.id))
            }
            // Where calls were left out, the one before may not be in the trace.
            Some((Kind::Queue, queue)) if !call.process.is_partial() => {
                let is_in_order = call.queue_flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
                self.queues.insert((process, queue), (is_in_order, None));
            }
            _ => {}
        }
    }
}
