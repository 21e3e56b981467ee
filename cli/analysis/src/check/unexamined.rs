//! Describes what `check` could not examine and why, for the last line of its output.

use collector::read::ProcessStatus;
use model::{Loss, Process, Trace, names};
use std::collections::BTreeSet;
use terminal::units;

/// Why a rule could not examine a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkipReason {
    UnrecordedWait,
    ForgottenOrder,
    /// The number is the limit that was exceeded.
    ManyUses(usize),
    ManyUserEvents,
    UnknownMemory,
    ForgottenQueues,
    ManyMappings(usize),
    ForgottenObject,
}

impl SkipReason {
    pub(super) fn describe(self, count: u64) -> String {
        let commands = units::counted(count, "command");
        match self {
            Self::UnrecordedWait => format!(
                "races of {commands} whose order rests on a callback or on a wait that failed, which the trace does not show"
            ),
            Self::ForgottenOrder => format!(
                "races of {commands} behind an unknown event, or behind more chains of commands than check tracks"
            ),
            Self::ManyUses(limit) => format!(
                "races of {commands} with more than {limit} unfinished uses of the same memory"
            ),
            Self::ManyUserEvents => format!(
                "races of {commands} among more user events, or more commands behind them, than check tracks"
            ),
            Self::UnknownMemory => format!(
                "races of {commands} that may use memory which the trace does not name: command buffers, native kernels, or kernels with indirect access to shared memory"
            ),
            Self::ForgottenQueues => {
                "races with queues that were released long before, when nothing had waited for them"
                    .into()
            }
            Self::ManyMappings(limit) => {
                format!("{commands} whose memory had more than {limit} mappings")
            }
            Self::ForgottenObject => format!(
                "{} with an object that was released too long before",
                units::counted(count, "call")
            ),
        }
    }
}

/// Describes what the rules could not examine because the trace is incomplete. `skipped` are the
/// enabled rules that need every call.
pub(super) fn of_trace(trace: &Trace, skipped: &[&str], losses: &[Loss]) -> Vec<String> {
    let mut all = Vec::new();
    let processes = || trace.processes.iter().map(AsRef::as_ref);
    if !losses.is_empty() {
        all.push("the calls that the trace has lost".into());
    }
    if processes().any(Process::is_partial) {
        let skipped = skipped.join(", ");
        let rules =
            if skipped.is_empty() { skipped } else { format!(", and so the rules {skipped}") };
        all.push(format!("the calls that were not recorded{rules}"));
    }
    let unknown = processes().flat_map(|process| &process.recording.unknown_functions);
    let unknown: BTreeSet<_> = unknown.map(|it| it.name.escape_debug().to_string()).collect();
    if !unknown.is_empty() {
        let names = Vec::from_iter(unknown).join(", ");
        all.push(format!("the calls of {names}, whose parameters cltrace does not know"));
    }
    let with = |status| Vec::from_iter(processes().filter(|it| it.recording.status == status));
    let name = |all: &[&Process]| match all {
        [] => None,
        [only] => Some(format!("process {}", only.pid)),
        _ => Some(format!("{} processes", all.len())),
    };
    all.extend(
        name(&with(ProcessStatus::Running)).map(|it| format!("the rest of {it}, still running")),
    );
    let vanished = with(ProcessStatus::Vanished);
    if let Some(name) = name(&vanished) {
        let run = trace.runs.iter().find(|run| matches!(vanished[..], [it] if it.pid == run.pid));
        all.push(match run.and_then(|run| run.signal) {
            Some(signal) => {
                format!("leaks of {name}, which was killed by {}", names::signal(signal))
            }
            None => format!("leaks of {name}, which ended without calling exit"),
        });
    }
    all
}
