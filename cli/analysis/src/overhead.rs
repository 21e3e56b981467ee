//! Estimates how much tracing slowed an application down.

use crate::devices::DeviceTotals;
use kernel::hardware::Architecture;
use model::Command;
use rustc_hash::FxHashMap;
use terminal::units;

/// What an event, and profiling it, add to an enqueue call on NVIDIA, in nanoseconds. A run that times
/// every command cannot measure that, so these come from `docs/performance.md`. Together they are capped
/// at `NVIDIA_TENTHS` tenths of the call.
const NVIDIA_EVENT: u64 = 1500;
const NVIDIA_PROFILING: u64 = 5500;
const NVIDIA_TENTHS: u64 = 7;

/// On other drivers an event may cost up to the whole enqueue call, but no more than this many nanoseconds.
const MAX_EVENT_COST: u64 = 20_000;

/// The nanoseconds that recording adds to a call of a real program, whose driver pushes the tracer out of
/// the cache. A tight loop pays half of it, but no more is ever taken than the time between two calls.
pub const PER_CALL: u64 = 120;

/// The nanoseconds that `--hash-transfers` takes to hash `bytes`.
pub fn of_hashing(bytes: u64) -> u64 {
    bytes / 8
}

/// The smallest slowdown that is reported: as a share, as a time, and as a time if it is only possible.
const LEAST_SHARE: f64 = 0.05;
const LEAST_NS: u64 = 1_000_000;
const LEAST_POSSIBLE_NS: u64 = 20_000_000;

/// The nanoseconds that timing added to a command's enqueue call. None if that is unknown.
fn in_enqueue(command: &Command) -> Option<u64> {
    if command.times.is_err() || (command.has_event && command.is_profiled) {
        return Some(0);
    }
    let device = command.device.as_ref()?;
    // A CPU's driver has an event and a clock for each command anyway.
    if device.answers.is_cpu() {
        return Some(0);
    }
    let call = command.enqueue[1].since(command.enqueue[0]);
    match (command.process.recording.timing_cost, device.architecture) {
        (Some(measured), _) => Some(measured.enqueue_ns.min(call)),
        (None, Architecture::Nvidia(_)) => {
            let cost = NVIDIA_PROFILING + if command.has_event { 0 } else { NVIDIA_EVENT };
            Some(cost.min(call / 10 * NVIDIA_TENTHS))
        }
        (None, _) => None,
    }
}

/// The nanoseconds that timing is known to have added to a command's enqueue call.
pub fn of_event(command: &Command) -> u64 {
    in_enqueue(command).unwrap_or(0)
}

/// What timing has cost one process, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct ProcessOverhead {
    pub known: u64,
    /// An upper bound on the further cost that could not be determined.
    possible: u64,
    /// If the process sampled its commands: the measured cost of one timed command.
    of_sample: Option<u64>,
    is_sampled: bool,
}

/// The overhead of each process, by pid.
#[derive(Default)]
pub struct Overhead(FxHashMap<u32, ProcessOverhead>);

impl Overhead {
    #[inline]
    pub fn add(&mut self, command: &Command) {
        if command.times.is_err() {
            return;
        }
        let (recording, cost) =
            (&command.process.recording, self.0.entry(command.process.pid).or_default());
        cost.is_sampled = recording.device_timing.is_some_and(|timing| timing.sampled);
        cost.of_sample = recording.timing_cost.map(|measured| measured.total_ns);
        let call = command.enqueue[1].since(command.enqueue[0]);
        let (known, possible) = match (cost.of_sample, in_enqueue(command)) {
            (Some(measured), _) => (measured, 0),
            (None, Some(event)) => (command.polling_ns + event, 0),
            (None, None) => (command.polling_ns, call.min(MAX_EVENT_COST)),
        };
        cost.known = cost.known.saturating_add(known);
        cost.possible = cost.possible.saturating_add(possible);
    }

    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The overhead of the process that lost most, capped at the idle time of its busiest device.
    pub fn total(&self, devices: &[DeviceTotals], wall: u64) -> ProcessOverhead {
        let mut idle = FxHashMap::default();
        // Skip devices with estimates, whose busy time counts overlapping commands twice.
        for row in devices.iter().filter(|row| !row.estimated) {
            let least = idle.entry(row.pid).or_insert(wall);
            *least = wall.saturating_sub(row.busy_ns.unwrap_or(0)).min(*least);
        }
        let lost = |(pid, cost): (&u32, &ProcessOverhead)| {
            let idle = idle.get(pid).copied().unwrap_or(wall);
            let known = cost.known.min(idle);
            ProcessOverhead { known, possible: cost.possible.min(idle - known), ..*cost }
        };
        let all = self.0.iter().map(lost);
        all.max_by_key(|cost| (cost.known, cost.possible, cost.of_sample)).unwrap_or_default()
    }
}

/// Describes the slowdown of a run that took `wall`. None if it is too small to report.
fn slowdown(lost: u64, wall: u64, least: u64) -> Option<String> {
    // Several threads may have polled at once, so the sum can exceed the real loss.
    let untraced = wall.saturating_sub(lost).max(wall / 10).max(1);
    let share = wall.saturating_sub(untraced) as f64 / untraced as f64;
    (share > LEAST_SHARE && lost >= least)
        .then(|| format!("{:.0}% ({})", 100.0 * share, units::duration(wall - untraced)))
}

pub fn is_notable(lost: u64, wall: u64) -> bool {
    slowdown(lost, wall, LEAST_NS).is_some()
}

impl ProcessOverhead {
    /// A note on sampling or on the slowdown. None if every command was timed at little cost.
    pub fn caveat(&self, wall: u64) -> Option<String> {
        const CURE: &str = "`--device-timing sampled` times only a few";
        let known = slowdown(self.known, wall, LEAST_NS);
        if self.is_sampled {
            let each = self.of_sample.map(units::duration);
            let each = each.map(|each| format!(", at a measured cost of {each} each"));
            let slowed = known.map(|by| format!(", and that probably slowed it by about {by}"));
            return Some(format!(
                "only some commands were timed{}{}; `--device-timing all` times every one",
                each.unwrap_or_default(),
                slowed.unwrap_or_default()
            ));
        }
        let most = slowdown(self.known + self.possible, wall, LEAST_POSSIBLE_NS)
            .filter(|_| self.possible > self.known / 5);
        match (known, most) {
            (least, Some(most)) => Some(format!(
                "timing every command may have slowed this run by {} {most}; what this driver's \
                events cost cannot be told without `--device-timing auto`, which measures it",
                least.map_or("up to".into(), |least| format!("between {least} and"))
            )),
            (Some(by), None) => {
                Some(format!("timing every command probably slowed this run by about {by}; {CURE}"))
            }
            (None, None) => None,
        }
    }
}
