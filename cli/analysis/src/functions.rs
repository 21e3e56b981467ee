//! Adds up the time that the host spent in each OpenCL function.

use crate::distribution::{Distribution, Statistics, share};
use model::{Call, Process, SkimmedCalls};
use serde::Serialize;

const SHORT: usize = 512;

/// One function's calls.
#[derive(Serialize)]
pub struct FunctionTotals {
    pub function: String,
    pub count: u64,
    pub failed: u64,
    /// The total, as a share of the time in all calls.
    pub share: f64,
    #[serde(flatten)]
    pub time: Statistics,
}

struct FunctionAccumulator {
    function: String,
    count: u64,
    failed: u64,
    durations: Distribution,
    /// The number of calls for each duration below `SHORT` nanoseconds. An array is faster than the
    /// histogram, into which these are merged at the end.
    short: Box<[u64; SHORT]>,
}

impl FunctionAccumulator {
    #[inline(always)]
    fn time(&mut self, duration: u64, count: u64) {
        match self.short.get_mut(duration as usize) {
            Some(counted) => *counted += count,
            None => self.durations.add_many(duration, count),
        }
    }
}

/// Adds up calls by function.
#[derive(Default)]
pub struct Functions {
    tallies: Vec<FunctionAccumulator>,
    /// The position in `tallies`, by process and function index.
    known: Vec<Vec<Option<u32>>>,
}

impl Functions {
    #[inline(always)]
    pub fn add(&mut self, call: &Call, duration: Option<u64>) {
        let tally = self.tally(call.process, call.function_index());
        tally.count += 1;
        tally.failed += u64::from(call.failed());
        duration.into_iter().for_each(|duration| tally.time(duration, 1));
    }

    /// Adds the duration of a call that was already counted without one.
    pub fn add_time(&mut self, process: &Process, function: usize, duration: u64) {
        self.tally(process, function).time(duration, 1);
    }

    pub fn add_skimmed(&mut self, calls: &SkimmedCalls) {
        for equal in &calls.durations {
            let tally = self.tally(&calls.process, equal.function);
            tally.count += equal.count;
            tally.time(equal.duration, equal.count);
        }
    }

    #[inline(always)]
    fn tally(&mut self, process: &Process, function: usize) -> &mut FunctionAccumulator {
        let known = self.known.get(process.index).and_then(|all| *all.get(function)?);
        let position = known.unwrap_or_else(|| self.meet(process, function));
        &mut self.tallies[position as usize]
    }

    #[cold]
    fn meet(&mut self, process: &Process, index: usize) -> u32 {
        let position = self.position_of(&process.recording.table[index].name) as u32;
        self.known.resize(self.known.len().max(process.index + 1), Vec::new());
        let known = &mut self.known[process.index];
        known.resize(known.len().max(index + 1), None);
        known[index] = Some(position);
        position
    }

    fn position_of(&mut self, name: &str) -> usize {
        self.tallies.iter().position(|tally| tally.function == name).unwrap_or_else(|| {
            let (function, short) = (name.into(), Box::new([0; SHORT]));
            let durations = Distribution::default();
            self.tallies.push(FunctionAccumulator {
                function,
                count: 0,
                failed: 0,
                durations,
                short,
            });
            self.tallies.len() - 1
        })
    }

    pub fn absorb(&mut self, other: Self) {
        for FunctionAccumulator { function, count, failed, durations, short } in other.tallies {
            let position = self.position_of(&function);
            let tally = &mut self.tallies[position];
            (tally.count, tally.failed) = (tally.count + count, tally.failed + failed);
            tally.durations.absorb(durations);
            (0..).zip(*short).for_each(|(duration, count)| tally.time(duration, count));
        }
    }

    /// The largest total first.
    pub fn rows(self) -> Vec<FunctionTotals> {
        let row = |FunctionAccumulator { function, count, failed, mut durations, short }| {
            (0..).zip(*short).for_each(|(duration, count)| durations.add_many(duration, count));
            FunctionTotals { function, count, failed, share: 0.0, time: durations.statistics() }
        };
        let mut rows: Vec<FunctionTotals> = self.tallies.into_iter().map(row).collect();
        let total = rows.iter().fold(0, |sum: u64, row| sum.saturating_add(row.time.total_ns));
        rows.iter_mut().for_each(|row| row.share = share(row.time.total_ns, total));
        rows.sort_by(|a, b| (b.time.total_ns, &a.function).cmp(&(a.time.total_ns, &b.function)));
        rows
    }
}
