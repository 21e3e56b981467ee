//! Holds cltrace's verdicts against the truth, on generated programs. CONTRIBUTING.md describes it.
//!
//! A seed gives a [`Plan`], which expands to a [`Script`] for interpreter.c. The truth comes from
//! `order` and `races`, from the mock's log, or from the untraced run. None of it uses cltrace's code.

#[allow(dead_code, unused_imports)]
#[path = "../e2e/support/mod.rs"]
mod support;

mod expansion;
mod order;
mod plan;
mod properties;
mod races;
mod schedule;
mod script;
mod stage;

use anyhow::{Error, Result};
use expansion::expand;
use plan::{Plan, Recipe};
use properties::{critical_path, findings, harmlessness, replay, sums};
use script::Script;
use std::time::Instant;

type Property = fn(&Script) -> Result<usize>;

/// Shrinking stops after this, or after `ORACLE_SHRINK`, because each try at a hang takes long.
const SECONDS_TO_SHRINK: u64 = 120;

/// A real driver gives the same output each time only if nothing races.
const FOR_POCL: Recipe = Recipe {
    chance_of_races: 0,
    chance_of_crash: 15,
    chance_of_threads: 50,
    chance_of_loop: 20,
    invites_advice: false,
    invites_stalls: false,
    prints_memory: true,
};
const FOR_THE_MOCK: Recipe = Recipe { chance_of_races: 70, prints_memory: false, ..FOR_POCL };

/// Cuts a plan down for as long as it still fails.
fn shrink(mut plan: Plan, mut error: Error, property: Property) -> (Plan, Error) {
    let began = Instant::now();
    let seconds =
        std::env::var("ORACLE_SHRINK").map_or(SECONDS_TO_SHRINK, |it| it.parse().unwrap());
    let (mut next, mut has_shrunk) = (0, false);
    while began.elapsed().as_secs() < seconds {
        match plan.simpler().into_iter().nth(next) {
            Some(simpler) => match property(&expand(&simpler)) {
                Err(still) => (plan, error, has_shrunk) = (simpler, still, true),
                Ok(_) => next += 1,
            },
            None if has_shrunk => (next, has_shrunk) = (0, false),
            None => break,
        }
    }
    (plan, error)
}

/// Holds a property for the first `count` seeds, or for those of `ORACLE_SEEDS`.
fn hold(property: Property, count: u64, recipe: Recipe) {
    let chosen = std::env::var("ORACLE_SEEDS").ok().map(|seeds| {
        let number = |text: &str| text.parse::<u64>().expect("ORACLE_SEEDS is SEED or FIRST-LAST");
        let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
        number(first)..=number(last)
    });
    let (mut facts, mut failures) = (0, Vec::new());
    for seed in chosen.clone().unwrap_or(1..=count) {
        match property(&expand(&Plan::random(seed, &recipe))) {
            Ok(more) => facts += more,
            Err(error) => {
                println!("seed {seed}: {:.300}", format!("{error:#}").replace('\n', " "));
                failures.push((seed, error));
            }
        }
    }
    println!("{facts} facts held");
    let failed = failures.len();
    if let Some((seed, error)) = failures.into_iter().next() {
        let (plan, error) = shrink(Plan::random(seed, &recipe), error, property);
        panic!(
            "{failed} programs failed. ORACLE_SEEDS={seed} shrinks to\n\n{}\n{error:#}",
            expand(&plan)
        );
    }
    assert!(chosen.is_some() || facts >= count as usize / 10, "the programs no longer test this");
}

#[test]
fn a_program_prints_the_same_when_it_is_traced_or_captured() {
    hold(harmlessness::output_is_the_same, 20, FOR_POCL);
    hold(harmlessness::output_is_the_same, 20, Recipe { invites_stalls: true, ..FOR_POCL });
}

#[test]
fn a_run_replays_as_equal_and_never_with_a_planted_difference() {
    hold(replay::equal_means_equal, 30, FOR_POCL);
}

#[test]
fn the_critical_path_is_the_true_one() {
    hold(critical_path::is_the_true_one, 200, Recipe { chance_of_crash: 0, ..FOR_THE_MOCK });
}

#[test]
fn a_certain_race_is_real_and_a_real_one_is_reported() {
    hold(findings::races_are_the_true_ones, 200, FOR_THE_MOCK);
}

#[test]
fn following_advice_adds_no_race() {
    let loops = Recipe {
        chance_of_loop: 100,
        chance_of_threads: 15,
        chance_of_races: 10,
        invites_advice: true,
        ..FOR_THE_MOCK
    };
    hold(findings::advice_adds_no_race, 200, loops);
}

#[test]
fn the_sums_of_all_readers_agree_in_any_window() {
    hold(sums::agree_in_any_window, 60, FOR_THE_MOCK);
}
