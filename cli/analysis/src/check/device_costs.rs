//! Measures what launches, waits and transfers cost on each device in this trace, without the tracer's
//! overhead. The rules that give advice take their thresholds from these costs.

use crate::distribution::Distribution;
use crate::overhead;
use model::{Call, Command, Object, Time, Work};
use rustc_hash::FxHashMap;

/// Smaller transfers measure latency, and not bandwidth.
const LARGE_TRANSFER: u64 = 1 << 16;

struct Costs {
    /// For each launch: its call's duration, and the device's idle time before it if it was enqueued in time.
    call: Distribution,
    gap: Distribution,
    /// The time from an enqueue to the start of its command, on an idle device.
    restart: Distribution,
    /// The time from the end of the last command to the return of the wait for it.
    wake: Distribution,
    /// The bytes and the nanoseconds of large transfers.
    link: [f64; 2],
    kernel_time: u64,
    /// When the device last became idle. None after a command without times.
    idle_from: Option<Time>,
    /// The id of the call that enqueued the latest timed command.
    latest: u64,
}

#[derive(Default)]
pub struct DeviceCosts {
    devices: FxHashMap<Option<Object>, Costs>,
    last_enqueue: u64,
    /// The latest wait: the id of the last enqueue before it, its start and its end.
    last_wait: Option<(u64, Time, Time)>,
}

impl DeviceCosts {
    pub fn add_enqueue(&mut self, call: &Call) {
        self.last_enqueue = call.id;
    }

    pub fn add_wait(&mut self, call: &Call) {
        self.last_wait = call.outcome.end().map(|end| (self.last_enqueue, call.start, end));
    }

    pub fn add_command(&mut self, command: &Command) {
        let costs = self.devices.entry(command.device_key().1).or_insert_with(|| Costs {
            call: Distribution::coarse(),
            gap: Distribution::coarse(),
            restart: Distribution::coarse(),
            wake: Distribution::coarse(),
            link: [0.0; 2],
            kernel_time: 0,
            idle_from: None,
            latest: 0,
        });
        let ([entry, exit], tracer) = (command.enqueue, overhead::of_event(command));
        if let Some(took) = command.device_time().filter(|_| command.work == Work::Compute) {
            costs.call.add(exit.since(entry).saturating_sub(tracer));
            costs.kernel_time = costs.kernel_time.saturating_add(took);
        }
        let Ok(times) = &command.times else { return costs.idle_from = None };
        let previous = command.node.as_ref().and_then(|it| it.previous());
        let follows = previous.is_none_or(|previous| previous == costs.latest);
        costs.latest = command.call;
        match costs.idle_from {
            Some(idle_from) if idle_from <= entry => {
                costs.restart.add(times.start.since(entry).saturating_sub(tracer))
            }
            // Skip a launch that was enqueued only just in time, whose gap may be its own latency.
            Some(idle_from)
                if command.work == Work::Compute
                    && follows
                    && idle_from.since(exit) > times.start.since(idle_from) =>
            {
                costs.gap.add(times.start.since(idle_from))
            }
            _ => {}
        }
        costs.idle_from = costs.idle_from.max(Some(times.end));
        if let Some((_, start, end)) = self.last_wait.filter(|wait| wait.0 == command.call) {
            costs.wake.add(end.since(times.end.max(start)));
        }
        let crosses = matches!(command.work, Work::HostToDevice | Work::DeviceToHost);
        if let Some(bytes) = command.bytes.filter(|&bytes| crosses && bytes >= LARGE_TRANSFER) {
            costs.link =
                [costs.link[0] + bytes as f64, costs.link[1] + times.end.since(times.start) as f64];
        }
    }

    /// The overhead of one launch: the larger of the host's and the device's, since the two overlap.
    pub fn launch(&self, device: Option<Object>) -> Option<u64> {
        let costs = self.devices.get(&device)?;
        costs.call.median().max(costs.gap.median())
    }

    /// How long a device is idle when the host waits for it and then enqueues more work.
    pub fn round_trip(&self, device: Option<Object>) -> Option<u64> {
        let costs = self.devices.get(&device)?;
        Some(costs.restart.median()?.saturating_add(costs.wake.median().unwrap_or(0)))
    }

    pub fn kernel_time(&self, device: Option<Object>) -> u64 {
        self.devices.get(&device).map_or(0, |costs| costs.kernel_time)
    }

    /// How long a transfer of `bytes` takes between the host and a device.
    pub fn transfer(&self, device: Option<Object>, bytes: u64) -> Option<u64> {
        let [moved, time] = self.devices.get(&device)?.link;
        (moved > 0.0).then(|| (bytes as f64 * time / moved) as u64)
    }
}
