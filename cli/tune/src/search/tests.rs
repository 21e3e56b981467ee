//! Compares the search with random search, on spaces whose costs are known.

use super::*;

struct Table<F> {
    axes: Vec<usize>,
    /// The outer none is a point that the space lacks, and the inner a variant that fails.
    cost: F,
}

impl<F: Fn(&[usize]) -> Option<Option<f64>>> Domain for Table<F> {
    fn axes(&self) -> Vec<usize> {
        self.axes.clone()
    }

    fn features(&self, point: &[usize]) -> Option<Vec<f32>> {
        (self.cost)(point).map(|_| point.iter().map(|&it| it as f32).collect())
    }
}

impl<F: Fn(&[usize]) -> Option<Option<f64>>> Table<F> {
    /// The geometric mean over some seeds of the best cost after so many trials, as a multiple of the best of
    /// all. A search that does not learn is random search.
    fn shortfall(&self, trials: usize, learns: bool) -> f64 {
        const SEEDS: u64 = 12;
        let cost = |point: &Point| (self.cost)(point).flatten();
        let optimum =
            all_points(&self.axes).unwrap().filter_map(|it| cost(&it)).fold(f64::MAX, f64::min);
        let each = (0..SEEDS).map(|seed| {
            let (mut search, mut best) = (Search::new(self, seed), f64::MAX);
            for _ in 0..trials {
                let point = search.take().unwrap();
                best = best.min(cost(&point).unwrap_or(f64::MAX));
                if learns {
                    search.learn(point.clone(), cost(&point));
                }
            }
            (best / optimum).ln()
        });
        (each.sum::<f64>() / SEEDS as f64).exp()
    }

    /// Asserts that the search needs at most half the trials of random search.
    fn assert_beats_random_search(&self, name: &str, trials: usize) {
        let [own, random, longer] = [(trials, true), (trials, false), (2 * trials, false)]
            .map(|it| self.shortfall(it.0, it.1));
        println!(
            "{name}, {trials} trials: {own:.3}; random search {random:.3}, and {longer:.3} with twice as many"
        );
        assert!(own < longer && longer <= random);
    }
}

#[test]
fn it_beats_random_search_on_a_rugged_space_with_failures() {
    let cost = |point: &[usize]| {
        let at = |axis: usize| point[axis] as f64;
        let mut noise = Rng::with_seed(point.iter().fold(0, |all, &it| all * 8 + it as u64));
        let bowl = (at(0) + at(1) - 6.0).powi(2) / 8.0
            + (at(0) - at(1)).abs() / 6.0
            + (at(2) - 1.0).abs() / 4.0;
        let cliff = if point[2] + point[3] > 7 { 3.0 } else { 1.0 };
        let works = point[0] * point[3] < 20 && noise.f64() > 0.1;
        let time =
            (1.0 + bowl) * cliff * [1.5, 1.0, 1.8, 1.2][point[4]] * (1.0 + 0.1 * noise.f64());
        (point[0] + point[2] != 3).then_some(works.then_some(time))
    };
    Table { axes: vec![7, 7, 6, 6, 4], cost }.assert_beats_random_search("rugged", 60);
}

#[test]
fn a_small_space_is_searched_whole_and_no_point_twice() {
    let table = Table {
        axes: vec![5, 1, 6],
        cost: |it: &[usize]| (it[0] != it[2]).then_some(Some(it[0] as f64)),
    };
    let (mut search, mut seen) = (Search::new(&table, 1), FxHashSet::default());
    while let Some(point) = search.take() {
        assert!(point[0] != point[2] && seen.insert(point.clone()));
        search.learn(point.clone(), Some(point[0] as f64));
    }
    assert_eq!((seen.len(), search.size, search.is_listed), (25, 25, true));
}

#[test]
fn a_space_too_large_to_list_is_sampled() {
    let table =
        Table { axes: vec![1000; 4], cost: |it: &[usize]| (it[0] < 100).then_some(Some(1.0)) };
    let mut search = Search::new(&table, 1);
    assert!(!search.is_listed && (0.95e11..1.05e11).contains(&(search.size as f64)));
    assert!(search.take().is_some_and(|it| it[0] < 100));
}

/// The table has 749 variants of examples/gemm.c, for a side of 1024 on an NVIDIA H200.
#[test]
fn it_beats_random_search_on_a_measured_matrix_product() {
    let numbers =
        |line: &str| Vec::from_iter(line.split(',').map(|it| it.parse::<usize>().unwrap()));
    let rows = include_str!("gemm.csv").lines().skip(1).map(numbers).map(|row| {
        let positions = row
            .iter()
            .zip([16, 16, 8, 1, 1])
            .map(|(value, least)| (value / least).ilog2() as usize);
        (Vec::from_iter(positions.chain([row[5]])), row[6] as f64)
    });
    let times = rustc_hash::FxHashMap::from_iter(rows);
    let table = Table {
        axes: vec![4, 4, 3, 4, 4, 2],
        cost: |it: &[usize]| times.get(it).copied().map(Some),
    };
    table.assert_beats_random_search("gemm", 40);
}
