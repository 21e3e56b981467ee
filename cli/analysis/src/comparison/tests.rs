//! Counts the gate's false alarms and missed regressions, on seeded samples whose true change is known.

use super::*;

const DRAWS: usize = 2000;

/// Runs of one kernel, with these totals in seconds.
fn side(seconds: &[f64]) -> VersionRuns {
    let run = |seconds: &f64| {
        let total = (seconds * 1e9) as u64;
        let measure = Measure { count: 100, total_ns: Some(total), noise: total / 100 };
        Profile { rows: [((TotalGroup::Kernel, "k".into()), measure)].into(), ..Profile::default() }
    };
    VersionRuns::of(seconds.iter().map(run).collect())
}

fn outcome(old: &[f64], new: &[f64]) -> GateOutcome {
    let gate = Gate { percent: Some(5.0), groups: &[TotalGroup::Kernel] };
    Comparison::of([&side(old), &side(new)], &gate).outcome.unwrap()
}

/// A machine on which a run's time is log-normal, and some runs are disturbed to up to three times that.
#[derive(Clone, Copy, Debug)]
struct Machine {
    deviation: f64,
    disturbed: f64,
}

const QUIET: Machine = Machine { deviation: 0.005, disturbed: 0.0 };
const BUSY: Machine = Machine { deviation: 0.05, disturbed: 0.1 };
const WILD: Machine = Machine { deviation: 0.25, disturbed: 0.0 };

/// The shares of comparisons that end as a regression, and that pass.
fn shares(machine: Machine, runs: usize, ratio: f64) -> [f64; 2] {
    let mut random = fastrand::Rng::with_seed(runs as u64);
    let mut draw = |truth: f64| {
        let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let extra = if random.f64() < machine.disturbed { 2.0 * random.f64() } else { 0.0 };
        truth * (machine.deviation * normal).exp() * (1.0 + extra)
    };
    let all = Vec::from_iter((0..DRAWS).map(|_| {
        let [old, new] = [1.0, ratio].map(|truth| Vec::from_iter((0..runs).map(|_| draw(truth))));
        outcome(&old, &new)
    }));
    [GateOutcome::Regression, GateOutcome::Passed]
        .map(|wanted| all.iter().filter(|&&it| it == wanted).count() as f64 / DRAWS as f64)
}

#[test]
fn identical_versions_are_seldom_a_regression_on_any_machine() {
    for runs in [2, 3, 5, 10] {
        assert_eq!(shares(QUIET, runs, 1.0), [0.0, 1.0]);
        for machine in [BUSY, WILD] {
            let [alarms, _] = shares(machine, runs, 1.0);
            assert!(alarms < 0.025, "{alarms} with {runs} runs on {machine:?}");
        }
    }
}

#[test]
fn a_change_well_beyond_the_machines_noise_is_found_and_does_not_pass() {
    for runs in [2, 3, 5, 10] {
        for (machine, ratio) in [(QUIET, 1.1), (BUSY, 4.0), (WILD, 5.0)] {
            let [found, passed] = shares(machine, runs, ratio);
            assert!(found > 0.8 && passed == 0.0, "{found}, {passed}: {runs} on {machine:?}");
        }
    }
}

#[test]
fn a_change_near_the_noise_seldom_passes() {
    for (machine, ratio) in [(BUSY, 1.25), (WILD, 1.6)] {
        let [_, passed] = shares(machine, 5, ratio);
        assert!(passed < 0.025, "{passed} on {machine:?}");
    }
}

#[test]
fn an_uneven_regression_does_not_hide_in_its_own_spread() {
    let five = [1.0, 1.1, 0.9, 1.3, 1.0];
    assert_eq!(outcome(&[1.0, 1.3], &[4.0, 7.0]), GateOutcome::Regression);
    assert_eq!(outcome(&[1.0], &[4.0, 7.0, 90.0]), GateOutcome::Regression);
    assert_eq!(outcome(&five, &[10.0, 1.0, 10.0, 1.0, 10.0]), GateOutcome::Regression);
    assert_eq!(outcome(&five, &[1.0, 1.0, 10.0, 1.0, 1.0]), GateOutcome::Passed);
    assert_eq!(outcome(&[1.0], &[1.0, 10.0]), GateOutcome::Undecided);
    assert_eq!(outcome(&[1.0, 1.0], &[1.0, 10.0]), GateOutcome::Undecided);
    assert_eq!(outcome(&[4.0, 7.0], &[1.0, 1.3]), GateOutcome::Passed);
}
