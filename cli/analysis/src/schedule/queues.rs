//! Tracks which commands of a queue its next command, or a wait for the whole queue, depends on.
//!
//! The dependency graph drops commands that the host has seen finish. The schedule must keep them,
//! because a prediction may remove the wait through which the host saw that.

use super::task::{Join, TaskRef, TaskRefs};
use collector::api::CommandKind;
use model::Call;
use std::rc::Rc;

/// Once an out-of-order queue has this many independent commands, one join task replaces them.
const JOINED: usize = 32;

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
        match is_in_order || call.awaits_whole_queue() {
            true => dependencies.extend(self.ends.drain(..)),
            false => dependencies.extend(self.barrier.clone()),
        }
        if call.signature.command() == Some(CommandKind::Barrier) {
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
