//! Maps a device's clock to the host's time axis using only bounds, since few drivers offer a shared timer.
//!
//! A command is queued during its enqueue call, and has ended when its times are read. Each such fact
//! bounds the offset between the clocks at one moment. The fit is the straight line with the most room
//! between all bounds. Where the drift changes so much that no line fits, a new line begins.

use super::offset::{MAX_DRIFT, Offsets};
use crate::Time;
use std::collections::BTreeMap;

/// Bounds are gathered in spans of 2^30 ns, about a second, and a line covers whole spans.
const SPAN_BITS: u32 = 30;

/// A reading of a device's clock, in its nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeviceTime(pub u64);

/// A device time and an offset, both counted from the first bound so that they fit in an `f64`.
type Point = (f64, f64);

/// Limits on one side of a line. Only those on the convex hull can bind, so only those are kept.
#[derive(Clone, Default)]
struct Hull(Vec<Point>);

impl Hull {
    fn prune(&mut self) {
        self.0.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)));
        self.0.dedup_by_key(|point| point.0);
        std::mem::take(&mut self.0).into_iter().for_each(|point| self.push(point));
    }

    /// Drops the last points while they lie under the line from the one before them to `point`.
    #[inline]
    fn push(&mut self, point @ (x, y): Point) {
        while let [.., a, b] = self.0[..]
            && a.0 < b.0
            && b.0 < x
            && (b.0 - a.0) * (y - a.1) >= (b.1 - a.1) * (x - a.0)
        {
            self.0.pop();
        }
        self.0.push(point);
    }

    /// Most points come from left to right, and only the others need sorting.
    #[inline]
    fn add(&mut self, point: Point) {
        self.push(point);
        if self.0.len().is_multiple_of(1024) {
            self.prune();
        }
    }

    /// The intercept of the lowest line with this slope that lies above all points.
    fn support(&self, slope: f64) -> f64 {
        self.0.iter().map(|(x, y)| y - slope * x).fold(f64::NEG_INFINITY, f64::max)
    }
}

/// The lower and upper bounds of some spans. Upper bounds are stored negated.
#[derive(Clone, Default)]
struct Corridor {
    floor: Hull,
    ceiling: Hull,
}

impl Corridor {
    /// The least and the greatest intercept that a line of this slope can have.
    fn limits(&self, slope: f64) -> (f64, f64) {
        (self.floor.support(slope), -self.ceiling.support(-slope))
    }

    fn room(&self, slope: f64) -> f64 {
        let (low, high) = self.limits(slope);
        high - low
    }

    /// Zero if that slope fits. Otherwise the slope with the most room, preferring the smallest.
    fn best_slope(&self) -> f64 {
        if self.room(0.0) >= 0.0 {
            return 0.0;
        }
        let merit = |slope: f64| self.room(slope) - 1000.0 * slope.abs();
        let (mut low, mut high) = (-MAX_DRIFT, MAX_DRIFT);
        for _ in 0..70 {
            let third = (high - low) / 3.0;
            if merit(low + third) < merit(high - third) { low += third } else { high -= third }
        }
        (low + high) / 2.0
    }

    fn joined(&self, other: &Self) -> Self {
        let join = |one: &Hull, other: &Hull| {
            let mut all = Hull([&one.0[..], &other.0].concat());
            all.prune();
            all
        };
        Self {
            floor: join(&self.floor, &other.floor),
            ceiling: join(&self.ceiling, &other.ceiling),
        }
    }

    fn line(&self) -> FittedLine {
        let slope = self.best_slope();
        let (low, high) = self.limits(slope);
        // Where the driver's times contradict the bounds, no command may precede its enqueue.
        let intercept = low.max((low + high) / 2.0);
        let steepest = |mut beyond: f64| {
            let mut within = slope;
            for _ in 0..50 {
                let middle = (within + beyond) / 2.0;
                if self.room(middle) >= 0.0 { within = middle } else { beyond = middle }
            }
            within
        };
        let xs = self.floor.0.iter().chain(&self.ceiling.0).map(|point| point.0);
        let ends = [xs.clone().fold(f64::INFINITY, f64::min), xs.fold(f64::NEG_INFINITY, f64::max)];
        // The true line is one of those that fit, and differs most from this one at an end.
        let (least, most) = (steepest(-MAX_DRIFT), steepest(MAX_DRIFT));
        let others =
            (0..=32).map(|step| least + (most - least) * f64::from(step) / 32.0).chain([slope]);
        let errors = others.flat_map(|other| {
            let (low, high) = self.limits(other);
            ends.into_iter()
                .flat_map(move |x| [low, high].map(|b| (b - intercept + (other - slope) * x).abs()))
        });
        FittedLine { from: ends[0], slope, intercept, error: errors.fold(0.0, f64::max) }
    }
}

struct FittedLine {
    from: f64,
    slope: f64,
    intercept: f64,
    error: f64,
}

/// Gathers one device's bounds.
pub struct Bounds {
    origin: (DeviceTime, Time),
    /// By span. Bounds from commands' ends are kept separately, so that each hull gets its points in order.
    spans: BTreeMap<u64, (Corridor, Hull)>,
    pub offsets: Offsets,
}

impl Bounds {
    /// `origin` is any moment that is known on both clocks, roughly.
    pub fn new(origin: (DeviceTime, Time)) -> Self {
        Self { origin, spans: BTreeMap::new(), offsets: Offsets::default() }
    }

    /// A command was queued between two host times, and ended before a third.
    pub fn add(
        &mut self,
        queued: DeviceTime,
        [entry, exit]: [Time; 2],
        ended: DeviceTime,
        read: Time,
    ) {
        let (device, host) = self.origin;
        let point = |at: DeviceTime, bound: Time, sign: f64| {
            let x = i128::from(at.0) - i128::from(device.0);
            (x as f64, sign * (i128::from(bound.0) - i128::from(host.0) - x) as f64)
        };
        let (corridor, ends) = self.spans.entry(queued.0 >> SPAN_BITS).or_default();
        corridor.floor.add(point(queued, entry, 1.0));
        corridor.ceiling.add(point(queued, exit, -1.0));
        ends.add(point(ended, read, -1.0));
    }

    pub fn fit(self) -> DeviceClock {
        let (mut lines, mut current) = (Vec::new(), None::<Corridor>);
        for (mut span, ends) in self.spans.into_values() {
            span.ceiling.0.extend(ends.0);
            let longer = current.as_ref().map(|current| current.joined(&span));
            let longer = longer.filter(|longer| longer.room(longer.best_slope()) >= 0.0);
            if longer.is_none() {
                lines.extend(current.as_ref().map(Corridor::line));
            }
            current = longer.or_else(|| Some(span.joined(&Corridor::default())));
        }
        lines.extend(current.as_ref().map(Corridor::line));
        DeviceClock { origin: self.origin, lines, offsets: self.offsets.finish() }
    }
}

/// One device's clock on the trace's axis.
pub struct DeviceClock {
    origin: (DeviceTime, Time),
    /// In order, and at least one.
    lines: Vec<FittedLine>,
    /// The offsets that convert `START` and `END` to this clock, which is the clock of `QUEUED`.
    pub(crate) offsets: Offsets,
}

impl DeviceClock {
    pub fn time(&self, at: DeviceTime) -> Time {
        let x = i128::from(at.0) - i128::from(self.origin.0.0);
        let line =
            &self.lines[self.lines.partition_point(|line| line.from <= x as f64).saturating_sub(1)];
        let offset = (line.intercept + line.slope * x as f64).round() as i128;
        Time((i128::from(self.origin.1.0) + x).saturating_add(offset).clamp(0, i64::MAX.into())
            as u64)
    }

    /// The maximum error of a converted time, in nanoseconds.
    pub fn error(&self) -> u64 {
        self.lines.iter().map(|line| line.error).fold(0.0, f64::max).ceil() as u64
    }

    /// How much the device's clock gains on the host's, in parts per million.
    pub fn drift(&self) -> f64 {
        let slope = self.lines.iter().map(|line| line.slope).sum::<f64>() / self.lines.len() as f64;
        -1e6 * slope / (1.0 + slope)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fits a clock to a command every 50 ms for an hour, and checks it against the truth.
    fn fit(device: impl Fn(u64) -> DeviceTime) -> DeviceClock {
        let mut random = fastrand::Rng::with_seed(3);
        let moments: Vec<u64> = (1..72_000).map(|n| n * 50_000_000 + random.u64(..1000)).collect();
        let mut bounds = Bounds::new((device(moments[0]), Time(moments[0] - 700)));
        for &at in &moments {
            let call = [Time(at - random.u64(200..3000)), Time(at + random.u64(200..9000))];
            bounds.add(device(at), call, device(at + 20_000), Time(at + 90_000));
        }
        let clock = bounds.fit();
        for &at in &moments {
            assert!(clock.time(device(at)).0.abs_diff(at) <= clock.error() + 1, "at {at}");
        }
        clock
    }

    #[test]
    fn steady_drift_takes_one_line() {
        let clock = fit(|host| DeviceTime(1_798_000_000_000_000_000 + host + host / 20_000));
        assert_eq!((clock.lines.len(), clock.drift().round()), (1, 50.0));
        assert!(clock.error() < 500, "{}", clock.error());
    }

    #[test]
    fn drift_that_changes_takes_several() {
        // The rate jumps between two spans, as the lines do.
        let clock = fit(|host| DeviceTime(host + host.saturating_sub(1000 << SPAN_BITS) / 10_000));
        assert_eq!(clock.lines.len(), 2);
    }
}
