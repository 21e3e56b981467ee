//! The time that the host spent in each OpenCL function.

use super::distribution::{Distribution, Statistics, share};
use crate::model::Call;
use serde::Serialize;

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
}

/// Adds up calls by function.
#[derive(Default)]
pub struct Functions {
    tallies: Vec<Tally>,
    /// The position in `tallies`, by process and function index.
    known: Vec<Vec<Option<usize>>>,
}

impl Functions {
    #[inline]
    pub fn add(&mut self, call: &Call) {
        let known =
            self.known.get(call.process.index).and_then(|all| *all.get(call.function_index())?);
        let position = known.unwrap_or_else(|| self.meet(call));
        let tally = &mut self.tallies[position];
        tally.count += 1;
        tally.failed += u64::from(call.failed());
        if let Some(duration) = call.duration() {
            tally.durations.add(duration);
        }
    }

    #[cold]
    fn meet(&mut self, call: &Call) -> usize {
        let existing = self.tallies.iter().position(|tally| tally.function == call.function());
        let position = existing.unwrap_or_else(|| {
            let function = call.function().to_owned();
            self.tallies.push(Tally {
                function,
                count: 0,
                failed: 0,
                durations: Default::default(),
            });
            self.tallies.len() - 1
        });
        self.known.resize(self.known.len().max(call.process.index + 1), Vec::new());
        let known = &mut self.known[call.process.index];
        known.resize(call.process.recording.table.len(), None);
        known[call.function_index()] = Some(position);
        position
    }

    /// The largest total first.
    pub fn rows(self) -> Vec<Row> {
        let row = |Tally { function, count, failed, durations }| Row {
            function,
            count,
            failed,
            share: 0.0,
            time: durations.statistics(),
        };
        let mut rows: Vec<Row> = self.tallies.into_iter().map(row).collect();
        let total = rows.iter().fold(0, |sum: u64, row| sum.saturating_add(row.time.total_ns));
        rows.iter_mut().for_each(|row| row.share = share(row.time.total_ns, total));
        rows.sort_by_key(|row| std::cmp::Reverse(row.time.total_ns));
        rows
    }
}
