//! Summarises the times at which one line's command recurs, in fixed memory.

use crate::distribution::Distribution;
use model::Time;
use smallvec::SmallVec;

/// How many of the longest steps are kept. Slow steps that occur this often are a regular part of the loop.
const LONGEST: usize = 8;

/// A step that takes more than this many times the usual time is a break in the loop.
const BREAK: u64 = 3;

/// One occurrence of the command, which starts a step.
#[derive(Clone, Copy)]
pub struct StepStart {
    /// How many came before it.
    pub index: u64,
    pub time: Time,
    pub enqueued: Time,
    /// The device's total busy time so far, and the number of commands that it had started.
    pub busy: u64,
    pub commands: u64,
}

#[derive(Clone)]
pub struct Series {
    first: StepStart,
    pub last: StepStart,
    steps: Distribution,
    /// The longest steps, each as its start and its end, the longest first.
    longest: SmallVec<[[StepStart; 2]; 1]>,
}

/// The steady part of a series.
pub struct SteadyPart {
    pub first: StepStart,
    pub last: StepStart,
    pub median: u64,
    pub slowest: [StepStart; 2],
    /// Its length, with each break counted as one median step.
    pub steady: u64,
}

impl SteadyPart {
    pub fn count(&self) -> u64 {
        self.last.index - self.first.index + 1
    }

    pub fn span(&self) -> u64 {
        self.last.time.since(self.first.time)
    }
}

pub fn length([start, end]: &[StepStart; 2]) -> u64 {
    end.time.since(start.time)
}

impl Series {
    pub fn new(first: StepStart) -> Self {
        Self { first, last: first, steps: Distribution::of_digits(2), longest: SmallVec::new() }
    }

    pub fn add(&mut self, step_start: StepStart) {
        let step_start = StepStart {
            index: self.last.index + 1,
            time: step_start.time.max(self.last.time),
            ..step_start
        };
        let step = [std::mem::replace(&mut self.last, step_start), step_start];
        self.steps.add(length(&step));
        if self.longest.get(LONGEST - 1).is_none_or(|least| length(least) < length(&step)) {
            self.longest.truncate(LONGEST - 1);
            let rank = self.longest.partition_point(|known| length(known) >= length(&step));
            self.longest.insert(rank, step);
        }
    }

    /// The steady part. It leaves out a few steps at either end if a long pause separates them from the
    /// rest, such as a warm-up or a final read of the result.
    pub fn run(&self) -> Option<SteadyPart> {
        let (median, count) = (self.steps.median()?, self.last.index + 1);
        let recurring = self.longest.get(LONGEST - 1).map_or(0, length);
        let (mut first, mut last) = (self.first, self.last);
        let is_break = |step: &&[StepStart; 2]| length(step) / BREAK > median.max(recurring);
        for step in self.longest.iter().filter(is_break) {
            let is_few = |steps: u64| {
                steps <= count.div_ceil(4) && steps.saturating_mul(median) <= length(step)
            };
            if is_few(step[1].index) && step[1].index > first.index {
                first = step[1];
            } else if is_few(count - step[1].index) && step[0].index < last.index {
                last = step[0];
            }
        }
        let is_within =
            |it: &&[StepStart; 2]| it[0].index >= first.index && it[1].index <= last.index;
        let slowest = *self.longest.iter().find(is_within)?;
        let breaks = self.longest.iter().filter(is_within).filter(is_break);
        let paused: u64 = breaks.map(|step| length(step) - median).sum();
        let steady = last.time.since(first.time) - paused;
        Some(SteadyPart { first, last, median: median.min(length(&slowest)), slowest, steady })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first and last index of the run, and its slowest step.
    fn run(steps: &[u64]) -> (u64, u64, u64) {
        let step_start = |time| StepStart {
            index: 0,
            time: Time(time),
            enqueued: Time(0),
            busy: 0,
            commands: 0,
        };
        let (mut series, mut now) = (Series::new(step_start(0)), 0);
        for step in steps {
            now += step;
            series.add(step_start(now));
        }
        let run = series.run().unwrap();
        (run.first.index, run.last.index, length(&run.slowest))
    }

    #[test]
    fn only_the_ends_are_cut_off() {
        let steady = [10; 40];
        assert_eq!(run(&[&[900, 10, 400], &steady[..], &[700]].concat()), (3, 43, 10));
        assert_eq!(run(&[&steady[..], &[900], &steady].concat()), (0, 81, 900));
        // A hiccup does not cost the steps before it.
        assert_eq!(run(&[&[10; 8][..], &[50], &steady].concat()), (0, 49, 50));
        // Nor is a slow step a break if it keeps coming.
        assert_eq!(run(&[500, 10, 10, 10].repeat(10)), (0, 40, 500));
    }
}
