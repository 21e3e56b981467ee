//! Routine calls: the many that change nothing but the values of a kernel's arguments. A reader that
//! needs no such values has them skimmed, which takes a fraction of the time.

use super::{Process, Time};
use collector::read::{Skim, Skimmed};

/// Setting an argument to local memory is not routine: its value is null.
const FUNCTIONS: [&str; 6] = [
    "clSetKernelArg",
    "clSetKernelArgSVMPointer",
    "clRetainEvent",
    "clReleaseEvent",
    "clGetEventProfilingInfo",
    "clFlush",
];

/// What can be told of any call without its arguments.
#[derive(Clone, Copy)]
pub struct CallTimes<'a> {
    pub process: &'a Process,
    pub tid: u32,
    /// The function's position in the process's table.
    pub function: usize,
    pub start: Time,
    /// None unless it returned.
    pub end: Option<Time>,
    pub failed: bool,
}

/// What skims a process's routine calls.
pub(super) fn skim(process: &Process) -> Skim {
    // In a flight recorder it matters which thread set a kernel's arguments last.
    let names = if process.recording.is_overwritten() { &[] } else { &FUNCTIONS[..] };
    Skim::of(&process.recording.table, names)
}

impl<'a> CallTimes<'a> {
    /// `start` is that of the call, on the trace's axis.
    #[inline(always)]
    pub(super) fn of(process: &'a Process, tid: u32, start: Time, call: Skimmed) -> Self {
        let end = Some(process.clock.time(call.end).max(start));
        Self { process, tid, function: call.function, start, end, failed: false }
    }
}
