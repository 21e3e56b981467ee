//! Compares the most device memory that was allocated at once.

use super::gate::{Gate, TotalGroup};
use super::runs::{VersionRuns, median};
use super::spread::Spread;
use serde::Serialize;

/// The names of the fields are the keys of `peak_memory` in `diff --json`.
#[derive(Serialize)]
pub struct PeakMemory {
    pub old_bytes: u64,
    pub new_bytes: u64,
    pub change_bytes: i64,
    pub change_percent: Option<f64>,
    pub noise_bytes: u64,
    pub regression: bool,
    /// Peak memory has grown by more than the limit, but within the variation between runs.
    pub undecided: bool,
}

impl PeakMemory {
    pub fn of(versions: [&VersionRuns; 2], gate: &Gate) -> Self {
        let [old, new] =
            versions.map(|side| Vec::from_iter(side.runs.iter().map(|run| run.peak_memory)));
        let [old_bytes, new_bytes] = [&old, &new].map(|runs| median(runs).unwrap_or(0));
        let change = new_bytes as f64 - old_bytes as f64;
        let noise_bytes = Spread::of([&old, &new], 0).noise;
        let is_over =
            gate.limit(TotalGroup::Memory).is_some_and(|it| change > old_bytes as f64 * it / 100.0);
        Self {
            old_bytes,
            new_bytes,
            change_bytes: change as i64,
            change_percent: (old_bytes > 0).then(|| 100.0 * change / old_bytes as f64),
            noise_bytes,
            regression: is_over && change > noise_bytes as f64,
            undecided: is_over && change <= noise_bytes as f64,
        }
    }
}
