//! `check`'s races are the true ones, and its advice is safe to follow.

use crate::order::{Moment, Order, Stage as At};
use crate::races::{Race, is_mapping, races};
use crate::schedule::{Schedule, TIE};
use crate::script::{Action, CONSTANTS, Script};
use crate::stage::{Stage, rows, site_of};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::collections::{HashMap, HashSet};

fn findings(stage: &Stage) -> Result<Vec<Value>> {
    Ok(rows(&stage.read(&["check"])?.1["findings"]).cloned().collect())
}

/// What may have ordered the commands of this run, although the specification does not promise it. A
/// trace has neither the application's locks nor the moment at which a callback ran.
fn presumed_order(script: &Script, schedule: &Schedule) -> Vec<[Moment; 2]> {
    let mut pairs = Vec::new();
    for (index, step) in script.steps.iter().enumerate() {
        let began = schedule.time((index, At::Begin)).unwrap();
        let has_returned = |it: &usize| schedule.time((*it, At::Return)).unwrap() <= began + TIE;
        let of_others = (0..script.steps.len()).filter(|&it| script.steps[it].actor != step.actor);
        let latest: HashMap<_, _> =
            of_others.filter(has_returned).map(|it| (script.steps[it].actor, it)).collect();
        pairs.extend(latest.into_values().map(|it| [(it, At::Return), (index, At::Begin)]));
        if let Action::Callback = step.action {
            let ended = (step.waits[0], At::End);
            pairs.extend([[ended, (index, At::Return)], [ended, (index + 1, At::Begin)]]);
        }
    }
    pairs
}

/// The races that a trace of this run shows.
fn evident_races(script: &Script, schedule: &Schedule) -> Vec<Race> {
    let mut presumed = presumed_order(script, schedule);
    let mut all = races(script, &Order::of(script, &presumed));
    // A poll shows that a command has ended, but not that the device's memory has what it wrote.
    all.retain(|race| race.writes == [true; 2] && !race.is_on_host);
    let polls = script.steps.iter().enumerate().filter(|(_, it)| matches!(it.action, Action::Poll));
    presumed.extend(polls.map(|(index, it)| [(it.waits[0], At::End), (index, At::Return)]));
    all.extend(races(script, &Order::of(script, &presumed)));
    // Mappings have a rule of their own, and the host's accesses are in no trace.
    let is_plain = |&it: &usize| script.steps[it].is_command() && !is_mapping(script, it);
    all.retain(|race| race.shares_bytes && race.steps.iter().all(is_plain));
    all
}

pub fn races_are_the_true_ones(script: &Script) -> Result<usize> {
    let (stage, schedule) = Stage::on_mock(script)?;
    let mut reported = findings(&stage)?;
    reported.retain(|it| it["rule"] == "queue-race");
    let sites = |race: &Race| race.steps.map(|it| Some(script.steps[it].site));
    let real: HashSet<_> = races(script, &Order::of(script, &[])).iter().map(sites).collect();
    let certain: Vec<_> = reported.iter().filter(|it| it["possible"] == false).collect();
    for finding in &certain {
        let one = site_of(&finding["location"]);
        let other = rows(&finding["notes"]).find_map(|note| site_of(&note["location"]));
        let is_real = real.contains(&[one, other]) || real.contains(&[other, one]);
        ensure!(is_real, "a race is called certain, and is none: {finding}");
    }
    for race in if script.crashes() { Vec::new() } else { evident_races(script, &schedule) } {
        // It is reported at the later call, and of two at once at either.
        let began = race.steps.map(|it| schedule.time((it, At::Begin)).unwrap());
        let is_found_at = |side: usize| {
            began[side] + TIE >= began[1 - side]
                && reported.iter().any(|it| site_of(&it["location"]) == sites(&race)[side])
        };
        ensure!(
            is_found_at(0) || is_found_at(1),
            "steps {:?} race, and `check` misses it",
            race.steps
        );
    }
    Ok(certain.len())
}

/// The script after a piece of advice was followed. None if that leaves all order as it is.
fn after_advice(script: &Script, finding: &Value) -> Option<Script> {
    let (mut changed, site) = (script.clone(), site_of(&finding["location"])?);
    for step in changed.steps.iter_mut().filter(|it| it.site == site) {
        match (finding["rule"].as_str()?, &mut step.action) {
            ("redundant-sync", Action::Finish | Action::Wait) => step.action = Action::Nothing,
            // The advice includes giving each write host memory of its own.
            ("blocking-write", Action::Copy { from, .. }) => {
                (step.blocks, from.memory) = (false, CONSTANTS)
            }
            _ => return None,
        }
    }
    Some(changed)
}

pub fn advice_adds_no_race(script: &Script) -> Result<usize> {
    let (stage, _) = Stage::on_mock(script)?;
    let racing = |script: &Script| -> HashSet<_> {
        let all = races(script, &Order::of(script, &[]));
        all.iter().filter(|race| race.shares_bytes).map(|race| race.steps).collect()
    };
    let (before, mut followed) = (racing(script), 0);
    for finding in findings(&stage)? {
        let Some(changed) = after_advice(script, &finding) else { continue };
        let added = racing(&changed).difference(&before).min().copied();
        ensure!(
            added.is_none(),
            "steps {:?} race once this is followed: {finding}",
            added.unwrap()
        );
        followed += 1;
    }
    Ok(followed)
}
