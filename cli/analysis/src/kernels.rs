//! Adds up the time that each kernel took on each device.

use crate::distribution::{Distribution, Statistics, share};
use crate::variants::{Variant, Variants};
use model::Command;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::Arc;

/// One kernel's launches on one device.
#[derive(Serialize)]
pub struct KernelTotals {
    pub kernel: Arc<str>,
    pub device: Option<Arc<str>>,
    pub count: u64,
    pub timed: u64,
    /// Whether the total includes launches that were not in the sample.
    pub estimated: bool,
    /// The total, as a share of the time in all kernels.
    pub share: f64,
    #[serde(flatten)]
    pub time: Statistics,
    /// The sizes and resources of the longest launch.
    #[serde(flatten)]
    pub shape: LaunchFigures,
    /// Its name, demangled and short.
    pub readable_name: String,
    /// Empty unless the launches differ in program, size or duration.
    pub variants: Vec<Variant>,
}

/// A launch's sizes, resource use and occupancy.
#[derive(Default, Serialize)]
pub struct LaunchFigures {
    pub global_size: Option<Vec<u64>>,
    pub local_size: Option<Vec<u64>>,
    pub local_memory_bytes: Option<u64>,
    pub private_memory_bytes: Option<u64>,
    pub registers: Option<u64>,
    pub scalar_registers: Option<u64>,
    pub sub_group_size: Option<u64>,
    pub spill_bytes: Option<u64>,
    pub occupancy: Option<f64>,
    pub occupancy_limit: Option<&'static str>,
    pub occupancy_unknown: Option<&'static str>,
}

impl LaunchFigures {
    pub fn of(command: &Command) -> Self {
        let Some(launch) = &command.launch else { return Self::default() };
        let occupancy = command.occupancy();
        Self {
            global_size: Some(launch.global.clone()),
            local_size: launch.local.clone(),
            local_memory_bytes: launch.resources.local_memory,
            private_memory_bytes: launch.resources.private_memory,
            registers: launch.resources.registers,
            scalar_registers: launch.resources.scalar_registers,
            sub_group_size: launch.resources.sub_group_size,
            spill_bytes: launch.resources.spills,
            occupancy: occupancy.ok().map(|known| known.share),
            occupancy_limit: occupancy.ok().map(|known| known.limit),
            occupancy_unknown: occupancy.err(),
        }
    }
}

#[derive(Default)]
struct KernelAccumulator {
    count: u64,
    timed: u64,
    durations: Distribution,
    /// The time of the launches that were not in the sample, if there are any.
    estimate: Option<u64>,
    longest: Option<u64>,
    shape: LaunchFigures,
    variants: Variants,
}

fn sum(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).reduce(u64::saturating_add)
}

/// Adds up launches by kernel and device name.
#[derive(Default)]
pub struct Kernels(FxHashMap<(Arc<str>, Option<Arc<str>>), KernelAccumulator>);

impl Kernels {
    pub fn add(&mut self, command: &Command) {
        let device = command.device.as_ref().map(|device| device.label());
        let tally = self.0.entry((command.label.clone(), device)).or_default();
        if tally.count == 0 || command.duration() > tally.longest {
            (tally.longest, tally.shape) = (command.duration(), LaunchFigures::of(command));
        }
        tally.count += 1;
        tally.estimate = sum(tally.estimate, command.estimate);
        if let Some(duration) = command.duration() {
            tally.timed += 1;
            tally.durations.add(duration);
            tally.variants.add(command, duration);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (key, other) in other.0 {
            let tally = self.0.entry(key).or_default();
            if tally.count == 0 || other.longest > tally.longest {
                (tally.longest, tally.shape) = (other.longest, other.shape);
            }
            (tally.count, tally.timed) = (tally.count + other.count, tally.timed + other.timed);
            tally.durations.absorb(other.durations);
            tally.variants.absorb(other.variants);
            tally.estimate = sum(tally.estimate, other.estimate);
        }
    }

    /// The largest total first.
    pub fn rows(self) -> Vec<KernelTotals> {
        let row = |((kernel, device), tally): ((Arc<str>, _), KernelAccumulator)| {
            let KernelAccumulator { count, timed, estimate, shape, variants, .. } = tally;
            let mut time = tally.durations.statistics();
            time.total_ns = time.total_ns.saturating_add(estimate.unwrap_or(0));
            KernelTotals {
                readable_name: collector::kernel_name::short(&kernel).into(),
                variants: variants.rows(),
                kernel,
                device,
                count,
                timed,
                estimated: estimate.is_some(),
                share: 0.0,
                time,
                shape,
            }
        };
        let mut rows: Vec<KernelTotals> = self.0.into_iter().map(row).collect();
        let total = rows.iter().fold(0, |sum: u64, row| sum.saturating_add(row.time.total_ns));
        rows.iter_mut().for_each(|row| row.share = share(row.time.total_ns, total));
        rows.sort_by(|a, b| {
            (b.time.total_ns, &a.kernel, &a.device).cmp(&(a.time.total_ns, &b.kernel, &b.device))
        });
        rows
    }
}
