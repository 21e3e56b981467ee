//! Statistics of any number of durations, in fixed memory.

use hdrhistogram::Histogram;
use serde::Serialize;

/// A histogram takes 16 KiB or more, and a trace may have thousands of kernels that ran a few times
/// each. So up to this many durations are only listed.
const MAX_LISTED: usize = 256;

/// Durations in nanoseconds.
#[derive(Default)]
pub struct Distribution {
    /// Each duration with its count, until there is a histogram.
    listed: Vec<(u64, u64)>,
    histogram: Option<Box<Histogram<u64>>>,
    count: u64,
    total: u64,
    max: u64,
}

/// What a [`Distribution`] comes to. The median and the 99th percentile are right to 0.1%.
#[derive(Clone, Copy, Serialize)]
pub struct Statistics {
    pub total_ns: u64,
    pub median_ns: Option<u64>,
    pub p99_ns: Option<u64>,
    pub max_ns: Option<u64>,
}

impl Distribution {
    /// One that is right to a few percent, in a hundredth of the memory.
    pub fn coarse() -> Self {
        let histogram = Histogram::new(1).expect("1 digit is allowed");
        Self { histogram: Some(Box::new(histogram)), ..Self::default() }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn median(&self) -> Option<u64> {
        self.quantile(0.5)
    }

    pub fn quantile(&self, quantile: f64) -> Option<u64> {
        let value = match &self.histogram {
            _ if self.count == 0 => return None,
            _ if self.count == 1 => self.max,
            Some(histogram) => histogram.value_at_quantile(quantile),
            None => histogram_of(&self.listed).value_at_quantile(quantile),
        };
        Some(value.min(self.max))
    }

    #[inline]
    pub fn add(&mut self, duration: u64) {
        self.add_many(duration, 1);
    }

    #[inline]
    pub fn add_many(&mut self, duration: u64, count: u64) {
        if count > 0 {
            match &mut self.histogram {
                // The histogram grows as needed, up to durations of a century.
                Some(histogram) => _ = histogram.record_n(duration, count),
                None => self.list(duration, count),
            }
            self.count = self.count.saturating_add(count);
            self.total = self.total.saturating_add(duration.saturating_mul(count));
            self.max = self.max.max(duration);
        }
    }

    fn list(&mut self, duration: u64, count: u64) {
        self.listed.push((duration, count));
        if self.listed.len() == MAX_LISTED {
            self.histogram = Some(Box::new(histogram_of(&std::mem::take(&mut self.listed))));
        }
    }

    pub fn statistics(&self) -> Statistics {
        Statistics {
            total_ns: self.total,
            median_ns: self.median(),
            p99_ns: self.quantile(0.99),
            max_ns: (self.count > 0).then_some(self.max),
        }
    }
}

fn histogram_of(listed: &[(u64, u64)]) -> Histogram<u64> {
    let mut histogram = Histogram::new(3).expect("3 digits are allowed");
    listed.iter().for_each(|&(duration, count)| _ = histogram.record_n(duration, count));
    histogram
}

/// `part` as a fraction of `whole`; zero of nothing.
pub fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn percentiles_are_by_nearest_rank() {
        let mut distribution = super::Distribution::default();
        assert_eq!(distribution.statistics().median_ns, None);
        (1..=199).chain([5_000_000_001]).for_each(|duration| distribution.add(duration));
        let found = distribution.statistics();
        assert_eq!((found.median_ns, found.p99_ns), (Some(100), Some(198)));
        assert_eq!((found.max_ns, found.total_ns), (Some(5_000_000_001), 5_000_019_901));
        // So many are in a histogram.
        (200..=999).for_each(|duration| distribution.add(duration));
        let found = distribution.statistics();
        assert_eq!(
            (distribution.count(), found.median_ns, found.p99_ns),
            (1000, Some(500), Some(990))
        );
    }
}
