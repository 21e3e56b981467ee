//! Pairs each command with the record of its end.

mod estimates;

use crate::{Command, Time};
use collector::format::annotation::Timing;
use collector::format::capture::CallKey;
use collector::read::ProcessStatus;
use estimates::Estimates;
use std::collections::{BTreeMap, VecDeque};

const MAX_EARLY: usize = 4096;

/// The most commands that wait for an estimate, in case a timed command before them never ends.
const MAX_UNESTIMATED: usize = 1 << 16;

#[derive(Default)]
pub struct PendingCommands {
    commands: BTreeMap<CallKey, Box<Command>>,
    /// Ends that were read before their enqueue, as can happen between the threads of a growing trace.
    early: BTreeMap<CallKey, (Timing, Time)>,
    estimates: Estimates,
    /// Commands outside the sample, which wait for the times of those that were enqueued before them.
    unestimated: VecDeque<Box<Command>>,
}

impl PendingCommands {
    /// Adds a command. Returns it at once, unless the record of its end is still to come.
    pub fn add(&mut self, mut command: Box<Command>, gets_an_end: bool) -> Option<Box<Command>> {
        let now = command.enqueue[0];
        match self.early.remove(&command.key) {
            Some((timing, read)) => command = self.conclude(command, timing, read)?,
            None if gets_an_end => command = self.commands.insert(command.key, command)?,
            None => {}
        }
        Some(self.with_horizon(command, now))
    }

    /// Returns the command that has ended, unless it must wait for [`Self::take_estimated`].
    pub fn end(&mut self, key: CallKey, timing: Timing, now: Time) -> Option<Box<Command>> {
        let Some(command) = self.commands.remove(&key) else {
            self.early.insert(key, (timing, now));
            if self.early.len() > MAX_EARLY {
                self.early.pop_first();
            }
            return None;
        };
        let command = self.conclude(command, timing, now)?;
        Some(self.with_horizon(command, now))
    }

    fn conclude(
        &mut self,
        mut command: Box<Command>,
        timing: Timing,
        read: Time,
    ) -> Option<Box<Command>> {
        command.conclude(timing, read);
        let recording = &command.process.recording;
        // A running process may still begin to sample.
        let needs_samples = recording.device_timing.is_some_and(|timing| timing.sampled)
            || recording.status == ProcessStatus::Running;
        if timing == Timing::NotSampled {
            command.estimate = self.estimates.if_well_founded(&command);
            if command.estimate.is_none() {
                self.unestimated.push_back(command);
                return None;
            }
        } else if let Some(raw) = command.reading.filter(|_| needs_samples) {
            self.estimates.add(&command, raw.end - raw.start);
        }
        Some(command)
    }

    /// The next command outside the sample for which no better estimate can come.
    #[inline]
    pub fn take_estimated(&mut self, now: Time) -> Option<Box<Command>> {
        let is_crowded = self.unestimated.len() > MAX_UNESTIMATED;
        let is_next =
            |it: &Command| self.commands.first_key_value().is_none_or(|(key, _)| *key > it.key);
        let mut command = self.unestimated.pop_front_if(|it| is_crowded || is_next(it))?;
        command.estimate = self.estimates.at_best(&command);
        Some(self.with_horizon(command, now))
    }

    fn with_horizon(&self, mut command: Box<Command>, now: Time) -> Box<Command> {
        command.horizon = self.horizon().unwrap_or(now);
        command
    }

    /// When the oldest pending command was enqueued.
    pub fn horizon(&self) -> Option<Time> {
        let oldest = self.commands.values().next().into_iter().chain(self.unestimated.front());
        oldest.map(|command| command.enqueue[0]).min()
    }

    /// The commands whose end was never recorded, and those that waited for them to get an estimate.
    pub fn into_rest(mut self) -> impl Iterator<Item = Box<Command>> {
        for mut command in self.unestimated {
            command.estimate = self.estimates.at_best(&command);
            self.commands.insert(command.key, command);
        }
        self.commands.into_values()
    }
}
