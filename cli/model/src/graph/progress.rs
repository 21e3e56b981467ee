//! Tracks what the host knows about its commands: which have ended, and which user events are still unset.
//!
//! A command is identified by the id of its call. It lies on a *chain*, in which each command follows the
//! one before. An in-order queue is one chain. In an out-of-order queue, commands that are linked by
//! events form chains, and the queue as a whole counts as one more.

use crate::{Object, Site};
use slotmap::SlotMap;
use std::collections::{BTreeMap, VecDeque};

/// The most chains of one queue whose progress is remembered.
const MAX_CHAINS: usize = 1 << 14;

/// The most queues that are remembered after being released with unfinished commands.
const MAX_RELEASED: usize = 1 << 12;

slotmap::new_key_type! {
    /// Identifies a queue. Once it is removed from the slot map, all of its commands count as ended.
    pub struct QueueId;
    /// Identifies a user event. It is removed from the slot map when it is set.
    pub struct UserEventId;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Chain {
    pub queue: QueueId,
    /// Its first command, or zero for the whole queue.
    pub first: u64,
}

impl Chain {
    pub fn whole(queue: QueueId) -> Self {
        Self { queue, first: 0 }
    }
}

/// A command's place in its chain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub chain: Chain,
    pub id: u64,
}

/// How the host has learnt that a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Evidence {
    /// A wait has synchronised with it.
    Wait,
    /// A query said that it had ended.
    Poll,
    /// A blocking write has returned, and that write is this command or comes after it.
    BlockingWrite,
    /// The host may have synchronised with it in a way that the trace does not show: in a callback,
    /// or in a wait that failed or whose result is lost.
    Unrecorded,
    /// One of the graph's limits, or an unknown event, hides whether the host has waited for it.
    Forgotten,
}

/// For each kind of [`Evidence`], the latest command of a chain that has it.
#[derive(Clone, Copy, Default)]
struct Ended([u64; 5]);

impl Ended {
    fn by(&self, evidence: Evidence) -> u64 {
        self.0[evidence as usize]
    }

    fn add(&mut self, evidence: Evidence, id: u64) {
        self.0[evidence as usize] = self.by(evidence).max(id);
    }

    fn latest(&self) -> u64 {
        self.0.into_iter().fold(0, u64::max)
    }
}

#[derive(Default)]
pub struct QueueProgress {
    /// The id of the queue's latest command.
    pub last: u64,
    /// The id of the call that last flushed the queue.
    pub flushed: u64,
    /// The latest command of which the host has learnt anything.
    pub learnt: u64,
    ended: Ended,
    /// The progress of each chain, by the id of its first command.
    chains: BTreeMap<u64, Ended>,
}

/// A user event that holds commands back.
pub struct UserEvent {
    pub event: Object,
    pub created: Site,
}

#[derive(Default)]
pub struct HostKnowledge {
    pub queues: SlotMap<QueueId, QueueProgress>,
    pub user_events: SlotMap<UserEventId, UserEvent>,
    released: VecDeque<QueueId>,
    /// Whether a queue was dropped before the host saw its commands end.
    pub has_forgotten_queues: bool,
}

impl HostKnowledge {
    #[inline]
    pub fn has(&self, Position { chain, id }: Position, evidence: Evidence) -> bool {
        self.queues.get(chain.queue).is_none_or(|queue| {
            queue.ended.by(evidence) >= id
                || queue.chains.get(&chain.first).is_some_and(|ended| ended.by(evidence) >= id)
        })
    }

    #[inline]
    pub fn is_synchronised(&self, command: Position) -> bool {
        self.has(command, Evidence::Wait)
    }

    /// Records evidence that a chain has ended up to this command.
    pub fn learn(&mut self, Position { chain, id }: Position, evidence: Evidence) {
        let Some(queue) = self.queues.get_mut(chain.queue) else { return };
        queue.learnt = queue.learnt.max(id);
        match chain.first {
            0 => queue.ended.add(evidence, id),
            first => queue.chains.entry(first).or_default().add(evidence, id),
        }
        while let Some(oldest) = queue.chains.first_entry()
            && oldest.get().latest() <= queue.ended.by(Evidence::Wait)
        {
            oldest.remove();
        }
        if queue.chains.len() > MAX_CHAINS
            && let Some((_, oldest)) = queue.chains.pop_first()
        {
            queue.ended.add(Evidence::Forgotten, oldest.latest());
        }
    }

    pub fn release(&mut self, id: QueueId) {
        let is_idle = |queue: &QueueProgress| queue.ended.by(Evidence::Wait) >= queue.last;
        if self.queues.get(id).is_some_and(is_idle) {
            self.queues.remove(id);
            return;
        }
        self.released.push_back(id);
        if self.released.len() > MAX_RELEASED
            && let Some(oldest) = self.released.pop_front().and_then(|id| self.queues.remove(id))
        {
            self.has_forgotten_queues |= !is_idle(&oldest);
        }
    }
}
