//! A command in the dependency graph, and the edges that lead to it.

use super::command_set::CommandSet;
use super::progress::Position;
use crate::{Object, Site, Work};
use serde::Serialize;
use std::sync::Arc;

/// Why a command or a wait comes after something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeKind {
    /// It is the next command of an in-order queue.
    QueueOrder,
    /// Its wait list has the other's event.
    WaitList,
    /// One of the two is a barrier or a marker of an out-of-order queue.
    Barrier,
    /// Its wait list has a user event.
    UserEvent,
    /// It waits for a semaphore that the other signals.
    Semaphore,
    /// The host waits for the other.
    HostWait,
}

/// One direct dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Edge {
    pub kind: EdgeKind,
    /// The event, the queue or the semaphore. None for a handle that the trace does not know.
    pub through: Option<Object>,
    /// The call that enqueued the other command, or that created the user event.
    pub call: Option<u64>,
}

pub struct Node {
    /// The id of its enqueue call.
    pub id: u64,
    pub site: Site,
    /// Its kernel's name, or else its type in plain words.
    pub label: Arc<str>,
    pub is_kernel: bool,
    pub work: Work,
    pub queue: Object,
    pub position: Position,
    /// The command itself, and all commands that must end before it starts.
    pub dependencies: CommandSet,
    /// The command before it in an in-order queue, or else the latest barrier.
    pub(super) follows: Option<(EdgeKind, u64)>,
}

impl Node {
    /// The command before it, if its queue is in order.
    pub fn previous(&self) -> Option<u64> {
        self.follows.filter(|(kind, _)| *kind == EdgeKind::QueueOrder).map(|(_, id)| id)
    }

    /// As "kernel `blur`" or "the read buffer".
    pub fn title(&self) -> String {
        if self.is_kernel {
            format!("kernel `{}`", crate::readable(&self.label))
        } else {
            format!("the {}", self.label)
        }
    }
}
