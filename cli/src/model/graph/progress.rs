//! What the host knows of its commands: which have ended, and which user events it has yet to set.
//!
//! Commands go by the ids of their calls, and lie on chains, in which each follows the one before.
//! An in-order queue is one chain. In an out-of-order queue, commands that events link form chains,
//! and the queue as a whole counts as one more.

use crate::model::{Object, Site};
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

#[derive(Clone, Copy, PartialEq, Eq)]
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
#[derive(Clone, Copy)]
pub struct Position {
    pub chain: Chain,
    pub id: u64,
}

/// The latest command of a chain that has ended.
#[derive(Clone, Copy, Default)]
struct Ended {
    surely: u64,
    /// A callback may have told the host, which leaves no call in the trace.
    possibly: u64,
}

#[derive(Default)]
pub struct QueueProgress {
    /// Its latest command.
    pub last: u64,
    /// The driver has been told to begin its commands up to this one.
    pub flushed: u64,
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
}

impl Progress {
    fn reaches(&self, Position { chain, id }: Position, how_far: fn(&Ended) -> u64) -> bool {
        self.queues.get(chain.queue).is_none_or(|queue| {
            how_far(&queue.ended) >= id
                || queue.chains.get(&chain.first).is_some_and(|ended| how_far(ended) >= id)
        })
    }

    #[inline]
    pub fn has_ended(&self, command: Position) -> bool {
        self.reaches(command, |ended| ended.surely)
    }

    pub fn may_have_ended(&self, command: Position) -> bool {
        self.reaches(command, |ended| ended.possibly)
    }

    /// The host has learnt that a chain has ended up to here, or it may have.
    pub fn end(&mut self, Position { chain, id }: Position, is_certain: bool) {
        let Some(queue) = self.queues.get_mut(chain.queue) else { return };
        let ended = match chain.first {
            0 => &mut queue.ended,
            first => queue.chains.entry(first).or_default(),
        };
        ended.possibly = ended.possibly.max(id);
        ended.surely = if is_certain { ended.surely.max(id) } else { ended.surely };
        while let Some(oldest) = queue.chains.first_entry()
            && oldest.get().possibly <= queue.ended.surely
        {
            oldest.remove();
        }
        if queue.chains.len() > MAX_CHAINS
            && let Some((_, oldest)) = queue.chains.pop_first()
        {
            queue.ended.possibly = queue.ended.possibly.max(oldest.possibly);
        }
    }

    pub fn release(&mut self, id: QueueId) {
        let is_idle = self.queues.get(id).is_some_and(|queue| queue.ended.surely >= queue.last);
        let gone = if is_idle { Some(id) } else { self.keep_released(id) };
        gone.map(|id| self.queues.remove(id));
    }

    fn keep_released(&mut self, id: QueueId) -> Option<QueueId> {
        self.released.push_back(id);
        (self.released.len() > MAX_RELEASED).then(|| self.released.pop_front())?
    }
}
