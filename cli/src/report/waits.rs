//! What each call and its command had to wait for, as the page shows the dependency graph.

use crate::model::graph::{Edge, Signal};
use crate::model::{Call, ProcessState};
use collector::api::{Action, Type};
use serde::Serialize;
use std::collections::BTreeMap;

/// For so many user events it is kept which call set them.
const MAX_USER_EVENTS: usize = 1 << 14;
/// So many events of one wait list are named.
const LISTED: usize = 16;

#[derive(Default, Serialize)]
pub struct Awaited {
    waits: Vec<Edge>,
    /// The further events of its wait list.
    unlisted: usize,
}

impl Awaited {
    pub fn of(call: &Call, state: &ProcessState) -> Self {
        let mut found = Self::default();
        for edge in state.edges(call) {
            let is_of_the_queue = edge.through.is_some_and(|it| it.kind == Type::Queue);
            match is_of_the_queue || found.waits.len() < LISTED {
                true => found.waits.push(edge),
                false => found.unlisted += 1,
            }
        }
        found
    }
}

#[derive(Default, Serialize)]
pub struct UserEvents {
    /// From the call that made one to the call that set it, which comes after those that wait.
    set_by: BTreeMap<u64, u64>,
}

impl UserEvents {
    #[inline]
    pub fn add(&mut self, call: &Call, state: &ProcessState) {
        if call.signature.action == Action::SetUserEventStatus
            && !call.failed()
            && self.set_by.len() < MAX_USER_EVENTS
        {
            let signal = call.object(Type::Event).and_then(|event| state.graph.signal(event));
            self.set_by.extend(signal.map(Signal::origin).zip(Some(call.id)));
        }
    }
}
