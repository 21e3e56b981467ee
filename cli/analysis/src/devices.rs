//! Measures how long each device was busy, and finds its longest idle gaps.

use crate::distribution::share;
use crate::spans::Spans;
use crate::window::Window;
use model::{Command, DeviceKey, Identity, Object, Time, Trace, Untimed, Work};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// How many of the longest gaps are kept.
const GAPS: usize = 5;

/// One device of one process.
#[derive(Default, Serialize)]
pub struct DeviceTotals {
    pub pid: u32,
    pub device: Option<Object>,
    #[serde(flatten)]
    pub identity: Identity,
    pub commands: u64,
    pub timed: u64,
    /// The time in which the device ran at least one command. Null if no command was timed.
    pub busy_ns: Option<u64>,
    /// `busy_ns` as a share of the wall time.
    pub busy_share: Option<f64>,
    /// Whether `busy_ns` includes estimates for commands outside the sample.
    pub estimated: bool,
    pub clock_error_ns: Option<u64>,
    pub clock_drift_ppm: Option<f64>,
}

/// An interval between two commands in which a device was idle.
#[derive(Serialize)]
pub struct IdleGap {
    #[serde(skip)]
    pub process: usize,
    pub pid: u32,
    pub device: Option<Object>,
    pub start_ns: Time,
    pub duration_ns: u64,
    pub after: Arc<str>,
    pub before: Arc<str>,
}

struct DeviceActivity {
    process: usize,
    row: DeviceTotals,
    spans: Spans<Arc<str>>,
    gaps: Vec<IdleGap>,
    /// The time of the commands that were not in the sample.
    estimate: u64,
    /// The device ran commands whose times are unknown, so its gaps may not be real.
    has_holes: bool,
}

impl DeviceActivity {
    fn close_before(&mut self, horizon: Time) {
        self.spans.close_before(horizon, |(start_ns, after), (end, before)| {
            let duration_ns = end.since(start_ns);
            let rank = self.gaps.partition_point(|gap| gap.duration_ns >= duration_ns);
            if rank < GAPS {
                let DeviceTotals { pid, device, .. } = self.row;
                let (process, after, before) = (self.process, after.clone(), before.clone());
                let gap = IdleGap { process, pid, device, start_ns, duration_ns, after, before };
                self.gaps.insert(rank, gap);
                self.gaps.truncate(GAPS);
            }
        });
    }
}

#[derive(Default)]
pub struct Devices(BTreeMap<DeviceKey, DeviceActivity>);

impl Devices {
    /// Adds a command. Only the part of its time that lies in the window counts as busy.
    pub fn add(&mut self, command: &Command, window: &Window) {
        let is_inside = window.has_command(command);
        let timeline = self.0.entry(command.device_key()).or_insert_with(|| DeviceActivity {
            process: command.process.index,
            row: DeviceTotals {
                pid: command.process.pid,
                device: command.device_key().1,
                identity: command.device.as_ref().map(|it| it.identity.clone()).unwrap_or_default(),
                ..DeviceTotals::default()
            },
            spans: Spans::default(),
            gaps: Vec::new(),
            estimate: 0,
            has_holes: command.process.is_partial(),
        });
        timeline.row.commands += u64::from(is_inside);
        timeline.row.timed += u64::from(is_inside && command.times.is_ok());
        if command.work == Work::Ordering {
            return;
        }
        let label = command.label.clone();
        if let Some(estimate) = command.estimate.filter(|_| is_inside) {
            timeline.estimate = timeline.estimate.saturating_add(estimate);
            timeline.row.estimated = true;
        }
        match command.times {
            Ok(times) => window
                .parts(times.start, times.end)
                .for_each(|[from, to]| timeline.spans.insert(from, to, label.clone())),
            Err(Untimed::Failed(_)) => {}
            Err(_) => timeline.has_holes |= is_inside && !command.is_leftover,
        }
        timeline.close_before(command.horizon);
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// The devices, and the longest gaps among them.
    pub fn rows(
        self,
        trace: &Trace,
        window: &Window,
        wall: u64,
    ) -> (Vec<DeviceTotals>, Vec<IdleGap>) {
        let (mut rows, mut gaps) = (Vec::new(), Vec::new());
        for (key, mut timeline) in self.0 {
            timeline.close_before(Time(u64::MAX));
            let busy = timeline.spans.busy.saturating_add(timeline.estimate).min(wall);
            let (busy_ns, clock) = (
                (timeline.row.timed > 0 || timeline.row.estimated).then_some(busy),
                trace.clocks.get(&key),
            );
            rows.push(DeviceTotals {
                busy_ns,
                busy_share: busy_ns.map(|busy| share(busy, wall)),
                clock_error_ns: clock.map(|clock| clock.error()),
                clock_drift_ppm: clock.map(|clock| clock.drift()),
                ..timeline.row
            });
            gaps.extend(timeline.gaps.into_iter().filter(|gap| {
                let end = Time(gap.start_ns.0.saturating_add(gap.duration_ns));
                !timeline.has_holes && window.overlap(gap.start_ns, end) == gap.duration_ns
            }));
        }
        gaps.sort_by_key(|gap| std::cmp::Reverse(gap.duration_ns));
        gaps.truncate(GAPS);
        (rows, gaps)
    }
}
