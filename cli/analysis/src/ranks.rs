//! Adds up the times of each rank of a job, and finds the slowest rank.

use crate::window::Window;
use model::{Call, Command, Process, SkimmedCalls, Time, Work};
use serde::Serialize;
use std::collections::BTreeMap;

/// All processes of one rank.
#[derive(Default, Serialize)]
pub struct RankTotals {
    pub rank: u32,
    pub host: String,
    pub calls: u64,
    /// From its first call to the end of its last.
    pub wall_ns: u64,
    /// The total time of the rank's commands.
    pub device_ns: u64,
    pub waiting_ns: u64,
    #[serde(skip)]
    first: Option<Time>,
    #[serde(skip)]
    last: Time,
}

impl RankTotals {
    #[inline(always)]
    fn reach(&mut self, start: Option<Time>, end: Time) {
        (self.first, self.last) = (self.first.into_iter().chain(start).min(), self.last.max(end));
        self.wall_ns = self.last.since(self.first.unwrap_or(self.last));
    }
}

#[derive(Default)]
pub struct Ranks(BTreeMap<u32, RankTotals>);

impl Ranks {
    #[inline(always)]
    fn row(&mut self, process: &Process) -> Option<&mut RankTotals> {
        let (rank, host) = (process.recording.rank?, &process.recording.process.host);
        Some(self.0.entry(rank).or_insert_with(|| RankTotals {
            rank,
            host: String::from_utf8_lossy(host).into(),
            ..RankTotals::default()
        }))
    }

    #[inline(always)]
    pub fn add_call(&mut self, call: &Call, window: &Window) {
        let Some(row) = self.row(call.process) else { return };
        let end = call.outcome.end().unwrap_or(call.start);
        window.bounds(call.start, end).into_iter().for_each(|[from, to]| row.reach(Some(from), to));
        row.calls += 1;
        if call.waits() {
            let time = window.time(call.process.index, call.start, end);
            row.waiting_ns = row.waiting_ns.saturating_add(time.unwrap_or(0));
        }
    }

    pub fn add_skimmed(&mut self, calls: &SkimmedCalls) {
        let Some(row) = self.row(&calls.process) else { return };
        row.reach(None, calls.end);
        row.calls += calls.durations.iter().map(|equal| equal.count).sum::<u64>();
    }

    pub fn absorb(&mut self, other: Self) {
        for (rank, other) in other.0 {
            let row = self.0.entry(rank).or_insert(RankTotals {
                rank,
                host: other.host,
                ..RankTotals::default()
            });
            row.reach(other.first, other.last);
            row.calls += other.calls;
            row.device_ns = row.device_ns.saturating_add(other.device_ns);
            row.waiting_ns = row.waiting_ns.saturating_add(other.waiting_ns);
        }
    }

    pub fn add_command(&mut self, command: &Command) {
        if let Some((row, duration)) = self
            .row(&command.process)
            .zip(command.device_time().filter(|_| command.work != Work::Ordering))
        {
            row.device_ns = row.device_ns.saturating_add(duration);
        }
    }

    /// By rank.
    pub fn rows(self) -> Vec<RankTotals> {
        self.0.into_values().collect()
    }
}

/// The slowest rank. Ranks that wait for each other have similar wall times, so it is the one with the
/// most device time among those whose wall time is within 10% of the longest.
pub fn slowest(rows: &[RankTotals]) -> Option<u32> {
    let longest = rows.iter().map(|row| row.wall_ns).max()?;
    let close = rows.iter().filter(|row| row.wall_ns >= longest - longest / 10);
    close.max_by_key(|row| (row.device_ns, row.wall_ns)).map(|row| row.rank)
}
