//! One entry of the schedule, and the edges that lead to it. Times are those of the trace's axis.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use strum::FromRepr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromRepr)]
pub enum Kind {
    /// A call, with the host's time before it. Of a wait this is only the entry, which takes no time.
    #[default]
    Call,
    Command,
    /// The rest of a wait.
    Return,
    /// It ends when the last of its edges does, so that one edge can stand for any number of tasks.
    Join,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Task {
    pub kind: Kind,
    /// Its position in [`super::Sources`].
    pub source: u32,
    /// Edges name it by this number, which a later task gets once no edge can lead here any more.
    pub register: u32,
    pub edges: u32,
    pub start: u64,
    pub end: u64,
    /// The number of a command's device, or else of the thread.
    pub place: u32,
    /// Of a call: which two lines the host's time before it lies between.
    pub leg: u32,
    /// How much of that time went to calls that are no tasks, and at most to the tracer.
    pub short_calls: u64,
    pub tracer: u64,
    /// How much of the call itself went to the tracer.
    pub tracer_within: u64,
    /// A command has no times of its own. A call was held up because its queue was full.
    pub is_untimed: bool,
    pub is_throttled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
pub enum Why {
    /// From the task before it on its thread, or from what ran when its thread first appeared.
    Thread,
    /// From another thread, which may have woken this one.
    Handover,
    /// From a command's own call.
    Enqueue,
    /// An edge of the dependency graph.
    Dependency,
    /// From a command of another queue, behind which it was seen to wait for the device.
    Held,
    /// From the command before it on its device, if both or neither are transfers.
    SameEngine,
    OtherEngine,
    /// To a process's first call, from what ran then in another process.
    Spawn,
    /// From another process, for which this one may have waited.
    ProcessHandover,
}

impl Why {
    pub fn is_between_processes(self) -> bool {
        matches!(self, Self::Spawn | Self::ProcessHandover)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub why: Why,
    pub register: u32,
    /// When the other task let this one go.
    pub at: u64,
    /// That time is a guess.
    pub is_untimed: bool,
}

/// Hands out registers, and takes them back.
#[derive(Default)]
pub struct Registers {
    free: RefCell<Vec<u32>>,
    pub count: Cell<u32>,
}

/// A task to which edges may still be drawn. It exists before the task is on the tape.
#[derive(Default)]
pub struct Point {
    register: RefCell<Option<(u32, Rc<Registers>)>>,
    /// Its place in the tape's order, and its end. Both are zero until they are known.
    pub order: Cell<u64>,
    pub end: Cell<u64>,
    pub is_untimed: Cell<bool>,
    /// While estimates are being fitted: how many of them lead up to its end, one behind the other.
    pub estimates: Cell<u32>,
    /// A wait for it has returned.
    pub was_awaited: Cell<bool>,
    /// The application has a callback for it.
    pub notifies: Cell<bool>,
}

impl Point {
    pub fn take_register(&self, registers: &Rc<Registers>) -> u32 {
        let unused = || registers.count.replace(registers.count.get() + 1);
        let register = registers.free.borrow_mut().pop().unwrap_or_else(unused);
        self.register.replace(Some((register, registers.clone())));
        register
    }

    /// None until it is on the tape.
    pub fn edge(&self, why: Why) -> Option<Edge> {
        let register = self.register.borrow().as_ref()?.0;
        Some(Edge { why, register, at: self.end.get(), is_untimed: self.is_untimed.get() })
    }
}

impl Drop for Point {
    fn drop(&mut self) {
        if let Some((register, registers)) = self.register.take() {
            registers.free.borrow_mut().push(register);
        }
    }
}
