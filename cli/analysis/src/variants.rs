//! Distinguishes commands that share a line or a name, by their size, program and duration.

use model::{Command, Object};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// A group contains the sizes within this factor of its first, so no two differ by a factor of a thousand.
const SIMILAR: u64 = 30;

/// Launches are split into short and long ones if their means differ by this factor, and the rarer group
/// has at least this share and this count.
const KINDS_APART: f64 = 8.0;
const LEAST_SHARE: f64 = 0.02;
const LEAST_COUNT: u64 = 3;

fn are_similar(one: u64, other: u64) -> bool {
    one.max(other) <= one.min(other).max(1).saturating_mul(SIMILAR)
}

/// A coarse size class: the power of 1,000 that a size reaches.
pub fn class_of(size: u64) -> u32 {
    size.max(1).ilog(1000)
}

/// A hash of a launch's code and build options, with its program.
pub fn program_of(command: &Command) -> Option<(u64, Object)> {
    let program = command.launch.as_ref()?.kernel.program.as_ref()?;
    let units = program.units.iter().fold(0, |all: u64, unit| all ^ unit.code.digest());
    Some((FxBuildHasher.hash_one((program.code.digest(), units, &program.options)), program.object))
}

/// A value for each class of similar sizes.
pub struct BySize<T>(SmallVec<[(u64, T); 1]>);

impl<T> Default for BySize<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> BySize<T> {
    pub fn entry(&mut self, size: u64, new: impl FnOnce() -> T) -> &mut T {
        let known = self.0.iter().position(|(first, _)| are_similar(*first, size));
        let position = known.unwrap_or_else(|| {
            self.0.push((size, new()));
            self.0.len() - 1
        });
        &mut self.0[position].1
    }
}

/// Launches of one kernel that are alike.
#[derive(Clone, Serialize)]
pub struct Variant {
    /// The first program that had this code and these options.
    pub program: Option<Object>,
    /// The work-items of a representative launch.
    pub work_items: u64,
    /// `short` or `long`, if launches that are otherwise alike have two kinds of duration.
    pub duration: Option<&'static str>,
    /// Only timed launches count.
    pub timed: u64,
    pub total_ns: u64,
}

/// The durations within one power of two: that power, their count and sum, and the first's work-items.
type Octave = (u32, u64, u64, u64);
type Octaves = SmallVec<[Octave; 2]>;

/// The timed launches of one kernel.
#[derive(Default)]
pub struct Variants {
    all: Vec<(Option<Code>, u64, Octaves)>,
    /// The positions in `all`, by the hash of the code and by size.
    positions: FxHashMap<Option<u64>, BySize<usize>>,
}

/// What [`program_of`] gives.
type Code = (u64, Object);

impl Variants {
    pub fn add(&mut self, command: &Command, duration: u64) {
        let size = command.size();
        self.count(program_of(command), size, ((duration | 1).ilog2(), 1, duration, size));
    }

    fn count(
        &mut self,
        program: Option<(u64, Object)>,
        size: u64,
        octave @ (power, more, duration, _): Octave,
    ) {
        let position =
            *self.positions.entry(program.map(|it| it.0)).or_default().entry(size, || {
                self.all.push((program, size, Octaves::new()));
                self.all.len() - 1
            });
        let octaves = &mut self.all[position].2;
        match octaves.binary_search_by_key(&power, |it| it.0).map(|at| &mut octaves[at]) {
            Ok((_, count, sum, _)) => {
                (*count, *sum) = (*count + more, sum.saturating_add(duration))
            }
            Err(at) => octaves.insert(at, octave),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (program, size, octaves) in other.all {
            octaves.into_iter().for_each(|octave| self.count(program, size, octave));
        }
    }

    /// The largest total first. None at all if the launches are all alike.
    pub fn rows(self) -> Vec<Variant> {
        let mut rows = Vec::new();
        for (program, _, octaves) in self.all {
            let row = |part: &[Octave], duration| {
                let (timed, total_ns) = sum(part);
                let work_items = part.iter().max_by_key(|it| it.2).map_or(0, |it| it.3);
                Variant { program: program.map(|it| it.1), work_items, duration, timed, total_ns }
            };
            match valley(&octaves).map(|at| octaves.split_at(at)) {
                Some((short, long)) => {
                    rows.extend([row(short, Some("short")), row(long, Some("long"))])
                }
                None => rows.push(row(&octaves, None)),
            }
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns));
        if rows.len() > 1 { rows } else { Vec::new() }
    }
}

fn sum(octaves: &[Octave]) -> (u64, u64) {
    octaves.iter().fold((0, 0), |all, it| (all.0 + it.1, it.2.saturating_add(all.1)))
}

/// Where the durations split into a short and a long group, by Otsu's method on their logarithms.
fn valley(octaves: &[Octave]) -> Option<usize> {
    let mean = |part: &[Octave]| {
        let count = sum(part).0 as f64;
        (count, part.iter().map(|it| f64::from(it.0) * it.1 as f64).sum::<f64>() / count)
    };
    let cuts = (1..octaves.len()).map(|at| {
        let [(few, low), (more, high)] = [&octaves[..at], &octaves[at..]].map(mean);
        (few * more * (high - low).powi(2), at, few.min(more), high - low)
    });
    let (_, at, rarer, distance) = cuts.max_by(|a, b| a.0.total_cmp(&b.0))?;
    // Require a gap at the cut. Durations that are only widely spread have none.
    let is_gap = octaves[at].0 > octaves[at - 1].0 + 1
        || 4 * octaves[at].1.min(octaves[at - 1].1) <= rarer as u64 / 2;
    let is_common = rarer >= (LEAST_SHARE * sum(octaves).0 as f64).max(LEAST_COUNT as f64);
    (is_gap && is_common && distance >= KINDS_APART.log2()).then_some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_a_thousandfold_apart_never_share_a_class() {
        let (mut random, mut classes) = (fastrand::Rng::with_seed(5), BySize::default());
        for size in (0..10_000).map(|_| (random.u64(..) >> random.u32(20..64)).max(1)) {
            let [least, most] = classes.entry(size, || [size; 2]);
            (*least, *most) = (size.min(*least), size.max(*most));
        }
        assert!(classes.0.into_iter().all(|(_, [least, most])| most / least < 1000));
    }

    #[test]
    fn two_kinds_of_duration_need_a_gap_and_more_than_an_outlier() {
        let of = |counts: &[(u32, u64)]| {
            valley(&counts.iter().map(|&(power, count)| (power, count, 0, 0)).collect::<Vec<_>>())
        };
        assert_eq!(of(&[(10, 40), (11, 50), (17, 9)]), Some(2));
        assert_eq!(of(&[(10, 400), (11, 500), (17, 4)]), None);
        assert_eq!(of(&[(10, 50), (12, 50)]), None);
        assert_eq!(of(&(8..16).map(|power| (power, 20)).collect::<Vec<_>>()), None);
    }
}
