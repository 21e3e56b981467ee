//! Adds up the time that the host spent waiting, and attributes it to the commands that were running.

use crate::window::Window;
use model::graph::{CommandSet, Node};
use model::{Call, Command, ProcessState, Time, Work};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

/// The most waits that are kept open. A command that never ends would otherwise keep all later ones open.
const MAX_OPEN: usize = 1 << 19;

/// The host's waiting time, and its causes.
#[derive(Default, Serialize)]
pub struct Waiting {
    /// In `clFinish`, `clWaitForEvents` and blocking enqueues, added over all threads.
    pub total_ns: u64,
    pub count: u64,
    /// The number of threads that waited.
    pub threads: usize,
    /// The largest first.
    pub causes: Vec<WaitCause>,
    /// The waiting time during which no awaited, timed command was running.
    pub unexplained_ns: u64,
}

/// A kernel or a type of command that ran while the host waited.
#[derive(Serialize)]
pub struct WaitCause {
    pub command: Arc<str>,
    pub total_ns: u64,
}

struct Wait {
    span: [Time; 2],
    awaited: CommandSet,
    /// The end, the start and the label of each awaited command that ran during it.
    ran: SmallVec<[(Time, Time, Arc<str>); 1]>,
}

impl Wait {
    /// Whether the wait was for this command. Intel's runtime for CPUs holds a wait for an event until
    /// the whole queue has drained, so a later command of that queue counts too if the wait outlasted it.
    fn lasted_for(&self, command: &Node, end: Time) -> bool {
        let may_be =
            || command.id <= self.awaited.floor || self.awaited.shares_queue_with(command.position);
        self.awaited.contains(command.position) || (end <= self.span[1] && may_be())
    }

    /// Where commands overlap, the time goes to the one that ended last, as on the critical path.
    fn close(mut self, process: usize, window: &Window, causes: &mut Causes) {
        self.ran.sort_unstable_by_key(|&(end, start, _)| (end, Reverse(start)));
        let mut until = self.span[1];
        for (end, start, cause) in self.ran.into_iter().rev() {
            let (from, to) = (start.max(self.span[0]), end.min(until));
            if from < to {
                charge(causes, cause, window.time(process, from, to).unwrap_or(0));
                until = from;
            }
        }
    }
}

/// Waits that do not overlap, in order.
type Lane = VecDeque<Wait>;

#[derive(Default)]
pub struct Waits {
    found: Waiting,
    /// By process: the waits that may overlap a command which the walk has not delivered yet.
    open: FxHashMap<usize, Vec<Lane>>,
    causes: Causes,
    threads: FxHashSet<(usize, u32)>,
}

type Causes = FxHashMap<Arc<str>, u64>;

fn charge(causes: &mut Causes, label: Arc<str>, time: u64) {
    if time > 0 {
        let total = causes.entry(label).or_default();
        *total = total.saturating_add(time);
    }
}

impl Waits {
    /// Counts a wait with `time` nanoseconds in the window, all attributed to `cause` if that is given.
    pub fn count(&mut self, thread: (usize, u32), time: u64, cause: Option<&Arc<str>>) {
        self.threads.insert(thread);
        self.found.count += 1;
        self.found.total_ns = self.found.total_ns.saturating_add(time);
        cause.into_iter().for_each(|label| charge(&mut self.causes, label.clone(), time));
    }

    /// Takes a wait that has returned at `end`.
    #[inline]
    pub fn add_call(&mut self, call: &Call, end: Time, state: &ProcessState, window: &Window) {
        let process = call.process.index;
        self.count((process, call.tid), window.time(process, call.start, end).unwrap_or(0), None);
        let is_for_something =
            |it: &&CommandSet| it.floor > 0 || !state.graph.are_all_synchronised(it);
        let Some(awaited) = state.awaited.as_ref().filter(is_for_something) else { return };
        let lanes = self.open.entry(process).or_default();
        let is_free = |lane: &Lane| lane.back().is_none_or(|last| last.span[1] <= call.start);
        let position = lanes.iter().position(is_free).unwrap_or(lanes.len());
        lanes.resize_with(lanes.len().max(position + 1), Lane::new);
        let (lane, span) = (&mut lanes[position], [call.start, end]);
        lane.push_back(Wait { span, awaited: awaited.clone(), ran: SmallVec::new() });
        if let Some(oldest) = (lane.len() > MAX_OPEN).then(|| lane.pop_front()).flatten() {
            oldest.close(process, window, &mut self.causes);
        }
    }

    pub fn add_command(&mut self, command: &Command, window: &Window) {
        let (process, causes) = (command.process.index, &mut self.causes);
        let timed = command.times.as_ref().ok().filter(|_| command.work != Work::Ordering);
        for lane in self.open.get_mut(&process).into_iter().flatten() {
            if let Some((times, node)) = timed.zip(command.node.as_ref()) {
                let first = lane.partition_point(|wait| wait.span[1] <= times.start);
                let during = lane.range_mut(first..).take_while(|wait| wait.span[0] < times.end);
                for wait in during.filter(|wait| wait.lasted_for(node, times.end)) {
                    wait.ran.push((times.end, times.start, command.label.clone()));
                }
            }
            while let Some(wait) = lane.pop_front_if(|wait| wait.span[1] <= command.horizon) {
                wait.close(process, window, causes);
            }
        }
    }

    /// Closes the waits of a process that has no more commands.
    pub fn end(&mut self, process: usize, window: &Window) {
        let open = self.open.remove(&process).into_iter().flatten().flatten();
        open.for_each(|wait| wait.close(process, window, &mut self.causes));
    }

    pub fn absorb(&mut self, other: Self) {
        self.found.count += other.found.count;
        self.found.total_ns = self.found.total_ns.saturating_add(other.found.total_ns);
        self.threads.extend(other.threads);
        self.open.extend(other.open);
        other.causes.into_iter().for_each(|(label, time)| charge(&mut self.causes, label, time));
    }

    pub fn finish(self) -> Waiting {
        let cause = |(command, total_ns)| WaitCause { command, total_ns };
        let mut causes: Vec<_> = self.causes.into_iter().map(cause).collect();
        causes.sort_by(|a, b| (b.total_ns, &a.command).cmp(&(a.total_ns, &b.command)));
        let unexplained_ns = causes
            .iter()
            .fold(self.found.total_ns, |rest, cause| rest.saturating_sub(cause.total_ns));
        Waiting { causes, unexplained_ns, threads: self.threads.len(), ..self.found }
    }
}
