//! Vector clocks: a set of commands, with all that come before them, in a few words.
//!
//! Commands go by the ids of their calls, and lie on lanes. A mark on a lane stands for all of its
//! commands up to there. An in-order queue is one lane. An out-of-order queue is one as a whole,
//! and each chain of its commands that events link is another.

use crate::model::{Object, Site};
use std::cell::Cell;
use std::sync::Arc;

/// A clock with more than this gives up its oldest marks, and vouches for no order there.
const MAX_MARKS: usize = 64;
const MAX_GATES: usize = 32;

#[derive(Default)]
pub struct Lane {
    /// The host has learnt that its commands up to this one have ended.
    ended: Cell<u64>,
    /// It may have, in a way that leaves no call: from a callback.
    suspected: Cell<u64>,
    /// The driver has been told to begin its commands up to this one.
    pub flushed: Cell<u64>,
    pub last: Cell<u64>,
    /// A chain's queue.
    pub within: Option<Arc<Lane>>,
}

impl Lane {
    pub fn chain_in(queue: &Arc<Self>) -> Arc<Self> {
        Arc::new(Self { within: Some(queue.clone()), ..Self::default() })
    }

    pub fn has_ended(&self, id: u64) -> bool {
        self.ended.get() >= id || self.within.as_ref().is_some_and(|queue| queue.has_ended(id))
    }

    pub fn may_have_ended(&self, id: u64) -> bool {
        self.suspected.get() >= id || self.within.as_ref().is_some_and(|it| it.may_have_ended(id))
    }
}

/// A user event, which holds commands back until the host sets it.
pub struct Gate {
    pub event: Object,
    pub created: Site,
    pub is_set: Cell<bool>,
}

#[derive(Clone, Default)]
pub struct Clock {
    marks: Vec<(Arc<Lane>, u64)>,
    gates: Vec<Arc<Gate>>,
    /// Any command up to this one may be in it.
    pub floor: u64,
    /// It may be held back by user events that it does not list.
    pub has_lost_gates: bool,
}

impl Clock {
    pub fn mark(&mut self, lane: &Arc<Lane>, id: u64) {
        match self.marks.iter_mut().find(|(known, _)| Arc::ptr_eq(known, lane)) {
            Some((_, known)) => *known = id.max(*known),
            None if lane.has_ended(id) => {}
            None => self.marks.push((lane.clone(), id)),
        }
        if self.marks.len() > MAX_MARKS
            && let Some(oldest) = (0..self.marks.len()).min_by_key(|&at| self.marks[at].1)
        {
            self.floor = self.floor.max(self.marks.swap_remove(oldest).1);
        }
    }

    pub fn gate(&mut self, gate: &Arc<Gate>) {
        if !gate.is_set.get() && !self.gates.iter().any(|known| Arc::ptr_eq(known, gate)) {
            match self.gates.len() < MAX_GATES {
                true => self.gates.push(gate.clone()),
                false => self.has_lost_gates = true,
            }
        }
    }

    pub fn join(&mut self, other: &Self) {
        other.marks.iter().for_each(|(lane, id)| self.mark(lane, *id));
        other.gates.iter().for_each(|gate| self.gate(gate));
        self.floor = self.floor.max(other.floor);
        self.has_lost_gates |= other.has_lost_gates && !other.has_ended();
    }

    /// Leaves out what has ended, and the chains of a queue that it holds as a whole.
    pub fn tidy(&mut self, whole: &Arc<Lane>) {
        let is_within = |lane: &Lane| lane.within.as_ref().is_some_and(|it| Arc::ptr_eq(it, whole));
        self.has_lost_gates &= !self.has_ended();
        self.marks.retain(|(lane, id)| !is_within(lane) && !lane.has_ended(*id));
        self.gates.retain(|gate| !gate.is_set.get());
    }

    /// Whether the command `id` of a lane is in it for certain.
    pub fn holds(&self, lane: &Arc<Lane>, id: u64) -> bool {
        let is_its = |known: &Arc<Lane>| {
            Arc::ptr_eq(known, lane)
                || lane.within.as_ref().is_some_and(|it| Arc::ptr_eq(it, known))
        };
        self.marks.iter().any(|(known, last)| *last >= id && is_its(known))
    }

    /// The user events that still hold it back.
    pub fn closed_gates(&self) -> impl Iterator<Item = &Arc<Gate>> {
        self.gates.iter().filter(|gate| !gate.is_set.get())
    }

    pub fn is_gated(&self) -> bool {
        self.has_lost_gates || self.closed_gates().next().is_some()
    }

    /// The queues on which it has commands that the host has not seen end.
    pub fn open_lanes(&self) -> impl Iterator<Item = &Arc<Lane>> {
        let open = self.marks.iter().filter(|(lane, id)| !lane.has_ended(*id));
        open.map(|(lane, _)| lane.within.as_ref().unwrap_or(lane))
    }

    pub fn has_ended(&self) -> bool {
        self.open_lanes().next().is_none() && self.closed_gates().next().is_none()
    }

    /// The host has learnt that all of it has ended, or it may have.
    pub fn end(&self, is_certain: bool) {
        for (lane, id) in &self.marks {
            lane.suspected.update(|known| known.max(*id));
            lane.ended.update(|known| if is_certain { known.max(*id) } else { known });
        }
    }
}
