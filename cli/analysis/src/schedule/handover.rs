//! Guesses where one thread waited for another, since the trace does not record the application's locks.
//!
//! A pause between a thread's calls looks like a wait if it ends soon after another thread's last call,
//! and that other thread then makes no call for a while. The guess is used only for a pair of lines
//! between which most of the time looks like that. A thread that waits for commands but enqueues none is
//! a runtime's helper, as in SYCL, and all of its pauses count as waits.
//!
//! The processes of a run are treated in the same way, each as one thread.

use super::sources::HostInterval;
use super::task::{Edge, EdgeReason, Join, TaskRef, TaskRefs};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::rc::Rc;

/// A shorter pause is not considered a wait.
const SHORTEST: u64 = 50_000;

/// Once this many threads are quiet, the half that has been quiet longest is replaced by one join task.
const JOINED: usize = 32;

/// The pause, and the other thread's quiet period, must each last this many times the wake-up delay.
const CLEARLY: u64 = 4;

/// A pause that may have been spent waiting.
struct Pause {
    interval: u32,
    length: u64,
    /// When the other thread went quiet, and when this one resumed.
    wake: [u64; 2],
}

/// The hand-overs between the threads of one process, or between processes.
#[derive(Default)]
pub struct Handovers {
    is_between_processes: bool,
    /// The last task of each thread that is not in a wait, oldest first. A callback has no thread.
    quiet: VecDeque<(Option<u32>, Rc<TaskRef>)>,
    /// Unconfirmed pauses, by the other thread, whose next call confirms or rejects them.
    open: FxHashMap<u32, Vec<Pause>>,
    /// The threads that have waited or enqueued, and whether they have only waited.
    helpers: FxHashMap<u32, bool>,
    /// The latest task of any thread.
    pub latest: Option<Rc<TaskRef>>,
}

impl Handovers {
    pub fn between_processes() -> Self {
        Self { is_between_processes: true, ..Self::default() }
    }

    /// Notes that a thread waits or enqueues.
    pub fn note_role(&mut self, thread: u32, enqueues: bool) {
        *self.helpers.entry(thread).or_insert(true) &= !enqueues;
    }

    /// Notes that a thread begins a call at `now`.
    pub fn resume(&mut self, thread: u32, now: u64, intervals: &mut [HostInterval]) {
        self.quiet.retain(|(known, _)| *known != Some(thread));
        if self.open.is_empty() {
            return;
        }
        for pause in self.open.remove(&thread).into_iter().flatten() {
            let ([quiet, woken], lag) = (pause.wake, pause.wake[1] - pause.wake[0]);
            if now <= woken || (now - quiet).min(pause.length) / CLEARLY >= lag {
                confirm(&pause, intervals);
            }
        }
    }

    /// Notes that a thread has returned from a call, or that a command with a callback has run.
    pub fn rest(&mut self, thread: Option<u32>, task_ref: &Rc<TaskRef>) -> Option<Join> {
        self.quiet.push_back((thread, task_ref.clone()));
        if self.quiet.len() < JOINED {
            return None;
        }
        // A thread that is still in a long call is not joined, because its return may end a later pause.
        let (now, mut members) = (task_ref.order.get(), TaskRefs::new());
        self.quiet.retain(|(_, it)| {
            let is_joined = members.len() < JOINED / 2 && it.end.get() <= now;
            members.extend(is_joined.then(|| it.clone()));
            !is_joined
        });
        let join = (!members.is_empty()).then(|| Join { task_ref: Rc::default(), members })?;
        self.quiet.push_front((None, join.task_ref.clone()));
        Some(join)
    }

    /// Adds an edge from each thread that went quiet during a pause.
    pub fn examine(
        &mut self,
        (own, interval): (u32, u32),
        [from, to]: [u64; 2],
        edges: &mut Vec<Edge>,
        intervals: &mut [HostInterval],
    ) {
        let length = to.saturating_sub(from);
        if length < SHORTEST {
            return;
        }
        let during = self.quiet.iter().filter(|(_, it)| (from + 1..=to).contains(&it.end.get()));
        let reason = if self.is_between_processes {
            EdgeReason::ProcessHandover
        } else {
            EdgeReason::Handover
        };
        edges.extend(during.clone().filter_map(|(_, task_ref)| task_ref.edge(reason)));
        let Some((thread, task_ref)) = during.max_by_key(|(_, task_ref)| task_ref.end.get()) else {
            return;
        };
        let pause = Pause { interval, length, wake: [task_ref.end.get(), to] };
        match thread {
            _ if self.helpers.get(&own) == Some(&true) => confirm(&pause, intervals),
            Some(thread) => self.open.entry(*thread).or_default().push(pause),
            None if length / CLEARLY >= to - pause.wake[0] => confirm(&pause, intervals),
            None => {}
        }
    }

    /// Confirms the pauses whose other thread never resumed, which looks like a join. For processes the
    /// timing must fit too, since one may have ended by coincidence.
    pub fn finish(self, intervals: &mut [HostInterval]) {
        let is_joined = |it: &&Pause| {
            !self.is_between_processes || it.length / CLEARLY >= it.wake[1] - it.wake[0]
        };
        self.open.values().flatten().filter(is_joined).for_each(|pause| confirm(pause, intervals));
    }
}

fn confirm(pause: &Pause, intervals: &mut [HostInterval]) {
    let interval = &mut intervals[pause.interval as usize];
    interval.handed_over = interval.handed_over.saturating_add(pause.length);
}
