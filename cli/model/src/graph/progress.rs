//! What the host knows of its commands: which have ended, and which user events it has yet to set.
//!
//! Commands go by the ids of their calls, and lie on chains, in which each follows the one before.
//! An in-order queue is one chain. In an out-of-order queue, commands that events link form chains,
//! and the queue as a whole counts as one more.

use crate::{Object, Site};
use slotmap::SlotMap;
use std::collections::{BTreeMap, VecDeque};

/// For so many chains of one queue it is remembered how far they have ended.
const MAX_CHAINS: usize = 1 << 14;

/// So many queues are remembered that were released before the host saw their commands end.
const MAX_RELEASED: usize = 1 << 12;

slotmap::new_key_type! {
    /// All commands of a queue that has left the arena count as ended.
    pub struct QueueId;
    /// A user event that has left the arena has been set.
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

/// What the host has learnt of a command's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Evidence {
    /// A wait has synchronised with it.
    Wait,
    /// A query said that it had ended.
    Poll,
    /// A blocking write has returned, which is this command or comes after it.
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
    /// Its latest command.
    pub last: u64,
    /// The driver has been told to begin its commands up to this one.
    pub flushed: u64,
    /// The latest command of which the host has learnt anything.
    pub learnt: u64,
    ended: Ended,
    /// By their first commands.
    chains: BTreeMap<u64, Ended>,
}

/// A user event that holds commands back.
pub struct UserEvent {
    pub event: Object,
    pub created: Site,
}

#[derive(Default)]
pub struct Progress {
    pub queues: SlotMap<QueueId, QueueProgress>,
    pub user_events: SlotMap<UserEventId, UserEvent>,
    released: VecDeque<QueueId>,
    /// A queue has left the arena before the host saw its commands end.
    pub has_forgotten_queues: bool,
}

impl Progress {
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

    /// The host has learnt something of a chain's end up to here.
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
