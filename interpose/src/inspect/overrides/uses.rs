//! Counts what becomes of one entry, and keeps the trace's record of that up to date.

use crate::process::stderr;
use crate::session::Session;
use crate::sync::Locked;
use collector::format::metadata::{Metadata, OverrideUse};
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

/// Why an entry did not get a launch. A later kind tells the user more, and takes the place of an earlier one.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    EarlierEntry = 1,
    Build,
    Shape,
    Failure,
}

#[derive(Default)]
pub struct Uses {
    entry: u32,
    applied: AtomicU64,
    passed_over: AtomicU64,
    obstacle: AtomicU8,
    reason: Locked<Option<String>>,
}

impl Uses {
    pub fn new(entry: usize) -> Self {
        Self { entry: entry as u32, ..Self::default() }
    }

    pub fn record(&self) -> Metadata {
        let [applied, passed_over] = [&self.applied, &self.passed_over].map(|it| it.load(Relaxed));
        let reason = self.reason.with(|it| it.clone());
        Metadata::OverrideUse(OverrideUse { entry: self.entry, applied, passed_over, reason })
    }

    /// The trace gets each count that is a power of two, in case the process never reaches `exit`.
    fn count(&self, session: &Session, counter: &AtomicU64) {
        if (counter.fetch_add(1, Relaxed) + 1).is_power_of_two() {
            session.write_metadata(vec![self.record()]);
        }
    }

    pub fn count_applied(&self, session: &Session) {
        self.count(session, &self.applied);
    }

    pub fn count_passed_over(&self, session: &Session) {
        self.count(session, &self.passed_over);
    }

    /// Keeps the first reason of the most telling kind. The user is told of a failure at once.
    pub fn note(&self, obstacle: Obstacle, reason: impl std::fmt::Display) {
        if self.obstacle.fetch_max(obstacle as u8, Relaxed) < obstacle as u8 {
            let reason = reason.to_string();
            if obstacle == Obstacle::Failure {
                let reason = reason.replace(char::is_control, " ");
                stderr::complain(&format!(
                    "override {} fails, so the application's own launch runs: {reason}",
                    self.entry + 1
                ));
            }
            self.reason.with(|it| *it = Some(reason));
        }
    }
}
