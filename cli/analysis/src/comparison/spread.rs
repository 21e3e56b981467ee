//! Estimates noise from the spread between the runs of each version.
//!
//! Disturbances multiply a time, so the spread is computed on logarithms. Otherwise a version that is
//! five times slower would have five times the noise, which could hide the slowdown.

use super::runs::median;

/// Noise is `ERRORS.0 + ERRORS.1 / degrees of freedom` standard errors, which approximates Student's t.
const ERRORS: (f64, f64) = (2.5, 6.0);

/// Corrects for a median varying more than a mean, and for dropping the largest deviation.
const WIDENING: f64 = 1.25 * 1.15;

/// A change is beyond noise if most runs of one version take this many times as long as any of the other.
const PLAIN_RATIO: f64 = 2.0;

/// Nanoseconds added to each total, so that a total of zero has a logarithm.
const OFFSET: f64 = 1000.0;

pub struct Spread {
    /// The largest difference between the medians that chance explains.
    pub noise: u64,
    /// Whether there were enough runs to measure the spread, instead of estimating it from within each run.
    pub is_measured: bool,
}

fn logarithm(total: u64) -> f64 {
    (total as f64 + OFFSET).ln()
}

/// The largest logarithm of the ratio of the medians that chance explains. None with too few runs.
/// The run that is furthest from its median does not count.
fn chance(sides: [&[u64]; 2], medians: [u64; 2]) -> Option<f64> {
    let mut squares = Vec::new();
    for (runs, median) in sides.into_iter().zip(medians) {
        squares.extend(runs.iter().map(|&run| (logarithm(run) - logarithm(median)).powi(2)));
    }
    squares.sort_by(f64::total_cmp);
    squares.truncate(squares.len() - usize::from(sides.iter().any(|runs| runs.len() >= 3)));
    let freedom = Some(squares.len() as f64 - 2.0).filter(|&it| it >= 2.0)?;
    let deviation = (squares.iter().sum::<f64>() / freedom).sqrt();
    let weight: f64 = sides.iter().map(|runs| 1.0 / runs.len() as f64).sum();
    Some((ERRORS.0 + ERRORS.1 / freedom) * WIDENING * deviation * weight.sqrt())
}

/// A total that most `slow` runs exceed and that is far above all `fast` runs, if there is one. The
/// spread of the slow runs is ignored, because a regression may itself be uneven.
fn plain_bound(fast: &[u64], slow: &[u64]) -> Option<f64> {
    let (least, most) = (*fast.iter().min()? as f64, *fast.iter().max()? as f64);
    let bound = most * PLAIN_RATIO.max((most + OFFSET) / (least + OFFSET));
    let beyond = slow.iter().filter(|&&run| run as f64 > bound).count();
    (fast.len() + slow.len() > 2 && 2 * beyond > slow.len()).then_some(bound)
}

impl Spread {
    /// `sides` are the old and the new totals. `within_runs` is the noise as estimated from single runs.
    pub fn of(sides @ [old, new]: [&[u64]; 2], within_runs: u64) -> Self {
        let [Some(before), Some(after)] = sides.map(median) else {
            return Self { noise: within_runs, is_measured: false };
        };
        let chance = chance(sides, [before, after]);
        let noise = match chance {
            Some(chance) if after >= before => (before as f64 + OFFSET) * chance.exp_m1(),
            Some(chance) => (before as f64 + OFFSET) * -(-chance).exp_m1(),
            None => {
                let reach = |runs: &[u64], median: u64| {
                    runs.iter().map(|run| run.abs_diff(median)).max().unwrap_or(0) as f64
                };
                within_runs as f64 + reach(old, before) + reach(new, after)
            }
        };
        let (fast, slow) = if after >= before { (old, new) } else { (new, old) };
        let plain = plain_bound(fast, slow).map(|bound| bound - before.min(after) as f64);
        Self { noise: noise.min(plain.unwrap_or(noise)) as u64, is_measured: chance.is_some() }
    }
}
