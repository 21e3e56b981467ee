//! Knows which commands a user event holds back, directly or through other commands. Each command
//! and each dependency is visited once, however many user events there are.

use super::Inspector;
use crate::arguments::Args;
use crate::driver::{Driver, cl};
use collector::api::constants::*;
use collector::api::{CommandKind, Role, Type};
use std::collections::{BTreeMap, BTreeSet};

/// A command's place among the others.
#[derive(Clone, Default)]
pub struct Order {
    pub queue: usize,
    pub waits: Vec<usize>,
    /// It comes after all earlier commands of its queue.
    follows_all: bool,
    /// All later commands of its queue come after it.
    precedes_all: bool,
}

pub fn is_in_order(driver: &Driver, queue: usize) -> bool {
    let flags = driver.word(cl!(clGetCommandQueueInfo), queue, CL_QUEUE_PROPERTIES).unwrap_or(0);
    flags as u64 & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

impl Order {
    /// None unless the call enqueues a command, with a valid queue and a valid wait list.
    pub fn of(inspector: &Inspector, driver: &Driver, args: Args, queue: usize) -> Option<Self> {
        let kind = args.function().command()?;
        let waits = if args.kind(Role::Waits).is_some() { args.wait_list()? } else { Vec::new() };
        inspector.tracked(|tracked| tracked.is(queue, Type::Queue)).then_some(())?;
        let is_in_order = is_in_order(driver, queue);
        let is_ordering = matches!(kind, CommandKind::Marker | CommandKind::Barrier);
        let follows_all = is_in_order || (is_ordering && waits.is_empty());
        let precedes_all = is_in_order || kind == CommandKind::Barrier;
        Some(Self { queue, waits, follows_all, precedes_all })
    }
}

/// Counts user events and held commands, in the order of their calls.
type Id = u64;

/// A user event that is not set, or a held command.
struct Node<T> {
    event: Option<usize>,
    /// With its queue.
    command: Option<(usize, T)>,
    /// How many nodes it still waits for.
    holders: usize,
    dependents: Vec<Id>,
}

/// The held commands of one queue.
#[derive(Default)]
struct Queue {
    /// The latest that precedes all later ones.
    barrier: Option<Id>,
    /// The latest that follows all earlier ones, and those since.
    latest: BTreeSet<Id>,
}

/// `T` is what the caller keeps of each held command.
pub struct Holds<T> {
    next: Id,
    nodes: BTreeMap<Id, Node<T>>,
    events: BTreeMap<usize, Id>,
    queues: BTreeMap<usize, Queue>,
    /// The nodes that wait for nothing any more.
    ready: BTreeSet<Id>,
}

impl<T> Default for Holds<T> {
    fn default() -> Self {
        Self {
            next: 0,
            nodes: BTreeMap::new(),
            events: BTreeMap::new(),
            queues: BTreeMap::new(),
            ready: BTreeSet::new(),
        }
    }
}

impl<T> Holds<T> {
    pub fn has_user_events(&self) -> bool {
        !self.nodes.is_empty()
    }

    pub fn has_commands(&self) -> bool {
        !self.queues.is_empty()
    }

    fn holders(&self, order: &Order) -> impl Iterator<Item = Id> {
        let of_queue = self.queues.get(&order.queue).into_iter().flat_map(|queue| {
            queue.barrier.iter().chain(queue.latest.iter().take_while(|_| order.follows_all))
        });
        order.waits.iter().filter_map(|event| self.events.get(event)).chain(of_queue).copied()
    }

    pub fn would_hold(&self, order: &Order) -> bool {
        self.holders(order).next().is_some()
    }

    fn insert(&mut self, event: Option<usize>, command: Option<(usize, T)>, holders: &[Id]) -> Id {
        let id = self.next;
        self.next += 1;
        for holder in holders {
            self.nodes.entry(*holder).and_modify(|holder| holder.dependents.push(id));
        }
        self.events.extend(event.map(|event| (event, id)));
        let node = Node { event, command, holders: holders.len(), dependents: Vec::new() };
        self.nodes.insert(id, node);
        id
    }

    pub fn add_user_event(&mut self, event: usize) {
        self.insert(Some(event), None, &[]);
    }

    /// Drivers reuse addresses: a command's event may have that of a user event that was never set.
    pub fn forget(&mut self, event: usize) {
        self.events.remove(&event);
    }

    /// Gives the command back if nothing holds it.
    pub fn add(&mut self, order: &Order, event: Option<usize>, command: T) -> Option<T> {
        let holders: Vec<_> = self.holders(order).collect();
        if holders.is_empty() {
            return Some(command);
        }
        let id = self.insert(event, Some((order.queue, command)), &holders);
        let queue = self.queues.entry(order.queue).or_default();
        if order.follows_all {
            queue.latest.clear();
        }
        queue.latest.insert(id);
        queue.barrier = order.precedes_all.then_some(id).or(queue.barrier);
        None
    }

    /// Follows the setting of a user event. True if any command waits for it.
    pub fn set(&mut self, event: usize) -> bool {
        let Some(&id) = self.events.get(&event) else { return false };
        self.ready.insert(id);
        self.nodes.get(&id).is_some_and(|node| !node.dependents.is_empty())
    }

    /// Takes the earliest command that can run now.
    pub fn release(&mut self) -> Option<T> {
        loop {
            let id = self.ready.pop_first()?;
            let Some(node) = self.nodes.remove(&id) else { continue };
            if let Some(event) = node.event.filter(|event| self.events.get(event) == Some(&id)) {
                self.events.remove(&event);
            }
            for dependent in node.dependents {
                let Some(waiting) = self.nodes.get_mut(&dependent) else { continue };
                waiting.holders -= 1;
                self.ready.extend((waiting.holders == 0).then_some(dependent));
            }
            let Some((handle, command)) = node.command else { continue };
            if let Some(queue) = self.queues.get_mut(&handle) {
                queue.barrier.take_if(|barrier| *barrier == id);
                queue.latest.remove(&id);
                if queue.latest.is_empty() {
                    self.queues.remove(&handle);
                }
            }
            return Some(command);
        }
    }

    pub fn commands(&mut self) -> impl Iterator<Item = &mut T> {
        self.nodes.values_mut().filter_map(|node| Some(&mut node.command.as_mut()?.1))
    }

    pub fn take_all(&mut self) -> Vec<T> {
        std::mem::take(self).nodes.into_values().filter_map(|node| Some(node.command?.1)).collect()
    }
}
