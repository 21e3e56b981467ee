//! Statistics of any number of durations, in fixed memory.

use hdrhistogram::Histogram;
use serde::Serialize;

/// Durations in nanoseconds.
pub struct Distribution {
    histogram: Histogram<u64>,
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

impl Default for Distribution {
    fn default() -> Self {
        Self { histogram: Histogram::new(3).expect("3 digits are allowed"), total: 0, max: 0 }
    }
}

impl Distribution {
    /// One that is right to a few percent, in a hundredth of the memory.
    pub fn coarse() -> Self {
        Self { histogram: Histogram::new(1).expect("1 digit is allowed"), total: 0, max: 0 }
    }

    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    pub fn median(&self) -> Option<u64> {
        self.quantile(0.5)
    }

    pub fn quantile(&self, quantile: f64) -> Option<u64> {
        let value = self.histogram.value_at_quantile(quantile).min(self.max);
        (!self.histogram.is_empty()).then_some(value)
    }

    #[inline]
    pub fn add(&mut self, duration: u64) {
        self.add_many(duration, 1);
    }

    #[inline]
    pub fn add_many(&mut self, duration: u64, count: u64) {
        if count > 0 {
            // The histogram grows as needed, up to durations of a century.
            let _ = self.histogram.record_n(duration, count);
            self.total = self.total.saturating_add(duration.saturating_mul(count));
            self.max = self.max.max(duration);
        }
    }

    pub fn statistics(&self) -> Statistics {
        Statistics {
            total_ns: self.total,
            median_ns: self.median(),
            p99_ns: self.quantile(0.99),
            max_ns: (!self.histogram.is_empty()).then_some(self.max),
        }
    }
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
    }
}
