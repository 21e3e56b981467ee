//! Where the time went: every analysis that `summary` shows, from one pass over the trace.

use super::functions::{self, Functions};
use crate::model::{Event, Loss, Outcome, Time, Trace, Watcher};
use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::Serialize;

/// The most unfinished calls that are listed one by one.
const MAX_UNFINISHED: usize = 100;

/// The findings. The names of the fields are the keys of `summary --json`.
#[derive(Default, Serialize)]
pub struct Summary {
    /// From the start of the first call to the end of the last.
    pub wall_ns: u64,
    pub processes: usize,
    pub threads: usize,
    pub calls: u64,
    pub failed: u64,
    pub never_returned: u64,
    /// The first calls that had not returned.
    pub unfinished: Vec<Unfinished>,
    pub functions: Vec<functions::Row>,
    pub losses: Vec<Loss>,
}

/// A call that had not returned.
#[derive(Serialize)]
pub struct Unfinished {
    pub id: u64,
    pub pid: u32,
    pub tid: u32,
    pub function: String,
    pub outcome: &'static str,
}

impl Summary {
    pub fn of(trace: &Trace, watcher: &dyn Watcher) -> Result<Self> {
        let mut summary = Self { processes: trace.processes.len(), ..Self::default() };
        let mut functions = Functions::default();
        let (mut threads, mut last_thread) = (FxHashSet::default(), None);
        let (mut first, mut last) = (None, Time(0));
        let losses = trace.replay(watcher, |event| {
            let Event::Call(call) = event;
            functions.add(call);
            first = first.or(Some(call.start));
            last = last.max(call.outcome.end().unwrap_or(call.start));
            let thread = Some((call.process.index, call.tid));
            if std::mem::replace(&mut last_thread, thread) != thread {
                threads.insert(thread);
            }
            summary.never_returned += u64::from(call.outcome == Outcome::NeverReturned);
            if matches!(call.outcome, Outcome::NeverReturned | Outcome::InProgress)
                && summary.unfinished.len() < MAX_UNFINISHED
            {
                summary.unfinished.push(Unfinished {
                    id: call.id,
                    pid: call.process.pid,
                    tid: call.tid,
                    function: call.function().into(),
                    outcome: call.outcome.label(),
                });
            }
            Ok(())
        })?;
        let functions = functions.rows();
        Ok(Self {
            wall_ns: last.since(first.unwrap_or(last)),
            threads: threads.len(),
            calls: functions.iter().map(|row| row.count).sum(),
            failed: functions.iter().map(|row| row.failed).sum(),
            functions,
            losses,
            ..summary
        })
    }
}
