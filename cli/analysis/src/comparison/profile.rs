//! Reduces one trace to the totals that `diff` compares.

use super::completeness::Completeness;
use super::gate::TotalGroup;
use super::noise::Noise;
use crate::overhead;
use crate::summary::Summary;
use crate::window::Window;
use anyhow::Result;
use model::{Loss, Trace};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use terminal::Progress;

pub const WALL: &str = "wall time";
pub const DEVICE: &str = "device time";
pub const KERNELS: &str = "kernel time";
pub const TRANSFERS: &str = "transfer time";

/// The assumed relative noise of the time between calls, which is a single measurement.
const BETWEEN_CALLS: f64 = 0.05;

/// One row of one trace.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Measure {
    pub count: u64,
    /// Null if none of it was timed.
    pub total_ns: Option<u64>,
    #[serde(skip)]
    pub noise: u64,
}

impl Measure {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total_ns = self.total_ns.into_iter().chain(other.total_ns).reduce(u64::saturating_add);
        self.noise = self.noise.saturating_add(other.noise);
    }
}

#[derive(Default)]
pub struct Profile {
    pub rows: BTreeMap<(TotalGroup, Arc<str>), Measure>,
    pub devices: BTreeSet<Arc<str>>,
    /// Reasons why this run's figures may mislead.
    pub caveats: Vec<&'static str>,
    pub losses: Vec<Loss>,
    pub peak_memory: u64,
    pub path: PathBuf,
    pub is_windowed: bool,
    /// The window is defined only by `--since` and `--until`, and not by a range.
    pub is_cut_by_time: bool,
    pub(super) completeness: Completeness,
}

impl Profile {
    pub fn of(path: &Path, trace: &Trace, window: &Window, progress: &Progress) -> Result<Self> {
        let (mut noise, mut completeness) = (Noise::default(), Completeness::of(trace));
        let summary = Summary::sharing_the_pass(trace, window, progress, |item| {
            if window.has(item) {
                noise.add(item);
                completeness.add(item);
            }
        })?;
        let shares = noise.shares();
        let kernels = summary.kernels.iter().map(|row| {
            (TotalGroup::Kernel, row.kernel.clone(), row.count, row.timed, row.time.total_ns)
        });
        let transfers = summary.transfers.iter().map(|row| {
            (TotalGroup::Transfer, row.direction.into(), row.count, row.timed, row.total_ns)
        });
        let functions = summary.functions.iter().map(|row| {
            (TotalGroup::Function, row.function[..].into(), row.count, row.count, row.time.total_ns)
        });

        let mut rows: BTreeMap<_, Measure> = BTreeMap::new();
        let (mut in_calls, mut on_devices) = (Measure::default(), Measure::default());
        for (group, name, count, timed, total) in kernels.chain(transfers).chain(functions) {
            let key = (group, name);
            let noise = (shares.get(&key).unwrap_or(&0.0) * total as f64) as u64;
            let measure = Measure { count, total_ns: (timed > 0).then_some(total), noise };
            rows.entry(key).or_default().add(measure);
            (if group == TotalGroup::Function { &mut in_calls } else { &mut on_devices })
                .add(measure);
        }
        for (group, name) in [(TotalGroup::Kernel, KERNELS), (TotalGroup::Transfer, TRANSFERS)] {
            let mut sum = Measure::default();
            rows.iter().filter(|(key, _)| key.0 == group).for_each(|(_, row)| sum.add(*row));
            rows.extend((sum.count > 0).then(|| ((TotalGroup::Total, name.into()), sum)));
        }
        // The calls of several threads overlap, and so does their noise.
        let called = in_calls.total_ns.unwrap_or(0);
        let overlap = (summary.wall_ns as f64 / called.max(1) as f64).min(1.0);
        let noise = in_calls.noise as f64 * overlap
            + summary.wall_ns.saturating_sub(called) as f64 * BETWEEN_CALLS;
        let wall =
            Measure { count: summary.calls, total_ns: Some(summary.wall_ns), noise: noise as u64 };
        rows.insert((TotalGroup::Total, WALL.into()), wall);
        rows.extend(
            (on_devices.count > 0).then(|| ((TotalGroup::Total, DEVICE.into()), on_devices)),
        );

        let failed =
            trace.runs.iter().any(|run| run.status != Some(0)) || summary.never_returned > 0;
        let caveats = [
            (failed, "did not end well, so it may have done less work"),
            (
                !summary.losses.is_empty() || trace.processes.iter().any(|it| it.is_partial()),
                "is incomplete",
            ),
            (
                summary.devices.iter().any(|row| row.estimated),
                "is sampled, so its device times are estimates",
            ),
            (
                overhead::is_notable(summary.timing_overhead_ns, summary.wall_ns),
                "was slowed by timing its commands",
            ),
            (on_devices.count > 0 && on_devices.total_ns.is_none(), "has no device times"),
        ];
        Ok(Self {
            rows,
            devices: summary.devices.iter().filter_map(|row| row.identity.name.clone()).collect(),
            caveats: caveats
                .into_iter()
                .filter_map(|(applies, caveat)| applies.then_some(caveat))
                .collect(),
            losses: summary.losses,
            peak_memory: summary.peak_memory_bytes,
            path: path.into(),
            is_windowed: summary.window.is_some(),
            is_cut_by_time: summary.window.is_some_and(|it| it.range.is_none()),
            completeness,
        })
    }

    pub fn sum(&self, groups: &[TotalGroup]) -> u64 {
        let rows = self.rows.iter().filter(|((group, _), _)| groups.contains(group));
        rows.filter_map(|(_, row)| row.total_ns).fold(0, u64::saturating_add)
    }

    /// The number of launches, transfers or calls.
    pub fn count(&self, group: TotalGroup) -> u64 {
        self.rows.iter().filter(|(key, _)| key.0 == group).map(|(_, row)| row.count).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.values().all(|row| row.count == 0)
    }

    pub fn total(&self, name: &str) -> u64 {
        self.rows.get(&(TotalGroup::Total, name.into())).and_then(|row| row.total_ns).unwrap_or(0)
    }
}
