//! The time that the host spent in each OpenCL function.

use super::distribution::{Distribution, Statistics, share};
use crate::model::{CallTimes, Process};
use serde::Serialize;

const SHORT: usize = 512;

/// One function's calls.
#[derive(Serialize)]
pub struct Row {
    pub function: String,
    pub count: u64,
    pub failed: u64,
    /// Of the time in all calls.
    pub share: f64,
    #[serde(flatten)]
    pub time: Statistics,
}

struct Tally {
    function: String,
    count: u64,
    failed: u64,
    durations: Distribution,
    /// How many calls took each of the smallest numbers of nanoseconds. Counting them here is
    /// quicker, and they join `durations` at the end.
    short: Box<[u64; SHORT]>,
}

/// Adds up calls by function.
#[derive(Default)]
pub struct Functions {
    tallies: Vec<Tally>,
    /// The position in `tallies`, by process and function index.
    known: Vec<Vec<Option<usize>>>,
}

impl Functions {
    #[inline(always)]
    pub fn add(&mut self, call: CallTimes) {
        let known = self.known.get(call.process.index).and_then(|all| *all.get(call.function)?);
        let position = known.unwrap_or_else(|| self.meet(call.process, call.function));
        let tally = &mut self.tallies[position];
        tally.count += 1;
        tally.failed += u64::from(call.failed);
        match call.end.map(|end| end.since(call.start)) {
            Some(duration) if duration < SHORT as u64 => tally.short[duration as usize] += 1,
            Some(duration) => tally.durations.add(duration),
            None => {}
        }
    }

    #[cold]
    fn meet(&mut self, process: &Process, index: usize) -> usize {
        let name = &process.recording.table[index].name;
        let existing = self.tallies.iter().position(|tally| tally.function == *name);
        let position = existing.unwrap_or_else(|| {
            let function = name.clone();
            self.tallies.push(Tally {
                function,
                count: 0,
                failed: 0,
                durations: Default::default(),
                short: Box::new([0; SHORT]),
            });
            self.tallies.len() - 1
        });
        self.known.resize(self.known.len().max(process.index + 1), Vec::new());
        let known = &mut self.known[process.index];
        known.resize(known.len().max(index + 1), None);
        known[index] = Some(position);
        position
    }

    /// The largest total first.
    pub fn rows(self) -> Vec<Row> {
        let row = |Tally { function, count, failed, mut durations, short }| {
            (0..).zip(*short).for_each(|(duration, count)| durations.add_many(duration, count));
            Row { function, count, failed, share: 0.0, time: durations.statistics() }
        };
        let mut rows: Vec<Row> = self.tallies.into_iter().map(row).collect();
        let total = rows.iter().fold(0, |sum: u64, row| sum.saturating_add(row.time.total_ns));
        rows.iter_mut().for_each(|row| row.share = share(row.time.total_ns, total));
        rows.sort_by_key(|row| std::cmp::Reverse(row.time.total_ns));
        rows
    }
}
