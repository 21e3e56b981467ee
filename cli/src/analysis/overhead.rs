//! What tracing has probably cost an application.

use super::devices;
use crate::model::{Architecture, Command};
use crate::units;
use rustc_hash::FxHashMap;

/// What an event adds to a launch on NVIDIA's driver, apart from the queries of its times. On other
/// drivers it is too little to count. `docs/performance.md` has the measurement.
const NVIDIA_EVENT_NS: u64 = 7000;

/// For recording any call.
pub const PER_CALL: u64 = 40;

/// For `--hash-transfers`, which reads the bytes once more.
pub fn of_hashing(bytes: u64) -> u64 {
    bytes / 8
}

/// A smaller slowdown is not worth a word.
const LEAST_SHARE: f64 = 0.05;
const LEAST_NS: u64 = 1_000_000;

/// The nanoseconds that a command's event added to its enqueue.
pub fn of_event(command: &Command) -> u64 {
    let device = command.device.as_ref().filter(|_| command.times.is_ok() && !command.has_event);
    match device.map(|device| device.architecture) {
        Some(Architecture::Nvidia(_)) => NVIDIA_EVENT_NS,
        _ => 0,
    }
}

#[derive(Default)]
pub struct Overhead {
    /// By pid, for those that timed every command.
    costs: FxHashMap<u32, u64>,
}

impl Overhead {
    #[inline]
    pub fn add(&mut self, command: &Command) {
        if command.process.recording.device_timing.is_some_and(|timing| !timing.sampled) {
            let cost = self.costs.entry(command.process.pid).or_default();
            *cost = cost.saturating_add(command.polling_ns + of_event(command));
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.costs.extend(other.costs);
    }

    /// That of the process which lost most. While one of its devices was busy, it lost nothing.
    pub fn total(&self, devices: &[devices::Row], wall: u64) -> u64 {
        let mut idle = FxHashMap::default();
        for row in devices {
            let least = idle.entry(row.pid).or_insert(wall);
            *least = wall.saturating_sub(row.busy_ns.unwrap_or(0)).min(*least);
        }
        let lost = |(pid, &cost): (&u32, &u64)| cost.min(idle.get(pid).copied().unwrap_or(wall));
        self.costs.iter().map(lost).max().unwrap_or(0)
    }
}

/// None if the run was not much slower for it.
pub fn caveat(overhead: u64, wall: u64) -> Option<String> {
    // Threads may have polled side by side, so that the sum says too much.
    let untraced = wall.saturating_sub(overhead).max(wall / 10).max(1);
    let share = wall.saturating_sub(untraced) as f64 / untraced as f64;
    (share > LEAST_SHARE && overhead >= LEAST_NS).then(|| {
        format!(
            "timing every command probably slowed this run by about {:.0}% ({}); \
            `--device-timing sampled` costs almost nothing",
            100.0 * share,
            units::duration(wall - untraced)
        )
    })
}
