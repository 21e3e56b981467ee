//! Chooses the work-groups that are counted.

/// The first and the last work-group, which often differ from the rest, and one from each run of `stride`
/// work-groups between them. The choice within a run is random, so that it cannot follow a period of the
/// kernel's, and is the same every time.
pub struct Sample {
    pub groups: Vec<u64>,
    /// How many work-groups each stands for.
    pub weights: Vec<f64>,
    pub stride: u64,
}

impl Sample {
    /// At most `most` of `total` work-groups. `most` is at least three.
    pub fn of(total: u64, most: u64) -> Self {
        if total <= most {
            return Self {
                groups: (0..total).collect(),
                weights: vec![1.0; total as usize],
                stride: 1,
            };
        }
        let (last, stride) = (total - 1, (total - 2).div_ceil(most - 2));
        let mut random = fastrand::Rng::with_seed(total);
        let runs = (1..last).step_by(stride as usize).map(|first| first..last.min(first + stride));
        let inner = runs.map(|run| (random.u64(run.clone()), (run.end - run.start) as f64));
        let (groups, weights) = [(0, 1.0)].into_iter().chain(inner).chain([(last, 1.0)]).unzip();
        Self { groups, weights, stride }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_group_has_the_slot_that_the_device_computes_and_the_weights_add_up() {
        for (total, most) in [(1, 6), (6, 6), (7, 6), (1000, 6), (1001, 64), (1 << 40, 100)] {
            let super::Sample { groups, weights, stride } = super::Sample::of(total, most);
            assert!(groups.len() as u64 <= most && groups.last() == Some(&(total - 1)));
            assert_eq!(weights.iter().sum::<f64>(), total as f64);
            let slots = groups[..groups.len() - 1].iter().map(|group| group.div_ceil(stride));
            assert!(slots.eq(0..groups.len() as u64 - 1), "{total} {most}");
        }
    }
}
