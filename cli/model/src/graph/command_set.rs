//! A set of commands with all their dependencies, as a vector clock: the latest command of each chain.

use super::progress::{Chain, Evidence, HostKnowledge, Position, QueueId, UserEvent, UserEventId};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::sync::{Arc, Weak};

/// Beyond this many chains, a set moves them to a shared list, so that each command need not copy them.
const FEW_CHAINS: usize = 32;

/// Beyond this many chains, a command's set drops the oldest, and its order relative to them is unknown.
const MAX_CHAINS: usize = 1024;
const MAX_USER_EVENTS: usize = 32;

/// The chains that did not fit into a set itself.
struct Shared {
    /// Sorted by chain, and never empty.
    latest: Vec<Position>,
    /// The lists that it was merged from, which it need not be merged with again.
    sources: [Weak<Shared>; 2],
}

impl Shared {
    fn includes(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        Arc::ptr_eq(self, other) || self.sources.iter().any(|it| it.as_ptr() == Arc::as_ptr(other))
    }

    fn contains(&self, Position { chain, id }: Position) -> bool {
        [chain, Chain::whole(chain.queue)].iter().any(|chain| {
            let found = self.latest.binary_search_by_key(chain, |known| known.chain);
            found.is_ok_and(|at| self.latest[at].id >= id)
        })
    }
}

#[derive(Clone, Default)]
pub struct CommandSet {
    latest: SmallVec<[Position; 2]>,
    shared: Option<Arc<Shared>>,
    /// The user events that hold some of the commands back.
    user_events: Vec<UserEventId>,
    /// Any command up to this id may be in the set, even if it is not listed.
    pub floor: u64,
    /// It may be held back by user events that it does not list.
    pub has_lost_user_events: bool,
}

impl CommandSet {
    #[inline]
    pub(super) fn insert(&mut self, command: Position, progress: &HostKnowledge) {
        match self.latest.iter_mut().find(|known| known.chain == command.chain) {
            Some(known) => known.id = command.id.max(known.id),
            None if progress.is_synchronised(command) => {}
            None if self.shared.as_ref().is_some_and(|it| it.contains(command)) => {}
            None => self.latest.push(command),
        }
        if self.latest.len() > FEW_CHAINS {
            let own = std::mem::take(&mut self.latest);
            self.share(&own, None, MAX_CHAINS, progress);
        }
    }

    /// Replaces the shared list by its union with `more` and `other`, keeping at most `limit` chains.
    #[cold]
    fn share(
        &mut self,
        more: &[Position],
        other: Option<&Arc<Shared>>,
        limit: usize,
        progress: &HostKnowledge,
    ) {
        let lists = [self.shared.as_ref(), other];
        let all = lists.into_iter().flatten().flat_map(|it| &it.latest).chain(more);
        let mut latest: Vec<_> = all.copied().filter(|&it| !progress.is_synchronised(it)).collect();
        latest.sort_by_key(|it| (it.chain, Reverse(it.id)));
        latest.dedup_by_key(|it| it.chain);
        if let Some(excess) = latest.len().saturating_sub(limit).checked_sub(1) {
            let mut ids: Vec<_> = latest.iter().map(|it| it.id).collect();
            let floor = *ids.select_nth_unstable(excess).1;
            latest.retain(|it| it.id > floor);
            self.floor = self.floor.max(floor);
        }
        latest.shrink_to_fit();
        let same = lists.into_iter().flatten().find(|it| it.latest == latest).cloned();
        let sources = lists.map(|it| it.map_or_else(Weak::new, Arc::downgrade));
        self.shared = same.or((!latest.is_empty()).then(|| Arc::new(Shared { latest, sources })));
    }

    /// Removes synchronised commands from the shared list, if its first command is synchronised.
    #[inline]
    pub(super) fn shed(&mut self, progress: &HostKnowledge) {
        if self.shared.as_ref().is_some_and(|it| progress.is_synchronised(it.latest[0])) {
            self.share(&[], None, MAX_CHAINS, progress);
        }
    }

    fn all(&self) -> impl Iterator<Item = Position> {
        self.latest.iter().chain(self.shared.iter().flat_map(|it| &it.latest)).copied()
    }

    pub(super) fn hold_back(&mut self, event: UserEventId, progress: &HostKnowledge) {
        if progress.user_events.contains_key(event) && !self.user_events.contains(&event) {
            match self.user_events.len() < MAX_USER_EVENTS {
                true => self.user_events.push(event),
                false => self.has_lost_user_events = true,
            }
        }
    }

    #[inline]
    pub(super) fn join(&mut self, other: &Self, progress: &HostKnowledge) {
        match (&self.shared, &other.shared) {
            (_, None) => {}
            (Some(own), Some(more)) if own.includes(more) => {}
            (Some(own), Some(more)) if !more.includes(own) => {
                self.share(&[], Some(more), MAX_CHAINS, progress)
            }
            (_, Some(more)) => {
                // Drop the chains that the shared list covers, which would soon force a copy of it.
                self.latest.retain(|it| !more.contains(*it));
                self.shared = Some(more.clone());
            }
        }
        other.latest.iter().for_each(|&command| self.insert(command, progress));
        self.join_doubts(other, progress);
    }

    #[inline]
    fn join_doubts(&mut self, other: &Self, progress: &HostKnowledge) {
        other.user_events.iter().for_each(|&event| self.hold_back(event, progress));
        self.floor = self.floor.max(other.floor);
        self.has_lost_user_events |= other.has_lost_user_events && !other.is_synchronised(progress);
    }

    /// Adds a set without limiting the number of chains. Call [`Self::settle`] afterwards.
    pub(super) fn gather(&mut self, other: &Self, progress: &HostKnowledge) {
        self.latest
            .extend(other.latest.iter().copied().filter(|&it| !progress.is_synchronised(it)));
        match (&self.shared, &other.shared) {
            (None, more) => self.shared.clone_from(more),
            (Some(own), Some(more)) if !own.includes(more) => {
                self.share(&[], Some(more), usize::MAX, progress)
            }
            _ => {}
        }
        self.join_doubts(other, progress);
    }

    /// Sorts what [`Self::gather`] added, so that it is quick to search.
    pub(super) fn settle(&mut self, progress: &HostKnowledge) {
        if self.latest.len() > FEW_CHAINS {
            let own = std::mem::take(&mut self.latest);
            self.share(&own, None, usize::MAX, progress);
        }
    }

    /// Removes synchronised commands, and the chains of the queue `whole`, all of which is in the set.
    #[inline]
    pub(super) fn prune(&mut self, whole: QueueId, progress: &HostKnowledge) {
        self.has_lost_user_events = self.has_lost_user_events && !self.is_synchronised(progress);
        let is_within = |chain: Chain| chain.queue == whole && chain.first != 0;
        self.latest.retain(|it| !is_within(it.chain) && !progress.is_synchronised(*it));
        self.shed(progress);
        self.user_events.retain(|&event| progress.user_events.contains_key(event));
    }

    /// Whether a command is certain to be in the set.
    #[inline]
    pub fn contains(&self, Position { chain, id }: Position) -> bool {
        let is_its = |known: Chain| known == chain || known == Chain::whole(chain.queue);
        self.latest.iter().any(|known| known.id >= id && is_its(known.chain))
            || self.shared.as_ref().is_some_and(|it| it.contains(Position { chain, id }))
    }

    /// Whether it has any command of the same queue.
    pub fn shares_queue_with(&self, command: Position) -> bool {
        self.all().any(|known| known.chain.queue == command.chain.queue)
    }

    /// The latest command of each chain, unless the host has synchronised with it.
    pub(super) fn unfinished(&self, progress: &HostKnowledge) -> impl Iterator<Item = Position> {
        self.all().filter(|&command| !progress.is_synchronised(command))
    }

    pub(super) fn unset_user_events<'a>(
        &self,
        progress: &'a HostKnowledge,
    ) -> impl Iterator<Item = &'a UserEvent> {
        self.user_events.iter().filter_map(|&event| progress.user_events.get(event))
    }

    pub(super) fn is_synchronised(&self, progress: &HostKnowledge) -> bool {
        self.unfinished(progress).next().is_none()
            && self.unset_user_events(progress).next().is_none()
    }

    pub(super) fn learn(&self, evidence: Evidence, progress: &mut HostKnowledge) {
        self.all().for_each(|command| progress.learn(command, evidence));
    }
}
