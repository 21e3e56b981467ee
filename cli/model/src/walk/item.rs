//! The items that a walk over a trace delivers to a reader.

use crate::memory::MemoryChange;
use crate::{
    Call, Command, Kernel, Object, Process, ProcessState, Program, Range, SkimmedCalls, Time,
};
use anyhow::Result;
use collector::format::capture::{Body, CallKey};
use collector::format::contents::Fact;
use collector::format::verdict::Verdict;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum TraceItem<'a> {
    /// A call, with its process's state before the call.
    Call(&'a Call<'a>, &'a ProcessState),
    /// A command. It is delivered at the point where its times were read, which is after it ended.
    Command(&'a Command),
    /// Memory of a device was allocated or freed.
    Allocation(Allocation<'a>),
    /// A program was created, was built, or got a log.
    Program(&'a Process, &'a Program),
    Capture(&'a Captured<'a>),
    /// How `sanitize` checked a launch. It is delivered after the launch's call.
    Verdict(&'a Process, &'a Verdict),
    /// A marked range. It is delivered at its end.
    Range(&'a Process, &'a Range),
    /// The last item of a process.
    ProcessEnd(&'a ProcessState),
}

/// A record of what was captured of a call.
#[derive(Clone, Copy)]
pub enum CaptureRecord<'a> {
    Note(&'a Fact),
    /// Only older traces have these.
    Part(&'a Body),
}

/// Such a record, with its call.
pub struct Captured<'a> {
    pub process: &'a Process,
    pub call: CallKey,
    pub record: CaptureRecord<'a>,
    /// With a launch's description come its kernel, and the object of each region and of its root.
    pub kernel: Option<&'a Arc<Kernel>>,
    pub names: Vec<[Option<Object>; 2]>,
}

/// A change in the memory that a process has allocated for its devices.
#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub process: &'a Process,
    pub time: Time,
    pub change: MemoryChange,
}

/// A reader of a trace.
pub trait Visitor {
    fn item(&mut self, item: TraceItem) -> Result<()>;

    /// Takes the calls that skimming leaves out of [`TraceItem::Call`]. They come in no particular order.
    fn skimmed(&mut self, _: &SkimmedCalls) {}
}

impl<F: FnMut(TraceItem) -> Result<()>> Visitor for F {
    #[inline]
    fn item(&mut self, item: TraceItem) -> Result<()> {
        self(item)
    }
}
