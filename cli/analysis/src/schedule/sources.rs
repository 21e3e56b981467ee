//! Groups tasks into *sources*: the calls of one line, or its commands of one kernel, program and size.

use super::script::ScriptSpan;
use crate::variants::BySize;
use model::{Object, Process, Site};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The share of a host interval's time that must look like waiting for another thread to count as such.
const HANDED_OVER: f64 = 0.75;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    Kernel,
    Transfer,
    /// A command that is neither a kernel nor a transfer, such as a marker.
    OtherCommand,
    Build,
    /// The build of a program that was created from binaries.
    BinaryBuild,
    /// A call that the application has asked to block, or a loop that polls an event.
    Wait,
    OtherCall,
}

pub struct TaskSource {
    pub activity: Activity,
    /// The name of the kernel, the command type or the function.
    pub name: Arc<str>,
    pub site: Site,
    /// The index and the rank of its process.
    pub process: usize,
    pub rank: Option<u32>,
    /// For commands: the hash of the code with a program that had it, and the size of the first command.
    pub program: Option<(u64, Object)>,
    pub size: u64,
    /// For enqueue calls: the source of their commands.
    pub command: Option<u32>,
    /// Its tasks within the window, and their nanoseconds there.
    pub count: u64,
    pub total: u64,
    /// The part of that total which was measured, and not estimated.
    pub timed: u64,
    /// The duration of its shortest call or timed command.
    pub least: u64,
}

impl TaskSource {
    pub fn new(activity: Activity, name: Arc<str>, site: &Site, process: &Process) -> Self {
        Self {
            activity,
            name,
            site: site.clone(),
            process: process.index,
            rank: process.recording.rank,
            program: None,
            size: 0,
            command: None,
            count: 0,
            total: 0,
            timed: 0,
            least: u64::MAX,
        }
    }

    /// Counts a task. `inside` is its time within the window, or none if it lies outside.
    pub(super) fn count(&mut self, inside: Option<u64>, is_timed: bool) {
        let Some(time) = inside else { return };
        (self.count, self.total) = (self.count + 1, self.total.saturating_add(time));
        self.timed = self.timed.saturating_add(if is_timed { time } else { 0 });
    }

    pub fn is_command(&self) -> bool {
        matches!(self.activity, Activity::Kernel | Activity::Transfer | Activity::OtherCommand)
    }
}

/// The host's time between a call of one source and the next call, of another, summed over all occurrences.
pub struct HostInterval {
    /// None at a thread's first call.
    pub from: Option<u32>,
    pub to: u32,
    /// Where the user knows it to begin and to end, and the function at that end. In Python these
    /// may be further away than `from` and `to`.
    pub after: Option<Site>,
    pub until: (Site, Arc<str>),
    pub count: u64,
    pub total: u64,
    /// The part of `total` that was spent in pauses which ended just as another thread went quiet.
    pub handed_over: u64,
}

impl HostInterval {
    pub fn is_handover(&self) -> bool {
        self.handed_over as f64 > HANDED_OVER * self.total as f64
    }
}

/// The contents of a [`ScriptSpan`].
type ScriptLines = (Site, Option<(Site, usize)>);

#[derive(Default)]
pub struct TaskSources {
    pub all: Vec<TaskSource>,
    pub intervals: Vec<HostInterval>,
    commands: FxHashMap<(Site, Arc<str>, Option<u64>), BySize<u32>>,
    /// By site, function, activity and the source of the command.
    calls: FxHashMap<(Site, usize, Activity, Option<u32>), u32>,
    known_intervals: FxHashMap<(Option<u32>, u32, Option<ScriptLines>), u32>,
}

fn push<T>(all: &mut Vec<T>, one: T) -> u32 {
    all.push(one);
    all.len() as u32 - 1
}

impl TaskSources {
    pub(super) fn of_command(&mut self, like: TaskSource) -> u32 {
        let key = (like.site.clone(), like.name.clone(), like.program.map(|it| it.0));
        *self.commands.entry(key).or_default().entry(like.size, || push(&mut self.all, like))
    }

    pub(super) fn of_call(
        &mut self,
        key: (Site, usize, Activity, Option<u32>),
        new: impl FnOnce(&Site) -> TaskSource,
    ) -> u32 {
        *self.calls.entry(key).or_insert_with_key(|key| {
            push(&mut self.all, TaskSource { command: key.3, ..new(&key.0) })
        })
    }

    pub(super) fn interval_between(
        &mut self,
        from: Option<u32>,
        to: u32,
        script: Option<&ScriptSpan>,
        process: &Process,
    ) -> u32 {
        let lines = script.map(|span| (span.after.clone(), span.until.get().cloned()));
        *self.known_intervals.entry((from, to, lines)).or_insert_with_key(|(.., lines)| {
            let ((after, until), next) = (lines.clone().unzip(), &self.all[to as usize]);
            let after = after.or_else(|| Some(self.all[from? as usize].site.clone()));
            let until = match until.flatten() {
                Some((site, function)) => (site, process.recording.table[function].name[..].into()),
                None => (next.site.clone(), next.name.clone()),
            };
            let new = HostInterval { from, to, after, until, count: 0, total: 0, handed_over: 0 };
            push(&mut self.intervals, new)
        })
    }

    pub fn interval(&self, interval: u32) -> &HostInterval {
        &self.intervals[interval as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &TaskSource)> {
        (0..).zip(&self.all)
    }
}

impl std::ops::Index<u32> for TaskSources {
    type Output = TaskSource;

    fn index(&self, source: u32) -> &TaskSource {
        &self.all[source as usize]
    }
}
