//! A set of commands together with all that come before them, as a vector clock: for each chain, the
//! latest command that it has.

use super::progress::{Chain, Evidence, Position, Progress, QueueId, UserEvent, UserEventId};
use smallvec::SmallVec;

/// A command's set with more chains than this gives up the oldest, and vouches for no order there.
const MAX_CHAINS: usize = 64;
const MAX_USER_EVENTS: usize = 32;

#[derive(Clone, Default)]
pub struct CommandSet {
    /// Sorted by chain if there are more than [`MAX_CHAINS`], as there can be in a wait's set.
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
            None if progress.is_synchronised(command) => {}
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
        self.join_doubts(other, progress);
    }

    #[inline]
    fn join_doubts(&mut self, other: &Self, progress: &Progress) {
        other.user_events.iter().for_each(|&event| self.hold_back(event, progress));
        self.floor = self.floor.max(other.floor);
        self.has_lost_user_events |= other.has_lost_user_events && !other.is_synchronised(progress);
    }

    /// Joins a set in for [`Self::settle`], with no limit on the chains.
    pub(super) fn gather(&mut self, other: &Self, progress: &Progress) {
        self.latest.extend(other.unfinished(progress));
        self.join_doubts(other, progress);
    }

    /// Keeps the latest command of each chain that was gathered.
    pub(super) fn settle(&mut self) {
        self.latest.sort_unstable_by_key(|it| (it.chain, std::cmp::Reverse(it.id)));
        self.latest.dedup_by_key(|it| it.chain);
    }

    /// Leaves out what the host has synchronised with, and the chains of a queue that it has as a whole.
    #[inline]
    pub(super) fn prune(&mut self, whole: QueueId, progress: &Progress) {
        self.has_lost_user_events = self.has_lost_user_events && !self.is_synchronised(progress);
        let is_within = |chain: Chain| chain.queue == whole && chain.first != 0;
        self.latest.retain(|it| !is_within(it.chain) && !progress.is_synchronised(*it));
        self.user_events.retain(|&event| progress.user_events.contains_key(event));
    }

    /// Whether a command is in it for certain.
    #[inline]
    pub fn contains(&self, Position { chain, id }: Position) -> bool {
        if self.latest.len() > MAX_CHAINS {
            let reaches = |chain| {
                let found = self.latest.binary_search_by_key(&chain, |known| known.chain);
                found.is_ok_and(|at| self.latest[at].id >= id)
            };
            return reaches(chain) || reaches(Chain::whole(chain.queue));
        }
        let is_its = |known: Chain| known == chain || known == Chain::whole(chain.queue);
        self.latest.iter().any(|known| known.id >= id && is_its(known.chain))
    }

    /// Whether it has any command of the same queue.
    pub fn shares_queue_with(&self, command: Position) -> bool {
        self.latest.iter().any(|known| known.chain.queue == command.chain.queue)
    }

    /// The latest command of each chain, unless the host has synchronised with it.
    pub(super) fn unfinished(&self, progress: &Progress) -> impl Iterator<Item = Position> {
        self.latest.iter().copied().filter(|&command| !progress.is_synchronised(command))
    }

    pub(super) fn unset_user_events<'a>(
        &self,
        progress: &'a Progress,
    ) -> impl Iterator<Item = &'a UserEvent> {
        self.user_events.iter().filter_map(|&event| progress.user_events.get(event))
    }

    pub(super) fn is_synchronised(&self, progress: &Progress) -> bool {
        self.unfinished(progress).next().is_none()
            && self.unset_user_events(progress).next().is_none()
    }

    pub(super) fn learn(&self, evidence: Evidence, progress: &mut Progress) {
        self.latest.iter().for_each(|&command| progress.learn(command, evidence));
    }
}
