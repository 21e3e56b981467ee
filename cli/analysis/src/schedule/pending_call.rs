//! A call that will become tasks, once its command's times are known.

use super::script::ScriptSpan;
use super::sources::{Activity, TaskSource};
use super::task::{Join, TaskRef, TaskRefs};
use model::graph::Node;
use model::{Call, Object, Process, Site, Time, Work};
use std::rc::Rc;
use std::sync::Arc;

pub struct PendingCall {
    pub id: u64,
    pub process: usize,
    pub function: usize,
    pub caller: u64,
    pub site: Option<Site>,
    /// The lines of Python around the host code before it.
    pub script: Option<Rc<ScriptSpan>>,
    pub activity: Activity,
    pub thread: u32,
    pub start: Time,
    pub end: Time,
    pub short_calls: u64,
    pub tracer: u64,
    /// The task of the user event that this call sets.
    pub task_ref: Option<Rc<TaskRef>>,
    pub queue: Option<Object>,
    pub awaited: TaskRefs,
    /// A join task that must be added before the call's own tasks.
    pub join: Option<Box<Join>>,
    pub enqueued: Option<Box<Enqueued>>,
}

impl PendingCall {
    pub fn outcome(&self) -> Option<&CommandTiming> {
        self.enqueued.as_ref()?.outcome.as_ref()
    }

    pub fn is_complete(&self) -> bool {
        self.enqueued.as_ref().is_none_or(|it| it.outcome.is_some())
    }

    pub fn awaits_its_next_line(&self) -> bool {
        self.script.as_ref().is_some_and(|span| span.until.get().is_none())
    }

    pub fn of(call: &Call, end: Time) -> Self {
        let activity = match call.signature.builds() {
            true => Activity::Build,
            false if call.waits() => Activity::Wait,
            false => Activity::OtherCall,
        };
        Self {
            id: call.id,
            process: call.process.index,
            function: call.function_index(),
            caller: call.caller(),
            site: None,
            script: None,
            activity,
            thread: 0,
            start: call.start,
            end,
            short_calls: 0,
            tracer: 0,
            task_ref: None,
            queue: None,
            awaited: TaskRefs::new(),
            join: None,
            enqueued: None,
        }
    }
}

pub struct Enqueued {
    label: Arc<str>,
    pub work: Work,
    pub task_ref: Rc<TaskRef>,
    pub dependencies: TaskRefs,
    /// None until the walk has delivered the command.
    pub outcome: Option<CommandTiming>,
}

#[derive(Clone, Copy, Default)]
pub struct CommandTiming {
    pub source: u32,
    /// The number of its device.
    pub device: u32,
    /// The command's start and end if it was timed, or else its estimated duration.
    pub ran: Option<[u64; 2]>,
    pub estimate: Option<u64>,
    /// The nanoseconds that timing added to its enqueue call.
    pub tracer: u64,
}

impl Enqueued {
    pub fn new(node: &Node, task_ref: Rc<TaskRef>, dependencies: TaskRefs) -> Self {
        Self { label: node.label.clone(), work: node.work, task_ref, dependencies, outcome: None }
    }

    pub fn source(&self, site: &Site, process: &Process) -> TaskSource {
        let activity = match self.work {
            Work::Compute => Activity::Kernel,
            work if work.direction().is_some() => Activity::Transfer,
            _ => Activity::OtherCommand,
        };
        TaskSource::new(activity, self.label.clone(), site, process)
    }
}
