//! Pairs each command with the record of its end.

use super::{Command, Time};
use collector::format::annotation::Timing;
use collector::format::capture::CallKey;
use std::collections::BTreeMap;

const MAX_EARLY: usize = 4096;

#[derive(Default)]
pub struct PendingCommands {
    commands: BTreeMap<CallKey, Box<Command>>,
    /// In a growing trace, one thread may be seen to record a command's end before the other is seen
    /// to enqueue it.
    early: BTreeMap<CallKey, (Timing, Time)>,
}

impl PendingCommands {
    /// Gives the command back unless its end is still to come.
    pub fn add(&mut self, mut command: Box<Command>, gets_an_end: bool) -> Option<Box<Command>> {
        let now = command.enqueue[0];
        match self.early.remove(&command.key) {
            Some((timing, read)) => command.conclude(timing, read),
            None if gets_an_end => command = self.commands.insert(command.key, command)?,
            None => {}
        }
        Some(self.with_horizon(command, now))
    }

    /// Returns the command that has ended.
    pub fn end(&mut self, key: CallKey, timing: Timing, now: Time) -> Option<Box<Command>> {
        let Some(mut command) = self.commands.remove(&key) else {
            self.early.insert(key, (timing, now));
            if self.early.len() > MAX_EARLY {
                self.early.pop_first();
            }
            return None;
        };
        command.conclude(timing, now);
        Some(self.with_horizon(command, now))
    }

    fn with_horizon(&self, mut command: Box<Command>, now: Time) -> Box<Command> {
        command.horizon = self.horizon().unwrap_or(now);
        command
    }

    /// When the oldest was enqueued.
    pub fn horizon(&self) -> Option<Time> {
        self.commands.values().next().map(|oldest| oldest.enqueue[0])
    }

    /// Those whose end never came.
    pub fn into_rest(self) -> impl Iterator<Item = Box<Command>> {
        self.commands.into_values()
    }
}
