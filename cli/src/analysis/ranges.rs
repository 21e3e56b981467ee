//! The time in the ranges that the application marked.

use super::distribution::{Distribution, Statistics};
use crate::model::{Command, Range};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Names with a counter in them have no end. Beyond so many, the rest go into one row.
const MAX_NAMES: usize = 1000;

/// The ranges of one name.
#[derive(Serialize)]
pub struct Row {
    pub range: Arc<str>,
    pub count: u64,
    /// Of those that have ended.
    #[serde(flatten)]
    pub time: Statistics,
    /// That of the timed commands which were enqueued in it, and not in a range within it.
    pub device_ns: u64,
}

#[derive(Default)]
pub struct Ranges(BTreeMap<Arc<str>, (u64, Distribution, u64)>);

impl Ranges {
    fn tally(&mut self, name: &Arc<str>) -> &mut (u64, Distribution, u64) {
        let has_room = self.0.len() < MAX_NAMES || self.0.contains_key(name);
        self.0.entry(if has_room { name.clone() } else { "(all others)".into() }).or_default()
    }

    pub fn add(&mut self, range: &Range) {
        let (count, durations, _) = self.tally(&range.name);
        *count += 1;
        range.end.into_iter().for_each(|end| durations.add(end.since(range.start)));
    }

    pub fn add_command(&mut self, command: &Command) {
        if let Some((name, duration)) = command.range.as_ref().zip(command.duration()) {
            let (.., on_devices) = self.tally(name);
            *on_devices = on_devices.saturating_add(duration);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (name, (count, durations, on_devices)) in other.0 {
            let tally = self.tally(&name);
            (tally.0, tally.2) = (tally.0 + count, tally.2.saturating_add(on_devices));
            tally.1.absorb(durations);
        }
    }

    /// The largest total first.
    pub fn rows(self) -> Vec<Row> {
        let row = |(range, (count, durations, device_ns)): (_, (_, Distribution, _))| Row {
            range,
            count,
            time: durations.statistics(),
            device_ns,
        };
        let mut rows: Vec<_> = self.0.into_iter().map(row).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.time.total_ns));
        rows
    }
}
