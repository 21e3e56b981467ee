//! Skimming: a reader that needs no values of kernels' arguments gets only the times of the most
//! frequent calls, which takes a fraction of the work.

use super::{Process, Time};
use collector::api::{Action, Subject};
use collector::format::signature::Signature;
use collector::read::{Skim, Skimmed};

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

/// What skims a process's calls. Setting an argument to local memory is never skimmed, because its
/// value is null. The graph of a skimmed trace knows less of what is flushed and what has ended.
pub(super) fn of(table: &[Signature]) -> Skim {
    let is_wanted = |function: &Signature| {
        matches!(
            function.action,
            Action::SetArgument | Action::Flush | Action::Query(Subject::Profiling)
        )
    };
    Skim::of(table, is_wanted)
}

impl<'a> CallTimes<'a> {
    /// `start` is that of the call, on the trace's axis.
    #[inline(always)]
    pub(super) fn of(process: &'a Process, tid: u32, start: Time, call: Skimmed) -> Self {
        let end = Some(process.clock.time(call.end).max(start));
        Self { process, tid, function: call.function, start, end, failed: false }
    }
}
