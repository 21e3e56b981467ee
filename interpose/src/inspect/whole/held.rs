//! The commands that a user event holds back. Each also waits for a gate, which is a user event of the
//! tracer's, so that they still run one at a time once the application lets them.

use super::plan::Plan;
use collector::format::capture::CallKey;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A command's place among the others.
#[derive(Clone, Default)]
pub struct Order {
    pub queue: usize,
    pub waits: Vec<usize>,
    /// It comes after all earlier commands of its queue, and all later ones come after it.
    pub follows_all: bool,
    pub precedes_all: bool,
}

pub struct Held {
    pub call: CallKey,
    pub order: Order,
    pub plan: Plan,
    /// The tracer has a reference to each. A call that blocks has no event yet.
    pub gate: Option<usize>,
    pub event: Option<usize>,
    /// For a call that blocks, which captures the rest itself.
    pub has_returned: Option<Arc<AtomicBool>>,
}

/// What the commands so far hold back.
#[derive(Default)]
struct Holders {
    events: BTreeSet<usize>,
    /// The queues that have held commands, and those in which one of them precedes all later ones.
    queues: BTreeSet<usize>,
    closed: BTreeSet<usize>,
}

impl Holders {
    fn hold(&self, order: &Order, unset: &BTreeSet<usize>) -> bool {
        order.waits.iter().any(|event| unset.contains(event) || self.events.contains(event))
            || self.closed.contains(&order.queue)
            || (order.follows_all && self.queues.contains(&order.queue))
    }

    fn add(&mut self, command: &Held) {
        self.events.extend(command.event);
        self.queues.insert(command.order.queue);
        self.closed.extend(command.order.precedes_all.then_some(command.order.queue));
    }
}

#[derive(Default)]
pub struct HeldCommands {
    /// In the order of their calls.
    all: Vec<Held>,
    holders: Holders,
    /// The application's user events that have not been set.
    pub unset: BTreeSet<usize>,
}

impl HeldCommands {
    pub fn would_hold(&self, order: &Order) -> bool {
        self.holders.hold(order, &self.unset)
    }

    pub fn add(&mut self, command: Held) {
        self.holders.add(&command);
        self.all.push(command);
    }

    /// Takes those that can run now that a user event is set, in their order.
    pub fn release(&mut self, event: usize) -> Vec<Held> {
        self.unset.remove(&event);
        self.holders = Holders::default();
        let mut released = Vec::new();
        for command in std::mem::take(&mut self.all) {
            if self.would_hold(&command.order) { self.add(command) } else { released.push(command) }
        }
        released
    }

    pub fn take_all(&mut self) -> Vec<Held> {
        self.holders = Holders::default();
        std::mem::take(&mut self.all)
    }
}
