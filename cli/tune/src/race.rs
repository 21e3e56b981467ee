//! Ranks the finalists and the original. They run in turns, so that whatever slows the machine slows them all,
//! and they are compared round by round.

use crate::result::Speedup;
use fastrand::Rng;

/// The chance that an interval misses the true ratio.
const RISK: f64 = 0.01;

/// A smaller speed-up than this is no gain: two builds of one source may differ by as much.
const LEAST_GAIN: f64 = 1.02;

/// The ranking is looked at after so many rounds, and then each time that they have doubled.
const FIRST_LOOK: usize = 10;
const MAX_ROUNDS: usize = 640;

impl Speedup {
    /// The interval is that of the sign test, which assumes nothing of the noise but that rounds are independent.
    pub fn of(own: &[u64], other: &[u64]) -> Self {
        let pairs = own.iter().zip(other);
        let mut ratios: Vec<_> =
            pairs.map(|(&own, &other)| other.max(1) as f64 / own.max(1) as f64).collect();
        ratios.sort_by(f64::total_cmp);
        let rounds = ratios.len();
        // The chances that exactly `outside` ratios lie below the true median, and that at most so many do.
        let (mut outside, mut exactly) = (0, 0.5f64.powi(rounds as i32));
        let mut at_most = exactly;
        while at_most <= RISK / 2.0 {
            exactly *= (rounds - outside) as f64 / (outside + 1) as f64;
            (outside, at_most) = (outside + 1, at_most + exactly);
        }
        let range = outside
            .checked_sub(1)
            .map_or([0.0, f64::INFINITY], |it| [ratios[it], ratios[rounds - 1 - it]]);
        Self { ratio: ratios.get(rounds / 2).copied().unwrap_or(1.0), range, rounds }
    }

    pub fn is_gain(&self) -> bool {
        self.range[0] > LEAST_GAIN
    }

    /// Whether more rounds would tell nothing that matters.
    fn is_narrow(&self) -> bool {
        self.range[1] / self.range[0] < LEAST_GAIN
    }
}

/// The times of each contestant, by round. The first is the original.
pub struct Race(pub Vec<Vec<u64>>);

impl Race {
    /// `launch` runs a contestant once and gives its time. There are at least [`FIRST_LOOK`] rounds.
    pub fn run<E>(
        contestants: usize,
        has_time: impl Fn() -> bool,
        mut launch: impl FnMut(usize) -> Result<u64, E>,
    ) -> Result<Self, E> {
        let (mut race, mut rng) = (Self(vec![Vec::new(); contestants]), Rng::with_seed(1));
        let (mut running, mut look) = (Vec::from_iter(0..contestants), FIRST_LOOK);
        for round in 1..=MAX_ROUNDS {
            rng.shuffle(&mut running);
            for &contestant in &running {
                race.0[contestant].push(launch(contestant)?);
            }
            if round == look {
                look *= 2;
                if race.thin_out(&mut running) {
                    break;
                }
            }
            if round >= FIRST_LOOK && !has_time() {
                break;
            }
        }
        Ok(race)
    }

    /// Retires those that are sure to lose, or to be as fast as the leader. Returns whether the result is sure.
    fn thin_out(&self, running: &mut Vec<usize>) -> bool {
        let Some(leader) = self.ranking().into_iter().find(|it| running.contains(it)) else {
            return true;
        };
        running.retain(|&it| {
            let lead = Speedup::of(&self.0[leader], &self.0[it]);
            it == 0 || it == leader || !(lead.range[0] > 1.0 || lead.is_narrow())
        });
        let gain = self.speedup(leader);
        running.len() == 2 && (gain.is_narrow() || gain.range[1] < LEAST_GAIN)
    }

    /// Over the original.
    pub fn speedup(&self, contestant: usize) -> Speedup {
        Speedup::of(&self.0[contestant], &self.0[0])
    }

    /// The finalists, the fastest first. One that was retired comes after those that ran on.
    pub fn ranking(&self) -> Vec<usize> {
        let mut all: Vec<_> =
            (1..self.0.len()).map(|it| (self.0[it].len(), self.speedup(it).ratio, it)).collect();
        all.sort_by(|one, other| other.0.cmp(&one.0).then(other.1.total_cmp(&one.1)));
        all.into_iter().map(|it| it.2).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A machine whose load drifts by a factor of three, and which often interrupts a run.
    fn noisy(true_times: &[f64], seed: u64) -> Race {
        let (mut rng, mut clock) = (Rng::with_seed(seed), 0.0f64);
        let launch = |contestant: usize| {
            clock += 0.01;
            let interruption = if rng.f64() < 0.2 { 1.0 + 4.0 * rng.f64() } else { 1.0 };
            let noise = (2.0 + clock.sin()) * (1.0 + 0.2 * rng.f64()) * interruption;
            Ok::<_, ()>((1e6 * true_times[contestant] * noise) as u64)
        };
        Race::run(true_times.len(), || true, launch).unwrap()
    }

    #[test]
    fn the_interval_is_that_of_the_sign_test() {
        // Of 20 ratios, at most 3 lie below the median with a chance of 0.0013, and at most 4 with 0.0059.
        assert_eq!(Speedup::of(&[1; 20], &Vec::from_iter(1..=20)).range, [4.0, 17.0]);
        assert!(!Speedup::of(&[1; 7], &[9; 7]).is_gain());
    }

    #[test]
    fn noise_is_never_a_gain() {
        for race in (0..40).map(|seed| noisy(&[1.0; 5], seed)) {
            assert!((1..5).all(|it| !race.speedup(it).is_gain()));
        }
    }

    #[test]
    fn a_tenth_is_found_in_the_same_noise_and_lies_in_the_interval() {
        let races: Vec<_> = (0..40).map(|seed| noisy(&[1.1, 1.2, 1.0, 1.08], seed)).collect();
        assert!(races.iter().all(|it| it.ranking()[0] == 2 && it.speedup(2).is_gain()));
        let covers =
            |race: &&Race| (race.speedup(2).range[0]..race.speedup(2).range[1]).contains(&1.1);
        assert!(races.iter().filter(covers).count() >= 38);
    }
}
