//! Estimates the durations of commands outside the sample, from the latest similar timed commands.

use crate::{Command, Object, Site};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// After a gap in the samples, all earlier samples together weigh at most as much as this many new ones.
/// So the latest timed stretch dominates the estimate, but no single sample does.
const CARRIED: u32 = 4;

/// Within a long run of samples, the mean covers about this many of the latest.
const RECENT: u32 = 256;

/// A delay on the host can make one sample far too long. So the first `EXCUSED` samples that exceed
/// `OUTLYING` times the mean are ignored. Further ones are taken to be normal for the kernel.
const OUTLYING: f64 = 4.0;
const EXCUSED: u32 = 2;

/// The mean duration of some commands.
#[derive(Default)]
struct Mean {
    nanoseconds: f64,
    weight: u32,
    samples: u64,
    outliers: u32,
}

impl Mean {
    fn add(&mut self, duration: u64) {
        let is_outlier =
            self.samples > CARRIED.into() && duration as f64 > OUTLYING * self.nanoseconds;
        if is_outlier && self.outliers < EXCUSED {
            return self.outliers += 1;
        }
        // A first launch is often slow, so the second replaces it.
        self.weight = if self.samples < 2 { 1 } else { RECENT.min(self.weight + 1) };
        self.nanoseconds += (duration as f64 - self.nanoseconds) / f64::from(self.weight);
        self.samples += 1;
    }

    /// The estimate for an untimed command. It also lowers the weight of the samples so far: see [`CARRIED`].
    fn estimate(&mut self) -> Option<u64> {
        self.weight = self.weight.min(CARRIED);
        (self.samples > 0).then(|| self.nanoseconds.round() as u64)
    }
}

/// The mean of a group of commands, and the finer groups within it.
struct MeanTree<K, T> {
    mean: Mean,
    parts: FxHashMap<K, T>,
}

impl<K, T> Default for MeanTree<K, T> {
    fn default() -> Self {
        Self { mean: Mean::default(), parts: FxHashMap::default() }
    }
}

/// A command's program, and the power of two that its work-items or bytes reach.
type Variant = (Option<Object>, u32);

fn variant_of(command: &Command) -> Variant {
    let program = command.launch.as_ref().and_then(|it| it.kernel.program.as_ref());
    (program.map(|it| it.object), command.size().max(1).ilog2())
}

type ByVariant = MeanTree<Variant, MeanTree<Site, Mean>>;

/// The estimates of one process: by label and device, then by variant, and then by call site.
#[derive(Default)]
pub struct Estimates(FxHashMap<(Arc<str>, Option<Object>), ByVariant>);

impl Estimates {
    /// The means of the groups that a command is in, the finest first.
    fn means(&mut self, command: &Command) -> [&mut Mean; 3] {
        let label = self.0.entry((command.label.clone(), command.device_key().1)).or_default();
        let variant = label.parts.entry(variant_of(command)).or_default();
        [variant.parts.entry(command.site.clone()).or_default(), &mut variant.mean, &mut label.mean]
    }

    pub fn add(&mut self, command: &Command, duration: u64) {
        self.means(command).into_iter().for_each(|mean| mean.add(duration));
    }

    /// The estimate for a command. None while its variant has only a few samples.
    pub fn if_well_founded(&mut self, command: &Command) -> Option<u64> {
        let [site, variant, _] = self.means(command);
        (variant.samples > CARRIED.into()).then(|| site.estimate().or(variant.estimate()))?
    }

    /// The best available estimate. None if no command with the same label has been timed.
    pub fn at_best(&mut self, command: &Command) -> Option<u64> {
        self.means(command).into_iter().find_map(Mean::estimate)
    }
}
