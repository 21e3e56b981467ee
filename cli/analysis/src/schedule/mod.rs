//! Models a run as a schedule: the dependency graph, with the duration of each call and command.
//!
//! During the walk, the [`ScheduleRecorder`] turns each significant call, each command and each return from a
//! wait into a *task*. It writes each task to a [`tape`], after all tasks that it depends on. Reading the
//! tape backwards gives the [`critical_path`]. Reading it forwards with other durations gives a
//! prediction. `docs/explain.md` describes the model.

mod block;
pub mod critical_path;
mod devices;
mod estimates;
mod handover;
mod job;
mod links;
mod order;
mod pending;
mod pending_call;
mod queues;
mod recorder;
pub mod remedy;
pub mod scenario;
mod script;
mod simulation;
mod sources;
mod tape;
mod task;
pub mod what_if;

pub use recorder::ScheduleRecorder;
pub use simulation::{Baseline, Gains};
pub use sources::{Activity, HostInterval, TaskSource, TaskSources};

use devices::DeviceBehaviour;
use model::Time;
use rustc_hash::{FxHashMap, FxHashSet};
use task::{Edge, EdgeReason, Task};

/// A kernel that is ready, and then waits this long on an idle device, is probably being compiled.
pub const COMPILING: u64 = 20_000_000;

pub struct Schedule {
    tape: tape::Tape,
    pub sources: TaskSources,
    devices: Vec<DeviceBehaviour>,
    /// The usual time from the end of a command to the return of a wait for it.
    wake: u64,
    /// The total time of the tracer's own work, on the critical path or not.
    tracer: u64,
    /// The start of the first call, and the end of the last call or command.
    pub extent: [Time; 2],
    /// In a job, the slowest rank. The others are left out.
    pub rank: Option<u32>,
    /// The task that ended last, by process.
    last: FxHashMap<usize, order::LastTask>,
    /// The processes that were polling an unfinished event when they ended.
    pub polling: FxHashSet<usize>,
    /// How many registers the tasks use.
    registers: usize,
}

impl Schedule {
    fn is_followed(&self, task: &Task) -> bool {
        self.rank.is_none() || self.sources[task.source].rank == self.rank
    }

    /// The edges of a task that still apply, now that the behaviour of all threads and devices is known.
    fn edges<'a>(&'a self, task: &'a Task, all: &'a [Edge]) -> impl Iterator<Item = &'a Edge> {
        all.iter().filter(move |edge| match edge.reason {
            EdgeReason::Handover | EdgeReason::ProcessHandover => {
                self.sources.interval(task.interval).is_handover()
            }
            EdgeReason::SameEngine => self.devices[task.place as usize].is_serial(),
            EdgeReason::OtherEngine => self.devices[task.place as usize].has_one_engine(),
            EdgeReason::Thread
            | EdgeReason::Enqueue
            | EdgeReason::Dependency
            | EdgeReason::Held
            | EdgeReason::Spawn => true,
        })
    }

    /// The devices that had several queues in use, and hardly ever ran two kernels at once.
    pub fn serial_devices(&self) -> impl Iterator<Item = &str> {
        self.devices.iter().filter(|it| it.is_serial() && it.has_queues).map(|it| &*it.name)
    }
}
