//! The time that the host spent waiting, and what the devices were doing meanwhile.

use super::window::Window;
use crate::model::graph::{CommandSet, Node};
use crate::model::{Call, Command, ProcessState, Time, Work};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::collections::VecDeque;
use std::sync::Arc;

/// How many of a process's latest waits a command is held against. Its times are read as the wait
/// that it ran in returns, so a few would do.
const REMEMBERED: usize = 1 << 14;

/// What the waiting time went to.
#[derive(Default, Serialize)]
pub struct Waiting {
    /// In `clFinish`, `clWaitForEvents` and blocking enqueues, added over all threads.
    pub total_ns: u64,
    pub count: u64,
    /// Those that waited.
    pub threads: usize,
    /// The largest first.
    pub causes: Vec<Cause>,
    /// The rest: none of the commands that it waited for was running, or timed.
    pub unexplained_ns: u64,
}

/// A kernel or a type of command that ran while the host waited.
#[derive(Serialize)]
pub struct Cause {
    pub command: Arc<str>,
    pub total_ns: u64,
}

struct Wait {
    /// Its start, or as far as commands have accounted for it.
    open_from: Time,
    end: Time,
    /// The latest end of this wait and all before it.
    latest_end: Time,
    awaited: CommandSet,
}

impl Wait {
    /// A driver may hold a wait for an event until its whole queue has drained, as Intel's runtime
    /// for CPUs does. So a later command of that queue counts too, if the wait outlasted it.
    fn lasted_for(&self, command: &Node, end: Time) -> bool {
        self.awaited.contains(command.position)
            || command.id <= self.awaited.floor
            || (end <= self.end && self.awaited.shares_queue_with(command.position))
    }
}

#[derive(Default)]
pub struct Waits {
    found: Waiting,
    /// By process.
    recent: FxHashMap<usize, VecDeque<Wait>>,
    causes: FxHashMap<Arc<str>, u64>,
    threads: FxHashSet<(usize, u32)>,
}

impl Waits {
    #[inline]
    pub fn add_call(&mut self, call: &Call, state: &ProcessState, window: &Window) {
        let Some(end) = call.outcome.end().filter(|_| call.waits()) else { return };
        let [start, end] = window.parts(call.start, end).next().unwrap_or([end; 2]);
        self.threads.insert((call.process.index, call.tid));
        self.found.count += 1;
        self.found.total_ns = self.found.total_ns.saturating_add(end.since(start));
        let recent = self.recent.entry(call.process.index).or_default();
        let latest_end = recent.back().map_or(end, |last| last.latest_end.max(end));
        recent.push_back(Wait {
            open_from: start,
            end,
            latest_end,
            awaited: state.awaited.clone().unwrap_or_default(),
        });
        if recent.len() > REMEMBERED {
            recent.pop_front();
        }
    }

    pub fn add_command(&mut self, command: &Command) {
        let (Ok(times), Some(node), Some(recent)) =
            (&command.times, &command.node, self.recent.get_mut(&command.process.index))
        else {
            return;
        };
        let mut waited: u64 = 0;
        for wait in recent.iter_mut().rev().take_while(|wait| wait.latest_end > times.start) {
            let overlap = times.end.min(wait.end).since(times.start.max(wait.open_from));
            if overlap > 0 && command.work != Work::Ordering && wait.lasted_for(node, times.end) {
                waited = waited.saturating_add(overlap);
                wait.open_from = times.end;
            }
        }
        if waited > 0 {
            let total = self.causes.entry(command.label()).or_default();
            *total = total.saturating_add(waited);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.found.count += other.found.count;
        self.found.total_ns = self.found.total_ns.saturating_add(other.found.total_ns);
        self.recent.extend(other.recent);
        self.threads.extend(other.threads);
        for (label, waited) in other.causes {
            let total = self.causes.entry(label).or_default();
            *total = total.saturating_add(waited);
        }
    }

    pub fn finish(self) -> Waiting {
        let mut causes: Vec<_> = self
            .causes
            .into_iter()
            .map(|(command, total_ns)| Cause { command, total_ns })
            .collect();
        causes.sort_by(|a, b| (b.total_ns, &a.command).cmp(&(a.total_ns, &b.command)));
        let unexplained_ns = causes
            .iter()
            .fold(self.found.total_ns, |rest, cause| rest.saturating_sub(cause.total_ns));
        Waiting { causes, unexplained_ns, threads: self.threads.len(), ..self.found }
    }
}
