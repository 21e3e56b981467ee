//! Chooses which variant to try next. It begins with random points, and then takes those for which a model of
//! the costs so far leaves most hope. It ends only when no point is left, so a small space is searched whole.

mod forest;
#[cfg(test)]
mod tests;

use fastrand::Rng;
use forest::Forest;
use rustc_hash::FxHashSet;

/// A space of more points than this is sampled and not listed.
const MAX_LISTED: usize = 200_000;

/// The model is used once it has so many samples, and it never gets more than `MAX_SAMPLES`.
const MIN_SAMPLES: usize = 8;
const MAX_SAMPLES: usize = 300;

/// The model chooses among so many random points, and so many mutations of the best ones.
const RANDOM_CANDIDATES: usize = 100;
const MUTATIONS: usize = 200;
const PARENTS: usize = 5;

/// The share of random choices, which find what the model has no hint of.
const RANDOM_SHARE: f32 = 0.1;

/// A position on each axis.
pub type Point = Vec<usize>;

pub trait Domain {
    /// The length of each axis.
    fn axes(&self) -> Vec<usize>;

    /// Numbers that describe a point to the model. None if the point is not to be tried.
    fn features(&self, point: &[usize]) -> Option<Vec<f32>>;
}

struct Outcome {
    point: Point,
    features: Vec<f32>,
    /// Infinite for a variant that failed.
    cost: f64,
}

pub struct Search<'a, D> {
    domain: &'a D,
    axes: Vec<usize>,
    /// The points that may be tried, or a sample of them, in random order.
    pool: Vec<Point>,
    /// How many points may be tried. It is an estimate unless `is_listed`.
    pub size: u64,
    pub is_listed: bool,
    taken: FxHashSet<Point>,
    /// The cheapest first.
    outcomes: Vec<Outcome>,
    rng: Rng,
}

/// Every point of a space, if they are few enough to list.
pub fn all_points(axes: &[usize]) -> Option<impl Iterator<Item = Point>> {
    let count = axes
        .iter()
        .try_fold(1usize, |all, &it| all.checked_mul(it))
        .filter(|&it| it <= MAX_LISTED)?;
    Some((0..count).map(|mut rest| {
        let position = |&length: &usize| {
            let position = rest % length;
            rest /= length;
            position
        };
        axes.iter().map(position).collect()
    }))
}

impl<'a, D: Domain> Search<'a, D> {
    pub fn new(domain: &'a D, seed: u64) -> Self {
        let (axes, mut rng) = (domain.axes(), Rng::with_seed(seed));
        let listed = all_points(&axes).map(Vec::from_iter);
        let is_listed = listed.is_some();
        let mut pool = listed.unwrap_or_else(|| {
            (0..MAX_LISTED).map(|_| axes.iter().map(|&it| rng.usize(..it)).collect()).collect()
        });
        let drawn = pool.len().max(1);
        pool.retain(|point| domain.features(point).is_some());
        rng.shuffle(&mut pool);
        let size =
            axes.iter().map(|&it| it as f64).product::<f64>() * pool.len() as f64 / drawn as f64;
        let (size, taken, outcomes) = (size.round() as u64, FxHashSet::default(), Vec::new());
        Self { domain, axes, pool, size, is_listed, taken, outcomes, rng }
    }

    /// One of the best points, moved along one axis or more.
    fn mutation(&mut self) -> Point {
        let Self { axes, rng, outcomes, .. } = self;
        let parents = 1 + rng.usize(..PARENTS.min(outcomes.len()));
        let mut point = outcomes[rng.usize(..parents)].point.clone();
        let open: Vec<_> = (0..axes.len()).filter(|&it| axes[it] > 1).collect();
        while let Some(&axis) = rng.choice(&open) {
            point[axis] = match rng.u8(..3) {
                0 => point[axis].saturating_sub(1),
                1 => (point[axis] + 1).min(axes[axis] - 1),
                _ => rng.usize(..axes[axis]),
            };
            if rng.bool() {
                break;
            }
        }
        point
    }

    fn most_promising(&mut self) -> Option<Point> {
        // A cost becomes its rank, so that a few very slow variants do not hide the differences among the fast.
        let (count, step) = (self.outcomes.len(), self.outcomes.len().div_ceil(MAX_SAMPLES / 2));
        let ranked = self
            .outcomes
            .iter()
            .enumerate()
            .filter(|(rank, _)| *rank < MAX_SAMPLES / 2 || rank % step == 0);
        let samples = ranked.map(|(rank, it)| {
            (
                &it.features[..],
                if it.cost.is_finite() { (rank as f32 / count as f32).sqrt() } else { 1.0 },
            )
        });
        let forest = Forest::fit(&samples.collect::<Vec<_>>(), &mut self.rng);
        let mut candidates: Vec<_> = (0..MUTATIONS).map(|_| self.mutation()).collect();
        candidates
            .extend((0..RANDOM_CANDIDATES).filter_map(|_| self.rng.choice(&self.pool).cloned()));
        candidates.sort_unstable();
        candidates.dedup();
        let hopes =
            candidates.into_iter().filter(|it| !self.taken.contains(it)).filter_map(|point| {
                let (mean, deviation) = forest.predict(&self.domain.features(&point)?);
                Some((mean - deviation, point))
            });
        Some(hopes.min_by(|one, other| one.0.total_cmp(&other.0))?.1)
    }

    /// None once every point has been taken.
    pub fn take(&mut self) -> Option<Point> {
        let has_model = self.outcomes.len() >= MIN_SAMPLES && self.outcomes[0].cost.is_finite();
        let promising =
            (has_model && self.rng.f32() >= RANDOM_SHARE).then(|| self.most_promising()).flatten();
        let point = promising.or_else(|| {
            std::iter::from_fn(|| self.pool.pop()).find(|it| !self.taken.contains(it))
        })?;
        self.taken.insert(point.clone());
        Some(point)
    }

    /// Learns the cost of a point that was taken. None says that it failed.
    pub fn learn(&mut self, point: Point, cost: Option<f64>) {
        let Some(features) = self.domain.features(&point) else { return };
        let cost = cost.unwrap_or(f64::INFINITY);
        let rank = self.outcomes.partition_point(|it| it.cost <= cost);
        self.outcomes.insert(rank, Outcome { point, features, cost });
    }
}
