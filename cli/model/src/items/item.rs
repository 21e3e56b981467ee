//! What a walk over a trace shows to a reader.

use crate::memory::MemoryChange;
use crate::{
    Call, Command, Kernel, Object, Process, ProcessState, Program, Range, SkimmedCalls, Time,
};
use anyhow::Result;
use collector::format::capture::Part;
use std::sync::Arc;

/// Something that happened.
#[derive(Clone, Copy)]
pub enum TraceItem<'a> {
    /// With its process's state before it.
    Call(&'a Call<'a>, &'a ProcessState),
    /// It comes when its times were read: after its call, and after its end.
    Command(&'a Command),
    /// Memory of a device was allocated or freed.
    Allocation(Allocation<'a>),
    /// A program was created, was built, or got a log.
    Program(&'a Process, &'a Program),
    Capture(&'a Captured<'a>),
    /// It comes at its end.
    Range(&'a Process, &'a Range),
    /// It comes after all else of the process.
    ProcessEnd(&'a ProcessState),
}

/// A piece of a captured launch.
pub struct Captured<'a> {
    pub process: &'a Process,
    pub part: &'a Part,
    /// With the first piece come the kernel, and the object of each region and of its root.
    pub kernel: Option<&'a Arc<Kernel>>,
    pub names: Vec<[Option<Object>; 2]>,
}

/// A change in the memory that a process has allocated for its devices.
#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub process: &'a Process,
    pub time: Time,
    pub change: MemoryChange,
    /// The process's bytes afterwards.
    pub total: u64,
}

/// A reader of a trace.
pub trait Visitor {
    fn item(&mut self, item: TraceItem) -> Result<()>;

    /// In the place of many a [`TraceItem::Call`], if the trace is skimmed. These come in no
    /// particular order.
    fn skimmed(&mut self, _: &SkimmedCalls) {}
}

impl<F: FnMut(TraceItem) -> Result<()>> Visitor for F {
    #[inline]
    fn item(&mut self, item: TraceItem) -> Result<()> {
        self(item)
    }
}
