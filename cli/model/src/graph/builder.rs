//! Builds the dependency graph call by call, and answers queries about it.

use super::command_set::CommandSet;
use super::ends::ChainEnds;
use super::node::{Edge, EdgeKind, Node};
use super::progress::{
    Chain, Evidence, HostKnowledge, Position, QueueId, QueueProgress, UserEvent, UserEventId,
};
use crate::values::object_map::ObjectMap;
use crate::{Call, Object, Site, Time, Work};
use collector::api::constants::*;
use collector::api::{Action, CommandKind, Role, Type};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

/// An event keeps its command's node until this many later events exist, even if the command has ended.
const MAX_RECENT: usize = 4096;

#[derive(Default)]
pub struct QueueState {
    pub(super) id: QueueId,
    /// The queue's properties, as the application requested them.
    pub properties: u64,
    /// The commands that every new command must follow, with the id of the barrier that requires it.
    fence: (CommandSet, Option<u64>),
    /// All of its commands.
    pub(super) all: CommandSet,
    /// The last command of each chain. It is used only for an out-of-order queue.
    ends: ChainEnds,
}

impl QueueState {
    fn new(progress: &mut HostKnowledge, properties: u64) -> Self {
        Self { id: progress.queues.insert(QueueProgress::default()), properties, ..Self::default() }
    }

    pub fn is_in_order(&self) -> bool {
        self.properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }
}

/// What an event stands for.
pub enum EventSource {
    /// A command, and whether it is still the last of its chain.
    Command(Arc<Node>, bool),
    /// A command that the host saw end long ago: the id of its call, and the number of its queue.
    Ended(u64, u64),
    /// A user event, and the id of the call that created it.
    User(UserEventId, u64),
}

impl EventSource {
    /// The id of the call that created the event.
    pub fn origin(&self) -> u64 {
        match self {
            Self::Command(command, _) => command.id,
            Self::Ended(call, _) | Self::User(_, call) => *call,
        }
    }

    /// The queue of the event's command.
    pub fn queue(&self) -> Option<Object> {
        match *self {
            Self::Command(ref command, _) => Some(command.queue),
            Self::Ended(_, number) => Some(Object { kind: Type::Queue, number }),
            Self::User(..) => None,
        }
    }
}

/// The dependency graph of one process.
#[derive(Default)]
pub struct Graph {
    pub(super) progress: HostKnowledge,
    pub(super) queues: FxHashMap<Object, QueueState>,
    pub(super) events: ObjectMap<EventSource>,
    /// The events of the latest commands, the oldest first.
    recent: VecDeque<Object>,
    /// The command that last signalled each semaphore.
    semaphores: FxHashMap<Object, Arc<Node>>,
    /// What the host will know once each unfinished wait has returned, sorted by return time. Until then,
    /// the calls of other threads cannot rely on it.
    pub(super) coming: VecDeque<(Time, CommandSet, Evidence)>,
    /// For commands up to this id, the graph cannot tell whether the host knows that they have ended.
    pub(super) floor: u64,
}

/// Queries.
impl Graph {
    pub fn queue(&self, queue: Object) -> Option<&QueueState> {
        self.queues.get(&queue)
    }

    pub fn signal(&self, event: Object) -> Option<&EventSource> {
        self.events.get(event)
    }

    pub fn was_flushed(&self, command: &Node) -> bool {
        let queue = self.progress.queues.get(command.position.chain.queue);
        queue.is_none_or(|queue| queue.flushed >= command.id)
    }

    /// The user events that hold some of the commands back.
    pub fn unset_user_events(&self, commands: &CommandSet) -> impl Iterator<Item = &UserEvent> {
        commands.unset_user_events(&self.progress)
    }

    pub fn is_held_back(&self, commands: &CommandSet) -> bool {
        commands.has_lost_user_events || self.unset_user_events(commands).next().is_some()
    }

    /// Whether `commands` are exactly the unfinished commands of one queue.
    pub fn drains_only(&self, commands: &CommandSet, queue: &QueueState) -> bool {
        let (chain, id) = (Chain::whole(queue.id), self.last_of(queue));
        commands.contains(Position { chain, id })
            && !self.is_held_back(commands)
            && commands.unfinished(&self.progress).all(|it| it.chain.queue == queue.id)
    }

    /// Whether `commands` include one that was enqueued on this queue after the call with this id.
    pub fn reaches_beyond(&self, commands: &CommandSet, queue: &QueueState, call: u64) -> bool {
        commands.contains(Position { chain: Chain::whole(queue.id), id: call + 1 })
    }

    fn last_of(&self, queue: &QueueState) -> u64 {
        self.progress.queues.get(queue.id).map_or(0, |queue| queue.last)
    }

    /// The direct dependencies of the current call, or of the `command` that it enqueues.
    pub fn edges<'a>(
        &'a self,
        call: &'a Call,
        command: Option<&'a Node>,
    ) -> impl Iterator<Item = Edge> + 'a {
        let listed = call.objects(Role::Waits).map(move |through| {
            let signal = through.and_then(|event| self.signal(event));
            let kind = match (signal, command) {
                (Some(EventSource::User(..)), _) => EdgeKind::UserEvent,
                (_, Some(_)) => EdgeKind::WaitList,
                (_, None) => EdgeKind::HostWait,
            };
            Edge { kind, through, call: signal.map(EventSource::origin) }
        });
        let signalled = call.objects(Role::AwaitsSemaphores).map(|through| {
            let signaller = through.and_then(|semaphore| self.semaphores.get(&semaphore));
            Edge { kind: EdgeKind::Semaphore, through, call: signaller.map(|it| it.id) }
        });
        let through = command.map(|command| command.queue).or_else(|| call.object(Type::Queue));
        // Where calls were left out, the command before may not be in the trace.
        let queue = through.and_then(|it| self.queue(it)).filter(|_| !call.process.is_partial());
        let earlier = queue.into_iter().flat_map(move |queue| self.earlier(call, command, queue));
        let earlier = earlier.map(move |(kind, id)| Edge { kind, through, call: Some(id) });
        listed.chain(signalled).chain(earlier)
    }

    /// The commands of its own queue that a call or its command waits for directly.
    fn earlier<'a>(
        &'a self,
        call: &'a Call,
        command: Option<&Node>,
        queue: &'a QueueState,
    ) -> impl Iterator<Item = (EdgeKind, u64)> + use<'a> {
        let (follows, kind) = match command {
            Some(it) if queue.is_in_order() || !call.awaits_whole_queue() => (it.follows, None),
            Some(_) => (None, Some(EdgeKind::Barrier)),
            None => (None, (call.signature.action == Action::Finish).then_some(EdgeKind::HostWait)),
        };
        let last = Position { chain: Chain::whole(queue.id), id: self.last_of(queue) };
        let all = kind.filter(|_| !self.progress.is_synchronised(last)).map(move |kind| {
            let ends = queue.ends.of(queue.id).chain(queue.is_in_order().then_some(last));
            let unfinished =
                ends.filter(|it| it.id != call.id && !self.progress.is_synchronised(*it));
            unfinished.map(move |it| (kind, it.id))
        });
        follows.into_iter().chain(all.into_iter().flatten())
    }
}

/// Updates.
impl Graph {
    /// Frees the nodes of old, finished events, in case the application never releases them.
    fn forget_ended(&mut self) {
        while self.recent.len() > MAX_RECENT {
            if let Some(signal) = self.events.get_mut(self.recent[0])
                && let EventSource::Command(command, _) = signal
            {
                let set = &command.dependencies;
                if set.is_synchronised(&self.progress) && set.floor <= self.floor {
                    *signal = EventSource::Ended(command.id, command.queue.number);
                } else {
                    // It has not ended, so move it to the back, where it blocks no other event.
                    return self.recent.rotate_left(1);
                }
            }
            self.recent.pop_front();
        }
    }

    /// All commands that must end before the events complete. An unknown event may stand for any command.
    pub(super) fn behind(
        &self,
        events: impl Iterator<Item = Option<Object>>,
        call: &Call,
        join: impl Fn(&mut CommandSet, &CommandSet, &HostKnowledge),
    ) -> CommandSet {
        let mut all = CommandSet::default();
        for event in events {
            match event.and_then(|event| self.events.get(event)) {
                Some(EventSource::Command(it, _)) => {
                    join(&mut all, &it.dependencies, &self.progress)
                }
                Some(EventSource::Ended(..)) => {}
                Some(EventSource::User(event, _)) => all.hold_back(*event, &self.progress),
                None => all.floor = call.id - 1,
            }
        }
        all
    }

    /// The chain of an out-of-order queue that a command continues.
    fn continue_chain(&mut self, call: &Call, queue: Object) -> Option<Chain> {
        call.objects(Role::Waits).find_map(|event| match self.events.get_mut(event?)? {
            EventSource::Command(it, is_last @ true)
                if it.queue == queue && it.position.chain.first != 0 =>
            {
                *is_last = false;
                Some(it.position.chain)
            }
            _ => None,
        })
    }

    /// Adds the command of a successful enqueue call. `is_kernel` says whether `label` is a kernel's name.
    pub(crate) fn enqueue(
        &mut self,
        call: &Call,
        (object, site): (Object, Site),
        (label, is_kernel): (Arc<str>, bool),
        work: Work,
    ) -> Arc<Node> {
        let id = call.id;
        let mut dependencies = self.behind(call.objects(Role::Waits), call, CommandSet::join);
        let semaphores = call.objects(Role::AwaitsSemaphores).flatten();
        for signaller in semaphores.filter_map(|semaphore| self.semaphores.get(&semaphore)) {
            dependencies.join(&signaller.dependencies, &self.progress);
        }
        let is_in_order = self.queues.get(&object).is_none_or(QueueState::is_in_order);
        let continued = (!is_in_order).then(|| self.continue_chain(call, object)).flatten();
        let progress = &mut self.progress;
        let queue = self.queues.entry(object).or_insert_with(|| QueueState::new(progress, 0));
        let whole = Position { chain: Chain::whole(queue.id), id };
        let last = progress.queues.get_mut(queue.id).map(|it| std::mem::replace(&mut it.last, id));

        let (position, follows) = if is_in_order {
            dependencies.join(&queue.all, progress);
            (whole, last.filter(|&last| last != 0).map(|last| (EdgeKind::QueueOrder, last)))
        } else {
            queue.fence.0.shed(progress);
            let earlier = if call.awaits_whole_queue() { &queue.all } else { &queue.fence.0 };
            dependencies.join(earlier, progress);
            let chain = continued.unwrap_or(Chain { queue: queue.id, first: id });
            let previous = Position { id: last.unwrap_or(0), ..whole };
            queue.ends.add(Position { chain, id }, previous, call.awaits_whole_queue(), progress);
            (Position { chain, id }, queue.fence.1.map(|barrier| (EdgeKind::Barrier, barrier)))
        };
        dependencies.shed(progress);
        dependencies.insert(position, progress);
        if call.signature.command() == Some(CommandKind::Barrier) {
            queue.fence = (dependencies.clone(), Some(id));
        }
        queue.all.prune(queue.id, progress);
        queue.all.join(&dependencies, progress);
        if !is_in_order {
            queue.all.insert(whole, progress);
            queue.all.prune(queue.id, progress);
        }

        let queue = object;
        let node =
            Node { id, site, label, is_kernel, work, queue, position, dependencies, follows };
        let node = Arc::new(node);
        for event in call.objects(Role::Creates).flatten() {
            self.events.insert(event, EventSource::Command(node.clone(), true));
            self.recent.push_back(event);
            self.forget_ended();
        }
        let semaphores = call.objects(Role::SignalsSemaphores).flatten();
        self.semaphores.extend(semaphores.map(|semaphore| (semaphore, node.clone())));
        node
    }

    pub(super) fn flush(&mut self, queue: Option<Object>, call: &Call) -> Option<()> {
        self.progress.queues.get_mut(self.queues.get(&queue?)?.id)?.flushed = call.id;
        Some(())
    }

    pub(super) fn change(&mut self, call: &Call) -> Option<()> {
        match (call.signature.action, call.signature.result) {
            (Action::Flush, _) => self.flush(call.object(Type::Queue), call)?,
            (Action::SetUserEventStatus, _) => {
                if let EventSource::User(id, _) = self.events.get(call.object(Type::Event)?)? {
                    self.progress.user_events.remove(*id);
                }
            }
            (Action::SetQueueProperty, _) => {
                let queue = self.queues.get_mut(&call.object(Type::Queue)?)?;
                match (call.word(Type::QueueFlags)?, call.word(Type::Bool)?) {
                    (bits, 0) => queue.properties &= !bits,
                    (bits, _) => queue.properties |= bits,
                }
                // Changing the execution order makes the call wait for all earlier commands.
                if call.word(Type::QueueFlags)? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
                    let all = queue.all.clone();
                    queue.fence.0 = all.clone();
                    self.learn_at(call.outcome.end()?, all, Evidence::Unrecorded);
                }
            }
            (action, Some(Type::Event)) => {
                let (event, created) = (call.created()?, call.site());
                // An event from another source, such as an OpenGL fence, holds no command back.
                let id = (action == Action::CreateUserEvent)
                    .then(|| self.progress.user_events.insert(UserEvent { event, created }));
                self.events.insert(event, EventSource::User(id.unwrap_or_default(), call.id));
            }
            (_, Some(Type::Queue)) => {
                let queue = QueueState::new(&mut self.progress, call.queue_flags());
                self.queues.insert(call.created()?, queue);
            }
            // Releasing a queue flushes it.
            _ if call.signature.has(Role::Releases) => {
                self.flush(call.object(Type::Queue), call)?
            }
            _ => {}
        }
        Some(())
    }

    /// Drops an object whose last reference the application has released.
    pub(crate) fn forget(&mut self, object: Object) {
        match object.kind {
            Type::Event => _ = self.events.remove(object),
            Type::Queue => _ = self.queues.remove(&object).map(|it| self.progress.release(it.id)),
            _ => _ = self.semaphores.remove(&object),
        }
    }
}
