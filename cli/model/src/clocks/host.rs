//! Converts a process's counter ticks to time, by linear interpolation between its clock anchors.

use crate::Time;
use collector::format::Ticks;
use collector::format::metadata::Anchor;

/// The lookup table has about this many entries for each segment.
const ENTRIES: u64 = 16;

/// Maps one process's ticks to the trace's time axis.
pub struct HostClock {
    /// Never empty, and in order.
    segments: Vec<Segment>,
    /// Nanoseconds in a tick, over the process's whole life.
    mean_rate: f64,
    /// A lookup table from the ticks since the first segment, shifted right by `shift`, to a segment.
    /// Caching the last segment would not work, because threads convert times that lie far apart.
    table: Vec<u32>,
    shift: u32,
}

#[derive(Clone, Copy, Default)]
struct Segment {
    ticks: Ticks,
    /// The number of ticks until the next segment.
    length: u64,
    time: Time,
    rate: f64,
}

/// The anchors that go forward on both clocks.
pub fn usable(anchors: &[Anchor]) -> Vec<Anchor> {
    let mut anchors = anchors.to_vec();
    anchors.sort_by_key(|anchor| anchor.ticks);
    anchors.dedup_by(|next, kept| next.ticks == kept.ticks || next.monotonic <= kept.monotonic);
    anchors
}

impl HostClock {
    /// `anchors` are [`usable`], and `place` puts a reading of the monotonic clock on the axis.
    /// With fewer than two, a tick counts as a nanosecond.
    pub fn new(anchors: &[Anchor], place: impl Fn(u64) -> Time) -> Self {
        let rate = |from: &Anchor, to: &Anchor| {
            (to.monotonic - from.monotonic) as f64 / (to.ticks.0 - from.ticks.0) as f64
        };
        let pairs = || anchors.iter().zip(anchors.iter().skip(1));
        let mut rates: Vec<_> = pairs().map(|(from, to)| rate(from, to)).collect();
        rates.sort_by(f64::total_cmp);
        let usual = rates.get(rates.len() / 2).copied().unwrap_or(1.0);
        // The counter may run on through a suspend, which the monotonic clock leaves out.
        let has_slept = |(from, to): &(&Anchor, &Anchor)| rate(from, to) < usual / 4.0;
        let (nanoseconds, ticks) = (pairs().filter(|pair| !has_slept(pair)))
            .map(|(from, to)| (to.monotonic - from.monotonic, to.ticks.0 - from.ticks.0))
            .fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
        let mean_rate = if ticks > 0 { nanoseconds as f64 / ticks as f64 } else { 1.0 };
        let mut segments = Vec::new();
        for (index, anchor) in anchors.iter().enumerate() {
            let next = anchors.get(index + 1);
            let whole = Segment {
                ticks: anchor.ticks,
                length: next.map_or(u64::MAX, |next| next.ticks.0) - anchor.ticks.0,
                time: place(anchor.monotonic),
                rate: next.map_or(mean_rate, |next| rate(anchor, next)),
            };
            let Some(next) = next.filter(|next| has_slept(&(anchor, next))) else {
                segments.push(whole);
                continue;
            };
            // Ticks before the suspend count on from the first anchor, and later ones back from the second.
            let awake = ((next.monotonic - anchor.monotonic) as f64 / mean_rate) as u64;
            let length = awake.min(whole.length / 2);
            let before = Segment { length: whole.length - length, rate: mean_rate, ..whole };
            segments.extend([
                before,
                Segment { ticks: Ticks(next.ticks.0 - length), length, ..before },
            ]);
        }
        let (first, last) = (segments[0].ticks.0, segments[segments.len() - 1].ticks.0);
        let shift = ((last - first) / (ENTRIES * segments.len() as u64)).max(1).ilog2();
        let position = |entry: u64| {
            let ticks = first.saturating_add(entry.saturating_mul(1 << shift));
            segments.partition_point(|it| it.ticks.0 <= ticks).max(1) as u32 - 1
        };
        let table = (0..=((last - first) >> shift) + 1).map(position).collect();
        Self { segments, mean_rate, table, shift }
    }

    #[inline(always)]
    pub fn time(&self, ticks: Ticks) -> Time {
        let entry = (ticks.0.wrapping_sub(self.segments[0].ticks.0) >> self.shift) as usize;
        let mut segment = self.segments[self.table[entry.min(self.table.len() - 1)] as usize];
        if ticks.0.wrapping_sub(segment.ticks.0) >= segment.length {
            segment = self.find(ticks);
        }
        let elapsed = ticks.0.wrapping_sub(segment.ticks.0) as i64 as f64 * segment.rate;
        // Exports keep times in signed columns.
        Time(segment.time.0.saturating_add_signed(elapsed as i64).min(i64::MAX as u64))
    }

    #[cold]
    fn find(&self, ticks: Ticks) -> Segment {
        match self.segments.partition_point(|segment| segment.ticks <= ticks) {
            0 => Segment { rate: self.mean_rate, ..self.segments[0] },
            after => self.segments[after - 1],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn anchor(ticks: u64, monotonic: u64) -> Anchor {
        Anchor { ticks: Ticks(ticks), monotonic, wall: 0 }
    }

    #[test]
    fn follows_a_rate_that_changes_and_goes_on_at_the_mean() {
        let anchors =
            [anchor(3000, 2500), anchor(1000, 500), anchor(2000, 1000), anchor(2500, 900)];
        let clock = HostClock::new(&usable(&anchors), Time);
        let times = [900, 1500, 2500, 4000].map(|ticks| clock.time(Ticks(ticks)).0);
        assert_eq!(times, [400, 750, 1750, 3500]);
    }

    #[test]
    fn a_suspend_takes_no_time_and_shortens_no_call() {
        let slept = 1 << 40;
        let anchors = [
            anchor(0, 0),
            anchor(2000, 1000),
            anchor(slept + 4000, 2000),
            anchor(slept + 6000, 3000),
        ];
        let clock = HostClock::new(&anchors, Time);
        let ticks = [2100, 2500, slept + 2600, slept + 3900, slept + 8000];
        assert_eq!(ticks.map(|ticks| clock.time(Ticks(ticks)).0), [1050, 1250, 1300, 1950, 4000]);
    }
}
