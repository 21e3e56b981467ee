//! Statistics of any number of durations, in fixed memory.

use hdrhistogram::Histogram;
use serde::Serialize;

/// Up to this many durations are stored individually. A histogram takes 16 KiB or more, which is too much
/// for a program with a hundred thousand kernels that each run once.
const FEW: usize = 128;

/// Durations in nanoseconds.
#[derive(Clone)]
pub struct Distribution {
    /// The individual durations, until there are enough for a histogram.
    few: Vec<u64>,
    histogram: Option<Box<Histogram<u64>>>,
    /// How many significant decimal digits a quantile has.
    digits: u8,
    total: u64,
    max: u64,
}

/// The summary figures of a [`Distribution`]. The median and the 99th percentile are accurate to 0.1%.
#[derive(Clone, Copy, Serialize)]
pub struct Statistics {
    pub total_ns: u64,
    pub median_ns: Option<u64>,
    pub p99_ns: Option<u64>,
    pub max_ns: Option<u64>,
}

impl Default for Distribution {
    fn default() -> Self {
        Self { few: Vec::new(), histogram: None, digits: 3, total: 0, max: 0 }
    }
}

impl Distribution {
    /// A distribution that is accurate to a few percent, and takes a hundredth of the memory.
    pub fn coarse() -> Self {
        Self::of_digits(1)
    }

    pub fn of_digits(digits: u8) -> Self {
        Self { digits, ..Self::default() }
    }

    pub fn count(&self) -> u64 {
        self.histogram.as_ref().map_or(self.few.len() as u64, |histogram| histogram.len())
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn median(&self) -> Option<u64> {
        self.quantile(0.5)
    }

    pub fn quantile(&self, quantile: f64) -> Option<u64> {
        let Some(histogram) = &self.histogram else {
            let mut sorted = self.few.clone();
            sorted.sort_unstable();
            let rank = (quantile * sorted.len() as f64).ceil().max(1.0) as usize;
            // Round up as the histogram does, so that both give the same result.
            let value = *sorted.get(rank - 1)?;
            let bits = (2 * 10u64.pow(self.digits.into())).next_power_of_two().ilog2();
            return Some(
                (value | u64::MAX.unbounded_shr(value.leading_zeros() + bits)).min(self.max),
            );
        };
        Some(histogram.value_at_quantile(quantile).min(self.max))
    }

    #[inline]
    pub fn add(&mut self, duration: u64) {
        self.add_many(duration, 1);
    }

    #[inline]
    pub fn add_many(&mut self, duration: u64, count: u64) {
        if count == 0 {
            return;
        }
        self.total = self.total.saturating_add(duration.saturating_mul(count));
        self.max = self.max.max(duration);
        if self.histogram.is_none() && count <= (FEW - self.few.len()) as u64 {
            return self.few.extend((0..count).map(|_| duration));
        }
        // The histogram grows as needed, up to durations of a century.
        let histogram = self.histogram.get_or_insert_with(|| {
            let mut histogram = Histogram::new(self.digits).expect("so many digits are allowed");
            std::mem::take(&mut self.few)
                .into_iter()
                .for_each(|earlier| _ = histogram.record(earlier));
            Box::new(histogram)
        });
        let _ = histogram.record_n(duration, count);
    }

    pub fn absorb(&mut self, other: Self) {
        let (total, max) = (self.total.saturating_add(other.total), self.max.max(other.max));
        other.few.into_iter().for_each(|duration| self.add(duration));
        for bucket in other.histogram.iter().flat_map(|histogram| histogram.iter_recorded()) {
            self.add_many(bucket.value_iterated_to(), bucket.count_at_value());
        }
        (self.total, self.max) = (total, max);
    }

    pub fn statistics(&self) -> Statistics {
        Statistics {
            total_ns: self.total,
            median_ns: self.median(),
            p99_ns: self.quantile(0.99),
            max_ns: (self.count() > 0).then_some(self.max),
        }
    }
}

/// `part` as a fraction of `whole`, or zero if `whole` is zero.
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

    #[test]
    fn a_few_durations_give_what_a_histogram_of_them_does() {
        let mut random = fastrand::Rng::with_seed(2);
        for count in 1..=2 * super::FEW {
            for mut ours in [super::Distribution::default(), super::Distribution::coarse()] {
                let mut histogram = hdrhistogram::Histogram::<u64>::new(ours.digits).unwrap();
                for _ in 0..count {
                    let duration = random.u64(..) >> random.u32(34..64);
                    ours.add(duration);
                    histogram.record(duration).unwrap();
                }
                for quantile in [0.25, 0.5, 0.99] {
                    let expected = histogram.value_at_quantile(quantile).min(ours.max);
                    assert_eq!(ours.quantile(quantile), Some(expected), "{count} {quantile}");
                }
            }
        }
    }
}
