//! The graph of the commands that user events hold back, directly or through other commands. Each
//! command and each dependency is visited once, however many user events there are.

use super::command::Command;
use collector::api::handles::{cl_command_queue, cl_event};
use std::collections::{BTreeMap, BTreeSet};

/// Numbers user events and held commands, in the order of their calls.
type NodeId = u64;

/// A user event that is not set, or a held command.
struct Node {
    event: Option<usize>,
    command: Option<Box<Command>>,
    /// How many nodes it still waits for.
    holders: usize,
    dependents: Vec<NodeId>,
}

/// The held commands of one queue.
#[derive(Default)]
struct Queue {
    /// The latest command that all later ones wait for.
    barrier: Option<NodeId>,
    /// The latest command that waits for all earlier ones, and the commands after it.
    latest: BTreeSet<NodeId>,
}

#[derive(Default)]
pub struct HeldCommands {
    next: NodeId,
    nodes: BTreeMap<NodeId, Node>,
    events: BTreeMap<usize, NodeId>,
    queues: BTreeMap<cl_command_queue, Queue>,
    /// The nodes that wait for nothing any more.
    ready: BTreeSet<NodeId>,
    /// The user events that were set to an error.
    failed: BTreeSet<usize>,
    /// The allocations that commands have freed. Kernels before the given node can no longer reach them.
    freed: BTreeMap<u64, NodeId>,
    /// How many of the held commands are captured or checked.
    pub captured: usize,
}

impl HeldCommands {
    /// Whether no user event can hold back or cancel a command.
    pub fn is_idle(&self) -> bool {
        self.nodes.is_empty() && self.failed.is_empty()
    }

    pub fn has_commands(&self) -> bool {
        !self.queues.is_empty()
    }

    fn holders(&self, command: &Command) -> impl Iterator<Item = NodeId> {
        let of_queue = self.queues.get(&command.queue).into_iter().flat_map(|queue| {
            queue.barrier.iter().chain(queue.latest.iter().take_while(|_| command.follows_all))
        });
        command.waits.iter().filter_map(|it| self.events.get(&it.raw())).chain(of_queue).copied()
    }

    pub fn would_hold(&self, command: &Command) -> bool {
        self.holders(command).next().is_some()
    }

    pub fn would_cancel(&self, command: &Command) -> bool {
        command.waits.iter().any(|event| self.failed.contains(&event.raw()))
    }

    fn insert(&mut self, event: Option<usize>, command: Option<Box<Command>>, holders: &[NodeId]) {
        for holder in holders {
            self.nodes.entry(*holder).and_modify(|holder| holder.dependents.push(self.next));
        }
        self.events.extend(event.map(|event| (event, self.next)));
        let node = Node { event, command, holders: holders.len(), dependents: Vec::new() };
        self.nodes.insert(self.next, node);
        self.next += 1;
    }

    /// Follows the creation of any event, which may have the address of an earlier user event.
    pub fn add_event(&mut self, event: usize, is_user_event: bool) {
        self.events.remove(&event);
        self.failed.remove(&event);
        is_user_event.then(|| self.insert(Some(event), None, &[]));
    }

    /// Gives the command back if nothing holds it.
    pub fn add(&mut self, command: Box<Command>) -> Option<Box<Command>> {
        let holders: Vec<_> = self.holders(&command).collect();
        if holders.is_empty() {
            return Some(command);
        }
        let queue = self.queues.entry(command.queue).or_default();
        if command.follows_all {
            queue.latest.clear();
        }
        queue.latest.insert(self.next);
        queue.barrier = command.precedes_all.then_some(self.next).or(queue.barrier);
        self.captured += usize::from(command.runs_alone());
        self.insert(command.event.map(cl_event::raw), Some(command), &holders);
        None
    }

    /// Follows `clSetUserEventStatus`. True if a command waits for the event.
    pub fn set_user_event(&mut self, event: usize, has_failed: bool) -> bool {
        self.failed.extend(has_failed.then_some(event));
        let Some(&id) = self.events.get(&event) else { return false };
        self.ready.insert(id);
        self.nodes.get(&id).is_some_and(|node| !node.dependents.is_empty())
    }

    /// Follows a command that is about to free an allocation.
    pub fn note_freed(&mut self, address: usize) {
        self.freed.extend((self.captured > 0).then_some((address as u64, self.next)));
    }

    /// Takes the earliest command that can run now.
    pub fn take_next(&mut self) -> Option<Box<Command>> {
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
            let Some(mut command) = node.command else { continue };
            if let Some(queue) = self.queues.get_mut(&command.queue) {
                queue.barrier.take_if(|barrier| *barrier == id);
                queue.latest.remove(&id);
                if queue.latest.is_empty() {
                    self.queues.remove(&command.queue);
                }
            }
            self.captured -= usize::from(command.runs_alone());
            if let Some(plan) = &mut command.plan {
                plan.uses.retain(|address, _| self.freed.get(address).is_none_or(|&it| it <= id));
            }
            return Some(command);
        }
    }

    /// Takes every command, and forgets the user events.
    pub fn take_all(&mut self) -> Vec<Command> {
        std::mem::take(self).nodes.into_values().filter_map(|node| Some(*node.command?)).collect()
    }
}
