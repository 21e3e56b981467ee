//! Records what waits, queries and callbacks tell the host, and how that orders later commands.

use super::builder::{EventSource, Graph};
use super::command_set::CommandSet;
use super::node::Node;
use super::progress::{Chain, Evidence, Position};
use crate::{Call, Outcome, Time};
use collector::api::constants::*;
use collector::api::{Action, Guarantee, Role, Subject, Type};

/// Whether one command is guaranteed to end before a later one starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CommandOrder {
    /// A queue, an event, a barrier or a wait on the host guarantees it.
    Certain,
    /// The only evidence is not a synchronization point, or is not proven by the trace.
    Weak(Evidence),
    None,
}

/// Queries.
impl Graph {
    /// Whether the host has seen the command end, even if only through a query.
    #[inline]
    pub fn has_ended(&self, command: &Node) -> bool {
        self.is_synchronised(command) || self.progress.has(command.position, Evidence::Poll)
    }

    /// Whether the host has any reason to think that the command has ended, however weak.
    pub fn may_have_ended(&self, command: &Node) -> bool {
        self.order_on_host(command) != CommandOrder::None
    }

    /// Whether the host has waited for it, so that all later commands see what it wrote.
    #[inline]
    pub fn is_synchronised(&self, command: &Node) -> bool {
        self.progress.is_synchronised(command.position)
    }

    pub fn are_all_synchronised(&self, commands: &CommandSet) -> bool {
        commands.is_synchronised(&self.progress)
    }

    /// How the host's waits order `earlier` before any command that starts from now on.
    pub fn order_on_host(&self, earlier: &Node) -> CommandOrder {
        use Evidence::*;
        let queue = self.progress.queues.get(earlier.position.chain.queue);
        if queue.is_some_and(|queue| queue.learnt.max(self.floor) < earlier.id) {
            return CommandOrder::None;
        }
        let has = |&evidence: &Evidence| {
            self.progress.has(earlier.position, evidence)
                || (evidence == Forgotten && earlier.id <= self.floor)
        };
        match [Wait, Unrecorded, Forgotten, Poll, BlockingWrite].into_iter().find(has) {
            Some(Wait) => CommandOrder::Certain,
            Some(evidence) => CommandOrder::Weak(evidence),
            None => CommandOrder::None,
        }
    }

    #[inline]
    pub fn order(&self, earlier: &Node, later: &Node) -> CommandOrder {
        if later.dependencies.contains(earlier.position) {
            return CommandOrder::Certain;
        }
        match self.order_on_host(earlier) {
            CommandOrder::Certain => CommandOrder::Certain,
            _ if earlier.id <= later.dependencies.floor => CommandOrder::Weak(Evidence::Forgotten),
            order => order,
        }
    }

    /// The order of `later` relative to one queue's commands `first` to `last`, if all have the same.
    pub fn order_of_all(&self, [first, last]: [&Node; 2], later: &Node) -> Option<CommandOrder> {
        let order = Some(self.order(first, later)).filter(|&it| it == self.order(last, later))?;
        let chain = first.position.chain;
        // A chain that the later command begins has no other command.
        let is_known = |it: Position| {
            it.chain.queue == chain.queue && it.id >= first.id && it.chain.first != later.id
        };
        let is_untouched = || {
            self.progress.queues.get(chain.queue).is_some_and(|queue| queue.learnt < first.id)
                && !later.dependencies.unfinished(&self.progress).any(is_known)
        };
        ((chain.first == 0 && chain == last.position.chain) || is_untouched()).then_some(order)
    }

    /// Whether `command` and all earlier commands of its queue end before `later` starts. Without
    /// `later`, whether they end before any new command starts.
    pub fn has_drained_up_to(&self, command: &Node, later: Option<&Node>) -> bool {
        let all = Position { chain: Chain::whole(command.position.chain.queue), id: command.id };
        self.progress.is_synchronised(all) || later.is_some_and(|it| it.dependencies.contains(all))
    }

    /// Whether commands count as synchronised only because their queues were released long ago.
    pub fn has_forgotten_queues(&self) -> bool {
        self.progress.has_forgotten_queues
    }
}

/// Updates.
impl Graph {
    /// Applies what the host has learnt from the calls that have returned by `now`.
    #[inline]
    pub(crate) fn advance_to(&mut self, now: Time) {
        while let Some((_, commands, evidence)) = self.coming.pop_front_if(|it| it.0 <= now) {
            commands.learn(evidence, &mut self.progress);
            self.floor = self.floor.max(commands.floor);
        }
    }

    pub(super) fn learn_at(&mut self, time: Time, commands: CommandSet, evidence: Evidence) {
        let position = self.coming.partition_point(|it| it.0 <= time);
        self.coming.insert(position, (time, commands, evidence));
    }

    /// The commands that a blocking call waits for. A blocking write may return before they end.
    pub(crate) fn awaited(&self, call: &Call, command: Option<&Node>) -> Option<CommandSet> {
        match call.signature.action {
            Action::Finish => Some(self.queues.get(&call.object(Type::Queue)?)?.all.clone()),
            Action::WaitForEvents => {
                let mut all = self.behind(call.objects(Role::Waits), call, CommandSet::gather);
                all.settle(&self.progress);
                Some(all)
            }
            _ => Some(command?.dependencies.clone()),
        }
    }

    pub(crate) fn wait(&mut self, call: &Call, awaited: CommandSet) {
        self.flush(call.object(Type::Queue), call);
        if call.signature.action == Action::WaitForEvents {
            for event in call.objects(Role::Waits).flatten() {
                self.flush(self.signal(event).and_then(EventSource::queue), call);
            }
        }
        let evidence = match call.signature.guarantee {
            // A wait that fails may still have waited.
            _ if call.failed() => Evidence::Unrecorded,
            Some(Guarantee::Completion) => Evidence::Wait,
            Some(Guarantee::HostMemoryFree) => Evidence::BlockingWrite,
            _ => Evidence::Unrecorded,
        };
        match call.outcome {
            Outcome::Returned(end) => self.learn_at(end, awaited, evidence),
            Outcome::Unknown => self.learn_at(call.start, awaited, Evidence::Unrecorded),
            Outcome::NeverReturned | Outcome::InProgress => {}
        }
    }

    /// Adds a successful call that neither enqueues nor waits.
    pub(crate) fn add(&mut self, call: &Call) -> Option<()> {
        let evidence = match call.signature.guarantee {
            // A successful profiling query shows that the command has ended.
            Some(Guarantee::Status)
                if call.signature.action == Action::Query(Subject::Profiling) =>
            {
                call.outcome.end().and(Some(Evidence::Poll))?
            }
            Some(Guarantee::Status) if call.asks(CL_EVENT_COMMAND_EXECUTION_STATUS) => {
                match call.answer()? as i32 {
                    CL_COMPLETE => Evidence::Poll,
                    // A command can fail while those before it still run.
                    ..0 => Evidence::Unrecorded,
                    _ => return None,
                }
            }
            Some(Guarantee::Callback)
                if call.word(Type::ExecutionStatus)? as i32 == CL_COMPLETE =>
            {
                Evidence::Unrecorded
            }
            _ => return self.change(call),
        };
        let ended = self.behind([call.object(Type::Event)].into_iter(), call, CommandSet::join);
        self.learn_at(call.start, ended, evidence);
        Some(())
    }
}
