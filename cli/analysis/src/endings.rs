//! Finds when each process ended, and which calls and kernels it left unfinished.

use collector::read::ProcessStatus;
use model::graph::{CommandOrder, CommandSet, Node};
use model::{Call, Command, Object, ProcessState, Site, Time, Trace, Untimed, Work};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::sync::Arc;

/// A process that lived this long after its last clock anchor would have written another.
const BETWEEN_ANCHORS: u64 = 5_000_000_000;

/// When a process ended.
#[derive(Clone, Copy, Default)]
pub struct EndTime {
    pub time: Time,
    /// If false, `time` is only the last moment at which the process is known to have been running.
    pub is_known: bool,
}

/// The end of each process. A killed process cannot record its own end, but `cltrace run` records it.
pub fn of_processes(trace: &Trace) -> Arc<[EndTime]> {
    let (mut ends, mut later_pids) = (Vec::new(), FxHashSet::default());
    let runs: FxHashMap<_, _> = trace.runs.iter().map(|run| (run.pid, run)).collect();
    for process in trace.processes.iter().rev() {
        let (recording, is_last) = (&process.recording, ends.is_empty());
        let called_exec = !later_pids.insert((process.pid, &recording.process.boot));
        let [first, last] = [recording.anchors.first(), recording.anchors.last()]
            .map(|anchor| anchor.copied().unwrap_or_default());
        let seen = process.start.0.saturating_add(last.monotonic - first.monotonic);
        // If a wrapper such as a shell or `timeout` failed, that is probably because its child was killed.
        let wrapper = match &trace.runs[..] {
            [run] if is_last && run.status != Some(0) => Some(run),
            _ => None,
        };
        let is_killed = recording.status == ProcessStatus::Vanished && !called_exec;
        let run = runs.get(&process.pid).copied().or(wrapper).filter(|_| is_killed);
        let rest = run.and_then(|run| run.ended?.checked_sub(last.wall));
        let rest = rest.filter(|&rest| rest <= BETWEEN_ANCHORS || recording.is_overwritten());
        ends.push(EndTime {
            time: Time(seen.saturating_add(rest.unwrap_or(0)).min(i64::MAX as u64)),
            is_known: rest.is_some() || recording.status == ProcessStatus::Exited,
        });
    }
    ends.into_iter().rev().collect()
}

/// A call that had not returned when its process ended.
pub struct OpenCall {
    pub id: u64,
    pub tid: u32,
    pub function: usize,
    pub name: Arc<str>,
    pub site: Site,
    pub start: Time,
    pub builds: bool,
    pub waits: bool,
    awaited: Option<CommandSet>,
    /// The kernels in flight that it was waiting for.
    pub kernels: Vec<Arc<Node>>,
}

/// The latest launch of a kernel that was not seen to finish. The fields are keys of `summary --json`.
#[derive(Serialize)]
pub struct KernelInFlight {
    pub kernel: Arc<str>,
    pub pid: u32,
    pub call: u64,
}

/// What one process left unfinished.
#[derive(Default)]
pub struct UnfinishedWork {
    /// The end of the process. None if it left nothing unfinished.
    pub end: Option<EndTime>,
    /// In the order of their ids.
    pub calls: Vec<OpenCall>,
    pub kernels: Vec<Arc<Node>>,
    /// By kernel and queue: the latest launch without times, and whether the tracer would have read its
    /// times if it had finished.
    untimed: FxHashMap<(Arc<str>, Object), (Arc<Node>, bool)>,
    /// For each in-order queue, the id of the latest timed command.
    ended: FxHashMap<Object, u64>,
}

impl UnfinishedWork {
    pub fn add_open_call(&mut self, call: &Call, state: &ProcessState) {
        self.calls.push(OpenCall {
            id: call.id,
            tid: call.tid,
            function: call.function_index(),
            name: call.function().into(),
            site: call.site(),
            start: call.start,
            builds: call.signature.builds(),
            waits: call.waits(),
            awaited: state.awaited.clone(),
            kernels: Vec::new(),
        });
    }

    #[inline]
    pub fn add_command(&mut self, command: &Command) {
        let Some(node) = &command.node else { return };
        match &command.times {
            Ok(_) if !self.untimed.is_empty() && node.previous().is_some() => {
                self.ended.insert(node.queue, node.id);
            }
            Ok(_) | Err(Untimed::Failed(_)) => {}
            Err(_) if command.work == Work::Compute => {
                let is_watched =
                    command.is_leftover && command.process.recording.device_timing.is_some();
                self.untimed
                    .insert((command.label.clone(), node.queue), (node.clone(), is_watched));
            }
            Err(_) => {}
        }
    }

    /// `latest` is the start of the process's last call.
    pub fn conclude(&mut self, state: &ProcessState, end: EndTime, latest: Time) {
        let (graph, has_exited) =
            (&state.graph, state.process.recording.status == ProcessStatus::Exited);
        // At a normal exit, ignore older open calls: a runtime's helper thread is often in a wait then.
        self.calls.retain(|call| !has_exited || call.start >= latest);
        let is_stopped = !has_exited || !self.calls.is_empty();
        let is_in_flight = |(node, is_watched): &(Arc<Node>, bool)| {
            let is_unseen = match is_watched {
                true => !graph.has_ended(node),
                false => is_stopped && matches!(graph.order_on_host(node), CommandOrder::None),
            };
            is_unseen
                && self.ended.get(&node.queue).is_none_or(|&later| later < node.id)
                && !graph.is_held_back(&node.dependencies)
        };
        let untimed = std::mem::take(&mut self.untimed).into_values();
        self.kernels = untimed.filter(is_in_flight).map(|(node, _)| node).collect();
        self.kernels.sort_by_key(|node| node.id);
        for OpenCall { awaited, kernels, .. } in &mut self.calls {
            let is_awaited =
                |node: &&Arc<Node>| awaited.as_ref().is_some_and(|it| it.contains(node.position));
            kernels.extend(self.kernels.iter().filter(is_awaited).cloned());
        }
        self.end = (!self.calls.is_empty() || !self.kernels.is_empty()).then_some(end);
    }

    /// The open call that best explains why the process got no further.
    pub fn stuck_call(&self) -> Option<&OpenCall> {
        self.calls.iter().max_by_key(|call| (!call.kernels.is_empty(), call.id))
    }
}

/// The first of the launches, if they are all of the same kernel.
pub fn only_kernel(launches: &[Arc<Node>]) -> Option<&Arc<Node>> {
    launches.first().filter(|first| launches.iter().all(|it| it.label == first.label))
}

/// Lists kernels, as "kernel `a`" or "kernels `a`, `b` and 5 more".
pub fn in_words<'a>(labels: impl Iterator<Item = &'a Arc<str>>) -> String {
    const NAMED: usize = 4;
    let mut seen = FxHashSet::default();
    let all: Vec<_> = labels.filter(|label| seen.insert(*label)).collect();
    let named = all.iter().take(NAMED).map(|it| format!("`{}`", model::readable(it)));
    let more = (all.len() > NAMED).then(|| format!("{} more", all.len() - NAMED));
    match &named.chain(more).collect::<Vec<_>>()[..] {
        [] => "no kernel".into(),
        [only] => format!("kernel {only}"),
        [first @ .., last] => format!("kernels {} and {last}", first.join(", ")),
    }
}
