//! Computes how long after each of its edges a task can begin.
//!
//! On the edge that came last in the real run, a task keeps the delay that it really had. On the others
//! it gets its device's usual delay. So a simulation without changes reproduces the real run.

use super::Schedule;
use super::task::{Edge, EdgeReason, Task, TaskKind};
use rustc_hash::FxHashMap;

/// An edge, with the time that has to pass after it.
#[derive(Clone, Copy)]
pub struct Link {
    pub edge: Edge,
    pub delay: f64,
}

impl Link {
    pub fn due(&self) -> f64 {
        self.edge.at as f64 + self.delay
    }
}

/// For each task, the position of the link that determines its start in a simulated run.
#[derive(Default)]
pub struct DecidingLinks {
    near: Vec<u8>,
    /// The links whose position does not fit into a byte, by the task's position.
    far: FxHashMap<u64, usize>,
}

impl DecidingLinks {
    pub fn push(&mut self, link: usize) {
        if link >= u8::MAX.into() {
            self.far.insert(self.near.len() as u64, link);
        }
        self.near.push(link.try_into().unwrap_or(u8::MAX));
    }

    pub fn get(&self, task: u64) -> Option<usize> {
        match *self.near.get(task as usize)? {
            u8::MAX => self.far.get(&task).copied(),
            link => Some(link.into()),
        }
    }
}

impl Schedule {
    /// Fills `links` from a task's edges. Returns the position of the one that came last in the real run.
    #[inline]
    pub(super) fn link(&self, task: &Task, edges: &[Edge], links: &mut Vec<Link>) -> Option<usize> {
        let moment = if task.kind == TaskKind::Return { task.end } else { task.start } as f64;
        let usual = |edge: &Edge| match (task.kind, edge.reason) {
            (TaskKind::Command, reason) => self
                .devices
                .get(task.place as usize)
                .map_or(0, |it| it.delays()[usize::from(reason != EdgeReason::Enqueue)]),
            (TaskKind::Return, EdgeReason::Dependency | EdgeReason::Held) => self.wake,
            _ => 0,
        };
        links.clear();
        links.extend(
            self.edges(task, edges).map(|edge| Link { edge: *edge, delay: usual(edge) as f64 }),
        );
        // An edge from a command that ended before the wait began did not delay the wait.
        let has_waited = |link: &Link| task.kind != TaskKind::Return || link.edge.at >= task.start;
        let rank = |at: &usize| if has_waited(&links[*at]) { links[*at].due() } else { f64::MIN };
        let last = (0..links.len()).max_by(|a, b| rank(a).total_cmp(&rank(b)))?;
        let kept = moment - links[last].edge.at as f64;
        for link in links.iter_mut() {
            // The same host work precedes a call, whichever edge releases it.
            let most = moment - link.edge.at as f64;
            link.delay = if task.kind == TaskKind::Call { kept } else { link.delay.min(most) };
        }
        links[last].delay = kept;
        Some(last)
    }
}
