//! A set of commands together with all that come before them, as a vector clock: for each chain, the
//! latest command that it has.

use super::progress::{Chain, Position, Progress, QueueId, UserEvent, UserEventId};
use smallvec::SmallVec;

/// A set with more chains than this gives up the oldest, and vouches for no order there.
const MAX_CHAINS: usize = 64;
const MAX_USER_EVENTS: usize = 32;

#[derive(Clone, Default)]
pub struct CommandSet {
    latest: SmallVec<[Position; 2]>,
    /// Those that hold some of it back.
    user_events: Vec<UserEventId>,
    /// Any command up to this one may be in it.
    pub floor: u64,
    /// It may be held back by user events that it does not list.
    pub has_lost_user_events: bool,
}

impl CommandSet {
    #[inline]
    pub(super) fn insert(&mut self, command: Position, progress: &Progress) {
        match self.latest.iter_mut().find(|known| known.chain == command.chain) {
            Some(known) => known.id = command.id.max(known.id),
            None if progress.has_ended(command) => {}
            None => self.latest.push(command),
        }
        if self.latest.len() > MAX_CHAINS
            && let Some(oldest) = (0..self.latest.len()).min_by_key(|&at| self.latest[at].id)
        {
            self.floor = self.floor.max(self.latest.swap_remove(oldest).id);
        }
    }

    pub(super) fn hold_back(&mut self, event: UserEventId, progress: &Progress) {
        if progress.user_events.contains_key(event) && !self.user_events.contains(&event) {
            match self.user_events.len() < MAX_USER_EVENTS {
                true => self.user_events.push(event),
                false => self.has_lost_user_events = true,
            }
        }
    }

    #[inline]
    pub(super) fn join(&mut self, other: &Self, progress: &Progress) {
        other.latest.iter().for_each(|&command| self.insert(command, progress));
        other.user_events.iter().for_each(|&event| self.hold_back(event, progress));
        self.floor = self.floor.max(other.floor);
        self.has_lost_user_events |= other.has_lost_user_events && !other.has_ended(progress);
    }

    /// Leaves out what has ended, and the chains of a queue that it has as a whole.
    #[inline]
    pub(super) fn prune(&mut self, whole: QueueId, progress: &Progress) {
        self.has_lost_user_events = self.has_lost_user_events && !self.has_ended(progress);
        let is_within = |chain: Chain| chain.queue == whole && chain.first != 0;
        self.latest.retain(|it| !is_within(it.chain) && !progress.has_ended(*it));
        self.user_events.retain(|&event| progress.user_events.contains_key(event));
    }

    /// Whether a command is in it for certain.
    #[inline]
    pub fn contains(&self, Position { chain, id }: Position) -> bool {
        let is_its = |known: Chain| known == chain || known == Chain::whole(chain.queue);
        self.latest.iter().any(|known| known.id >= id && is_its(known.chain))
    }

    /// Whether it has any command of the same queue.
    pub fn shares_queue_with(&self, command: Position) -> bool {
        self.latest.iter().any(|known| known.chain.queue == command.chain.queue)
    }

    /// The latest command of each chain, unless the host has seen it end.
    pub(super) fn unfinished(&self, progress: &Progress) -> impl Iterator<Item = Position> {
        self.latest.iter().copied().filter(|&command| !progress.has_ended(command))
    }

    pub(super) fn unset_user_events<'a>(
        &self,
        progress: &'a Progress,
    ) -> impl Iterator<Item = &'a UserEvent> {
        self.user_events.iter().filter_map(|&event| progress.user_events.get(event))
    }

    pub(super) fn has_ended(&self, progress: &Progress) -> bool {
        self.unfinished(progress).next().is_none()
            && self.unset_user_events(progress).next().is_none()
    }

    /// The host has learnt that all of it has ended, or it may have.
    pub(super) fn end(&self, is_certain: bool, progress: &mut Progress) {
        self.latest.iter().for_each(|&command| progress.end(command, is_certain));
    }
}
