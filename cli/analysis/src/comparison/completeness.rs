//! Finds whether a run did all its work, and was recorded completely.

use super::gate::TotalGroup;
use collector::format::metadata::{Omission, Run};
use collector::read::ProcessStatus;
use model::{Trace, TraceItem, Untimed, Work, names};
use std::collections::{BTreeMap, BTreeSet};

/// The signals with which a user, a terminal, a scheduler or a closed pipe stops a healthy program.
const STOPPING_SIGNALS: [i32; 8] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGKILL,
    libc::SIGPIPE,
    libc::SIGALRM,
    libc::SIGTERM,
    libc::SIGXCPU,
];

/// The exit status of `timeout` when it has stopped its command.
const TIMED_OUT: i32 = 124;

/// A shell exits with this plus the signal that ended its command.
const SHELL_SIGNAL_BASE: i32 = 128;

/// How an application ended.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitKind {
    #[default]
    Success,
    Status(i32),
    Stopped,
    Crashed(i32),
}

impl ExitKind {
    fn of(run: &Run) -> Self {
        let from_shell = run.status.and_then(|status| status.checked_sub(SHELL_SIGNAL_BASE));
        match (run.signal.or(from_shell.filter(|it| (1..=libc::SIGSYS).contains(it))), run.status) {
            (Some(signal), _) if STOPPING_SIGNALS.contains(&signal) => Self::Stopped,
            (Some(signal), _) => Self::Crashed(signal),
            (None, Some(0)) => Self::Success,
            (None, Some(TIMED_OUT) | None) => Self::Stopped,
            (None, Some(status)) => Self::Status(status),
        }
    }

    pub fn describe(self) -> Option<String> {
        match self {
            Self::Success => None,
            Self::Status(status) => Some(format!("exited with status {status}")),
            Self::Stopped => Some("was stopped before its end".into()),
            Self::Crashed(signal) => Some(format!("crashed with {}", names::signal(signal))),
        }
    }
}

/// Whether a run did all its work and was recorded completely, as far as its trace shows.
#[derive(Default)]
pub struct Completeness {
    pub ending: ExitKind,
    pub is_running: bool,
    /// A process ended without calling `exit`, which is normal for some, such as Python's workers.
    pub has_vanished: bool,
    pub is_overwritten: bool,
    pub is_paused: bool,
    pub is_sanitized: bool,
    /// The lists of `--functions`.
    pub filters: BTreeSet<String>,
    /// The enqueues that were refused, and the commands that ended with an error.
    pub failed_commands: u64,
    /// By group: how many commands lack times other than through sampling, and the first reason.
    pub untimed: BTreeMap<TotalGroup, (u64, String)>,
}

impl Completeness {
    pub fn of(trace: &Trace) -> Self {
        let recordings = || trace.processes.iter().map(|process| &process.recording);
        let mut found = Self {
            ending: trace.runs.iter().map(ExitKind::of).max().unwrap_or_default(),
            is_running: recordings().any(|it| it.status == ProcessStatus::Running),
            has_vanished: recordings().any(|it| it.status == ProcessStatus::Vanished),
            is_sanitized: recordings().any(|it| it.sanitized.is_some()),
            ..Self::default()
        };
        for omission in recordings().flat_map(|it| &it.omissions) {
            match omission {
                Omission::Functions(list) => _ = found.filters.insert(list.clone()),
                Omission::Paused(_) | Omission::Resumed(_) => found.is_paused = true,
                Omission::Overwritten(_) => found.is_overwritten = true,
            }
        }
        found
    }

    pub fn add(&mut self, item: TraceItem) {
        match item {
            TraceItem::Call(call, _) if call.failed() && call.is_enqueue() => {
                self.failed_commands += 1
            }
            TraceItem::Command(command) => match (&command.times, command.work) {
                (Ok(_) | Err(Untimed::NotSampled), _) => {}
                (Err(Untimed::Failed(_)), _) => self.failed_commands += 1,
                (Err(why), Work::Compute) => self.add_untimed(TotalGroup::Kernel, why),
                (Err(why), work) if work.direction().is_some() => {
                    self.add_untimed(TotalGroup::Transfer, why)
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn add_untimed(&mut self, group: TotalGroup, why: &Untimed) {
        self.untimed.entry(group).or_insert_with(|| (0, why.reason().into())).0 += 1;
    }
}
