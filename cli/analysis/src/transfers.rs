//! Adds up the bytes and the time of transfers, by direction.

use model::{Command, Work};
use serde::Serialize;
use std::collections::BTreeMap;

/// The transfers of one direction.
#[derive(Default, Serialize)]
pub struct TransferTotals {
    pub direction: &'static str,
    pub count: u64,
    pub timed: u64,
    /// Whether the total includes transfers that were not in the sample.
    pub estimated: bool,
    pub bytes: u64,
    pub total_ns: u64,
    /// The rate of the transfers whose size and time are both known. A map may copy nothing, so it has none.
    pub gb_per_s: Option<f64>,
    #[serde(skip)]
    measured: (f64, f64),
}

#[derive(Default)]
pub struct Transfers(BTreeMap<Work, TransferTotals>);

impl Transfers {
    fn row(&mut self, work: Work, direction: &'static str) -> &mut TransferTotals {
        self.0.entry(work).or_insert_with(|| TransferTotals { direction, ..Default::default() })
    }

    /// `inside` is the command's time within the window.
    pub fn add(&mut self, command: &Command, inside: u64) {
        let Some(direction) = command.work.direction() else { return };
        let row = self.row(command.work, direction);
        row.count += 1;
        row.bytes = row.bytes.saturating_add(command.bytes.unwrap_or(0));
        row.total_ns = row.total_ns.saturating_add(inside);
        row.estimated |= command.estimate.is_some();
        let Some(duration) = command.duration() else { return };
        row.timed += 1;
        if let Some(bytes) = command.bytes.filter(|_| command.work.copies()) {
            row.measured = (row.measured.0 + bytes as f64, row.measured.1 + duration as f64);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (work, other) in other.0 {
            let row = self.row(work, other.direction);
            (row.count, row.timed) = (row.count + other.count, row.timed + other.timed);
            row.estimated |= other.estimated;
            row.bytes = row.bytes.saturating_add(other.bytes);
            row.total_ns = row.total_ns.saturating_add(other.total_ns);
            row.measured = (row.measured.0 + other.measured.0, row.measured.1 + other.measured.1);
        }
    }

    /// The largest total first.
    pub fn rows(self) -> Vec<TransferTotals> {
        let mut rows: Vec<TransferTotals> = self.0.into_values().collect();
        for row in &mut rows {
            row.gb_per_s = Some(row.measured.0 / row.measured.1).filter(|rate| rate.is_finite());
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns));
        rows
    }
}
