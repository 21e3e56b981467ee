//! Skimming: a reader that needs no kernel arguments gets only the durations of the most frequent calls.
//! The threads that decompress the streams add those up, in any order.

use crate::{Process, Time, Trace};
use collector::api::{Action, Subject};
use collector::format::signature::Signature;
use collector::read::{Run, Skim};
use std::sync::Arc;
use std::sync::mpsc::Sender;

/// The number of distinct durations that are counted at once. Most calls take one of a few hundred.
const COUNTERS: usize = 1024;

/// Calls of one function that took equally long.
#[derive(Clone, Copy, Default)]
pub struct Durations {
    /// The function's position in the process's table.
    pub function: usize,
    pub duration: u64,
    pub count: u64,
}

/// Skimmed calls of one thread, all successful and non-blocking. An earlier one is delivered in full.
pub struct SkimmedCalls {
    pub process: Arc<Process>,
    /// When the last of them returned.
    pub end: Time,
    pub durations: Vec<Durations>,
}

/// Whether a function's calls change nothing but a kernel's arguments, or what the host knows to be
/// flushed or ended. Setting an argument to local memory is never skimmed, because its value is null.
pub(crate) fn is_minor(function: &Signature) -> bool {
    matches!(
        function.action,
        Action::SetArgument | Action::Flush | Action::Query(Subject::Profiling)
    )
}

/// Which calls a walk skims.
pub(crate) struct Skimming {
    /// By process.
    pub skims: Arc<[Skim]>,
    /// Where their durations go.
    pub results: Option<Sender<SkimmedCalls>>,
}

/// The skimming rules of each process, for the functions that `is_skimmed` selects.
pub(crate) fn choose(trace: &Trace, is_skimmed: fn(&Signature) -> bool) -> Arc<[Skim]> {
    // A flight recorder is not skimmed, because it matters which thread set a kernel's arguments last.
    let choose = |(process, skim): (&Arc<Process>, _)| {
        if process.recording.is_overwritten() { Skim::default() } else { skim }
    };
    trace.by_table(|table| Skim::of(table, is_skimmed)).map(choose).collect()
}

impl Skimming {
    pub fn mark(&self, process: &Arc<Process>, runs: &mut [Run]) {
        let (skim, table) = (&self.skims[process.index], &process.recording.table);
        let Some(results) = &self.results else {
            return runs.iter_mut().for_each(|run| skim.mark(run, table, |_| {}));
        };
        let (mut counters, mut durations) = ([Durations::default(); COUNTERS], Vec::new());
        let mut last = Time(0);
        for run in runs {
            skim.mark(run, table, |call| {
                let (start, end) = (process.clock.time(call.start), process.clock.time(call.end));
                let (function, duration) = (call.function, end.since(start));
                last = last.max(end).max(start);
                let counter =
                    &mut counters[(duration as usize).wrapping_add(97 * function) % COUNTERS];
                if (counter.function, counter.duration) != (function, duration) {
                    durations.extend(Some(*counter).filter(|it| it.count > 0));
                    *counter = Durations { function, duration, count: 0 };
                }
                counter.count += 1;
            });
        }
        durations.extend(counters.iter().filter(|it| it.count > 0));
        if !durations.is_empty() {
            let _ = results.send(SkimmedCalls { process: process.clone(), end: last, durations });
        }
    }
}
