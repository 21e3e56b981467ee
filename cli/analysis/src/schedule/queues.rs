//! Tracks which commands of a queue its next command, or a wait for the whole queue, depends on.
//!
//! The dependency graph drops commands that the host has seen finish. The schedule must keep them,
//! because a prediction may remove the wait through which the host saw that.

use super::order::TaskRefs;
use super::task::TaskRef;
use collector::api::{CommandKind, Role};
use model::Call;
use std::rc::Rc;

/// Once an out-of-order queue has this many independent commands, one join task replaces them.
const JOINED: usize = 32;

/// A task that ends when the last of its members ends.
pub struct Join {
    pub task_ref: Rc<TaskRef>,
    pub members: TaskRefs,
}

#[derive(Default)]
pub struct QueueTail {
    /// Tasks whose ends imply that all of the queue's commands have ended.
    ends: TaskRefs,
    barrier: Option<Rc<TaskRef>>,
}

impl QueueTail {
    /// Adds a command, and gives it its dependencies within the queue.
    pub fn add(
        &mut self,
        call: &Call,
        is_in_order: bool,
        task_ref: &Rc<TaskRef>,
        dependencies: &mut TaskRefs,
    ) -> Option<Box<Join>> {
        let kind = call.signature.command();
        let follows_all = is_in_order
            || (matches!(kind, Some(CommandKind::Marker | CommandKind::Barrier))
                && call.objects(Role::Waits).next().is_none());
        match follows_all {
            true => dependencies.extend(self.ends.drain(..)),
            false => dependencies.extend(self.barrier.clone()),
        }
        if kind == Some(CommandKind::Barrier) {
            self.barrier = Some(task_ref.clone());
        }
        let join = (self.ends.len() >= JOINED).then(|| self.join());
        self.ends.push(task_ref.clone());
        join
    }

    /// Gives a wait for the whole queue its dependency.
    pub fn finish(&mut self, dependencies: &mut TaskRefs) -> Option<Box<Join>> {
        let join = (self.ends.len() > 1).then(|| self.join());
        dependencies.extend(self.ends.iter().cloned());
        join
    }

    fn join(&mut self) -> Box<Join> {
        let join = Join { task_ref: Rc::default(), members: std::mem::take(&mut self.ends) };
        self.ends.push(join.task_ref.clone());
        Box::new(join)
    }
}
