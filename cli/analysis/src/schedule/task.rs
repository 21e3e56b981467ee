//! A task of the schedule, and the edges that lead to it. All times are on the trace's time axis.

use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use strum::FromRepr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromRepr)]
pub enum TaskKind {
    /// A call, with the host's time before it. For a wait, this is only the entry into the call.
    #[default]
    Call,
    Command,
    /// The blocking part of a wait, up to its return.
    Return,
    /// Ends when the last of its edges does, so that one edge can stand for any number of tasks.
    Join,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Task {
    pub kind: TaskKind,
    /// Its position in [`super::TaskSources`].
    pub source: u32,
    /// The number by which edges refer to this task. It is reused once no new edge can refer to this task.
    pub register: u32,
    pub edges: u32,
    pub start: u64,
    pub end: u64,
    /// The number of a command's device, or else of the thread.
    pub place: u32,
    /// For a call: the host interval that precedes it.
    pub interval: u32,
    /// How much of that interval was spent in short calls, and at most in the tracer.
    pub short_calls: u64,
    pub tracer: u64,
    /// The tracer's overhead within the call itself.
    pub tracer_within: u64,
    /// Whether a command has only estimated times, and whether a call was blocked because its queue was full.
    pub is_untimed: bool,
    pub is_throttled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
pub enum EdgeReason {
    /// From the task before it on its thread, or from what ran when its thread first appeared.
    Thread,
    /// From another thread, which may have woken this one.
    Handover,
    /// From a command's own call.
    Enqueue,
    /// An edge of the dependency graph.
    Dependency,
    /// From a command of another queue that occupied the device while this one was ready.
    Held,
    /// From the previous command on the device, if both or neither are transfers.
    SameEngine,
    OtherEngine,
    /// To a process's first call, from the task that another process was running then.
    Spawn,
    /// From another process, for which this one may have waited.
    ProcessHandover,
}

impl EdgeReason {
    pub fn is_between_processes(self) -> bool {
        matches!(self, Self::Spawn | Self::ProcessHandover)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub reason: EdgeReason,
    pub register: u32,
    /// When the other task released this one.
    pub at: u64,
    /// Whether `at` is an estimate.
    pub is_untimed: bool,
}

/// Allocates and recycles the numbers by which edges refer to tasks.
#[derive(Default)]
pub struct Registers {
    free: RefCell<Vec<u32>>,
    pub count: Cell<u32>,
}

/// A handle to a task that new edges may still refer to. It exists before the task is on the tape.
#[derive(Default)]
pub struct TaskRef {
    register: RefCell<Option<(u32, Rc<Registers>)>>,
    /// The time by which the task is sorted on the tape, and its end. Both are zero until they are known.
    pub order: Cell<u64>,
    pub end: Cell<u64>,
    pub is_untimed: Cell<bool>,
    /// While estimates are being fitted: the number of consecutive estimates that lead up to its end.
    pub estimates: Cell<u32>,
    /// A wait for it has returned.
    pub was_awaited: Cell<bool>,
    /// The application has a callback for it.
    pub notifies: Cell<bool>,
}

impl TaskRef {
    pub fn take_register(&self, registers: &Rc<Registers>) -> u32 {
        let unused = || registers.count.replace(registers.count.get() + 1);
        let register = registers.free.borrow_mut().pop().unwrap_or_else(unused);
        self.register.replace(Some((register, registers.clone())));
        register
    }

    /// None until it is on the tape.
    pub fn edge(&self, reason: EdgeReason) -> Option<Edge> {
        let register = self.register.borrow().as_ref()?.0;
        Some(Edge { reason, register, at: self.end.get(), is_untimed: self.is_untimed.get() })
    }
}

impl Drop for TaskRef {
    fn drop(&mut self) {
        if let Some((register, registers)) = self.register.take() {
            registers.free.borrow_mut().push(register);
        }
    }
}

pub type TaskRefs = SmallVec<[Rc<TaskRef>; 2]>;

/// A task that ends when the last of its members ends.
pub struct Join {
    pub task_ref: Rc<TaskRef>,
    pub members: TaskRefs,
}
