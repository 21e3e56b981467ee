//! When everything truly happened in a run on the mock, from the logs of the mock and the interpreter.

use crate::order::{Moment, Stage, causes, moments, slot};
use crate::script::Script;
use anyhow::{Result, ensure};

/// Moments that are nearer than this, in nanoseconds, count as simultaneous. It covers waking a thread,
/// and the cheap calls around a step's own.
pub const TIE: u64 = 2000;

/// In nanoseconds since the first call. What a crash prevented has no time.
pub struct Schedule(Vec<Option<u64>>);

fn table(log: &str) -> Vec<Vec<u64>> {
    log.lines()
        .map(|line| line.split(' ').map(|number| number.parse().unwrap()).collect())
        .collect()
}

impl Schedule {
    /// Fails if the mock and order.rs disagree, for then neither can serve as the truth.
    pub fn read(script: &Script, steps: &str, commands: &str) -> Result<Self> {
        let (steps, commands) = (table(steps), table(commands));
        let (origin, mut times) = (steps[0][0], vec![None; 4 * script.steps.len()]);
        for step in &steps[1..] {
            let [index, thread, began, returned] = step[..].try_into()?;
            let mut set = |stage, time| times[slot((index as usize, stage))] = Some(time - origin);
            set(Stage::Begin, began);
            set(Stage::Return, returned);
            let is_its = |it: &&Vec<u64>| it[0] == thread && (began..returned).contains(&it[1]);
            if let Some(command) = commands.iter().find(is_its) {
                set(Stage::Begin, command[1]);
                set(Stage::Start, command[2]);
                set(Stage::End, command[3]);
            }
        }
        let schedule = Self(times);
        for moment in (0..script.steps.len()).flat_map(|index| moments(script, index)) {
            let (index, stage) = moment;
            let time = schedule.time(moment);
            ensure!(time.is_some() || script.crashes(), "the oracle has no time for step {index}");
            let (Some(time), false) = (time, script.crashes()) else { continue };
            let last =
                causes(script, moment).into_iter().filter_map(|(it, _)| schedule.time(it)).max();
            let delay = time.checked_sub(last.unwrap_or(0));
            let is_right = delay.is_some_and(|delay| stage != Stage::Start || delay < TIE);
            ensure!(is_right, "the mock and the oracle disagree on step {index}, by {delay:?}");
        }
        Ok(schedule)
    }

    pub fn time(&self, moment: Moment) -> Option<u64> {
        self.0[slot(moment)]
    }

    /// When a step's command started and ended.
    pub fn span(&self, index: usize) -> Option<[u64; 2]> {
        Some([self.time((index, Stage::Start))?, self.time((index, Stage::End))?])
    }

    pub fn end(&self) -> u64 {
        self.0.iter().flatten().copied().max().unwrap_or(0)
    }
}

/// The time between two moments that at least one of the spans covers.
pub fn covered(spans: impl Iterator<Item = [u64; 2]>, [from, until]: [u64; 2]) -> u64 {
    let mut spans: Vec<_> = spans.filter(|it| it[0] < until && it[1] > from).collect();
    spans.sort_unstable();
    let (mut reached, mut total) = (from, 0);
    for [start, end] in spans {
        total += end.min(until).saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    total
}
