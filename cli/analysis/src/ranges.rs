//! Adds up the time in the ranges that the application marked.

use crate::distribution::{Distribution, Statistics};
use model::{Command, Range};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The most names that get a row of their own. Names that contain a counter would otherwise be unbounded.
const ROWS: usize = 1000;

/// The most distinct names that are tracked while the trace is read.
const MAX_NAMES: usize = 1 << 19;

const OTHERS: &str = "(all others)";

/// The ranges of one name.
#[derive(Serialize)]
pub struct RangeTotals {
    pub range: Arc<str>,
    pub count: u64,
    /// The durations of the ranges that have ended.
    #[serde(flatten)]
    pub time: Statistics,
    /// The time of the commands that were enqueued in these ranges, and not in a nested range.
    pub device_ns: u64,
    /// Whether `device_ns` includes estimates for commands outside the sample.
    pub estimated: bool,
}

#[derive(Default)]
struct RangeAccumulator {
    count: u64,
    durations: Distribution,
    on_devices: u64,
    is_estimated: bool,
}

impl RangeAccumulator {
    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.durations.absorb(other.durations);
        self.on_devices = self.on_devices.saturating_add(other.on_devices);
        self.is_estimated |= other.is_estimated;
    }
}

#[derive(Default)]
pub struct Ranges(BTreeMap<Arc<str>, RangeAccumulator>);

impl Ranges {
    fn tally(&mut self, name: &Arc<str>) -> &mut RangeAccumulator {
        let has_room = self.0.len() < MAX_NAMES || self.0.contains_key(name);
        self.0.entry(if has_room { name.clone() } else { OTHERS.into() }).or_default()
    }

    /// `inside` is the range's time within the window, if it has ended.
    pub fn add(&mut self, range: &Range, inside: Option<u64>) {
        let tally = self.tally(&range.name);
        tally.count += 1;
        inside.into_iter().for_each(|time| tally.durations.add(time));
    }

    pub fn add_command(&mut self, command: &Command) {
        if let Some((name, duration)) = command.range.as_ref().zip(command.device_time()) {
            let tally = self.tally(name);
            tally.on_devices = tally.on_devices.saturating_add(duration);
            tally.is_estimated |= command.estimate.is_some();
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(name, tally)| self.tally(&name).absorb(tally));
    }

    /// The largest total first.
    pub fn rows(mut self) -> Vec<RangeTotals> {
        if self.0.len() > ROWS {
            let mut all = Vec::from_iter(std::mem::take(&mut self.0));
            all.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.durations.total()));
            let rest = all.split_off(ROWS);
            self.0.extend(all);
            let others = self.tally(&OTHERS.into());
            rest.into_iter().for_each(|(_, tally)| others.absorb(tally));
        }
        let row = |(range, tally): (_, RangeAccumulator)| RangeTotals {
            range,
            count: tally.count,
            time: tally.durations.statistics(),
            device_ns: tally.on_devices,
            estimated: tally.is_estimated,
        };
        let mut rows: Vec<_> = self.0.into_iter().map(row).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.time.total_ns));
        rows
    }
}
