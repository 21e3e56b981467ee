//! Tracks the commands whose memory the host can access directly.

use model::graph::{Graph, Node};
use model::{Object, PrunedMap};
use std::sync::Arc;

/// Each queue's latest command on memory that the host can access without an OpenCL call. The trace does
/// not show those accesses, so any wait for such a command may be needed.
#[derive(Default)]
pub struct HostCommands {
    pub(super) latest: PrunedMap<Object, Arc<Node>>,
    /// Whether a kernel was given shared memory with `clSetKernelExecInfo`, outside its arguments.
    pub has_indirect_access: bool,
}

impl HostCommands {
    pub fn add(&mut self, command: &Arc<Node>, graph: &Graph) {
        self.latest.prune(|_, command| !graph.is_synchronised(command));
        self.latest.insert(command.queue, command.clone());
    }
}
