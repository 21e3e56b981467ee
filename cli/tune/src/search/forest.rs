//! Predicts a variant's cost from those of others, with extremely randomised trees (Geurts, Ernst and
//! Wehenkel, 2006). They need no smooth costs and no scaling of features, and their disagreement shows doubt.

use fastrand::Rng;

const TREES: usize = 12;

/// A point's features, and its cost.
pub type Sample<'a> = (&'a [f32], f32);

enum Node {
    Leaf(f32),
    /// A feature, a threshold, and the trees for the values up to it and above it.
    Split(usize, f32, Box<[Node; 2]>),
}

/// A random threshold of a feature, with how much of the costs' variance it explains.
fn try_split(samples: &[Sample], feature: usize, rng: &mut Rng) -> Option<(f32, usize, f32)> {
    let values = || samples.iter().map(|it| it.0[feature]);
    let (least, most) = (values().reduce(f32::min)?, values().reduce(f32::max)?);
    let threshold = least + rng.f32() * (most - least);
    let mut sides = [(0.0, 0.0); 2];
    for (features, cost) in samples {
        let (count, sum) = &mut sides[usize::from(features[feature] > threshold)];
        (*count, *sum) = (*count + 1.0, *sum + cost);
    }
    let explained = sides.iter().map(|(count, sum)| sum * sum / count).sum();
    sides.iter().all(|it| it.0 > 0.0).then_some((explained, feature, threshold))
}

impl Node {
    fn grow(samples: Vec<Sample>, rng: &mut Rng) -> Self {
        let features =
            if samples.iter().all(|it| it.1 == samples[0].1) { 0 } else { samples[0].0.len() };
        let splits = (0..features).filter_map(|feature| try_split(&samples, feature, rng));
        let Some((_, feature, threshold)) = splits.max_by(|one, other| one.0.total_cmp(&other.0))
        else {
            return Self::Leaf(samples.iter().map(|it| it.1).sum::<f32>() / samples.len() as f32);
        };
        let (below, above) = samples.into_iter().partition(|it| it.0[feature] <= threshold);
        Self::Split(feature, threshold, Box::new([Self::grow(below, rng), Self::grow(above, rng)]))
    }

    fn predict(&self, features: &[f32]) -> f32 {
        match self {
            Self::Leaf(cost) => *cost,
            Self::Split(feature, threshold, sides) => {
                sides[usize::from(features[*feature] > *threshold)].predict(features)
            }
        }
    }
}

pub struct Forest([Node; TREES]);

impl Forest {
    /// There is at least one sample.
    pub fn fit(samples: &[Sample], rng: &mut Rng) -> Self {
        Self(std::array::from_fn(|_| Node::grow(samples.to_vec(), rng)))
    }

    /// The mean of the trees' predictions, and their standard deviation.
    pub fn predict(&self, features: &[f32]) -> (f32, f32) {
        let all = self.0.each_ref().map(|tree| tree.predict(features));
        let mean = all.iter().sum::<f32>() / TREES as f32;
        (mean, (all.iter().map(|it| (it - mean).powi(2)).sum::<f32>() / TREES as f32).sqrt())
    }
}
