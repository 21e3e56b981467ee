//! Finds the kernels that take most of a run's device time, and a typical launch of each.

use anyhow::Result;
use collector::selector::Selector;
use model::{Command, Trace, TraceItem};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use terminal::Progress;

/// Unless the user names kernels, those are taken that together have this share of the time, but no more
/// than so many, and none with less than this share.
const COVERED: f64 = 0.8;
const MOST_KERNELS: usize = 3;
const LEAST_SHARE: f64 = 0.05;

/// One kernel's launches in a run.
pub struct KernelHistory {
    pub name: Arc<str>,
    /// Its part of the time in all kernels.
    pub share: f64,
    pub launches: u64,
    /// Each timed launch's nanoseconds, process and number there, the shortest first.
    timed: Vec<(u64, u32, u64)>,
}

impl KernelHistory {
    /// Half of the kernel's time is in launches that take at most as long as this.
    fn typical_ns(&self) -> u64 {
        // A first launch pays for cold caches, and on some drivers for compiling.
        let has_later = self.timed.iter().any(|it| it.2 > 1);
        let times = || self.timed.iter().filter(move |it| it.2 > 1 || !has_later).map(|it| it.0);
        let mut left = times().sum::<u64>() / 2;
        let is_middle = |time: &u64| left.checked_sub(*time).map(|rest| left = rest).is_none();
        times().find(is_middle).unwrap_or(0)
    }

    /// The process and the number of the most typical of these launches, or else of all. Of several that
    /// take about as long it is the earliest, which another run is most likely to have too.
    pub fn typical(&self, among: Option<&[(u32, u64)]>) -> Option<(u32, u64)> {
        let typical = self.typical_ns().max(1) as f64;
        let candidates =
            self.timed.iter().filter(|it| among.is_none_or(|all| all.contains(&(it.1, it.2))));
        let rank = |&&(time, _, ordinal): &&(u64, u32, u64)| {
            let distance = (time.max(1) as f64 / typical).ln().abs();
            ((distance * 10.0) as u64, ordinal == 1, ordinal)
        };
        let best = candidates.min_by_key(rank).map(|it| (it.1, it.2));
        best.or_else(|| among?.last().copied())
    }
}

/// A launch's process, its call, its measured nanoseconds, and those or else an estimate.
type Launched = (u32, u64, Option<u64>, u64);

fn launched(command: &Command) -> Launched {
    (command.process.pid, command.call, command.duration(), command.device_time().unwrap_or(0))
}

/// All the kernels of a trace, that with the most time first, and whether the trace has captured anything.
pub fn kernels(trace: &Trace, progress: &Progress) -> Result<(Vec<KernelHistory>, bool)> {
    let mut has_captures = false;
    let mut by_name = FxHashMap::<Arc<str>, Vec<Launched>>::default();
    trace.walk(progress, |item| {
        has_captures |= matches!(item, TraceItem::Capture(_));
        if let TraceItem::Command(command) = item
            && let Some(name) = command.kernel()
        {
            by_name.entry(name.clone()).or_default().push(launched(command));
        }
        Ok(())
    })?;
    let time = |launches: &[Launched]| launches.iter().map(|it| it.3 as f64).sum::<f64>();
    let total: f64 = by_name.values().map(|it| time(it)).sum();
    let histories = by_name.into_iter().map(|(name, mut launches)| {
        launches.sort_unstable();
        let of_processes = launches.chunk_by(|one, next| one.0 == next.0);
        let numbered = of_processes.flat_map(|own| own.iter().zip(1..));
        let mut timed: Vec<_> =
            numbered.filter_map(|(it, ordinal)| Some((it.2?, it.0, ordinal))).collect();
        timed.sort_unstable();
        KernelHistory {
            name,
            share: time(&launches) / total.max(1.0),
            launches: launches.len() as u64,
            timed,
        }
    });
    let mut histories: Vec<_> = histories.collect();
    histories.sort_by(|a, b| b.share.total_cmp(&a.share).then(a.name.cmp(&b.name)));
    Ok((histories, has_captures))
}

/// The kernels that `wanted` names, or else the few that matter.
pub fn choose<'a>(all: &'a [KernelHistory], wanted: &[Selector]) -> Vec<&'a KernelHistory> {
    if !wanted.is_empty() {
        return all.iter().filter(|it| wanted.iter().any(|own| own.names(&it.name))).collect();
    }
    let matters = |&(rank, kernel): &(usize, &KernelHistory)| {
        let covered: f64 = all[..rank].iter().map(|it| it.share).sum();
        rank == 0 || (covered < COVERED && kernel.share >= LEAST_SHARE)
    };
    all.iter().enumerate().take(MOST_KERNELS).take_while(matters).map(|it| it.1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_typical_launch_is_among_those_that_take_most_of_the_time() {
        // The first is slow, and the many short ones add up to less than the few long ones.
        let times = [9000, 10, 10, 1000, 10, 10, 1010, 10, 990, 10];
        let mut timed: Vec<_> = times.into_iter().zip(1..).map(|(time, n)| (time, 7, n)).collect();
        timed.sort_unstable();
        let kernel = KernelHistory { name: "k".into(), share: 1.0, launches: 10, timed };
        assert_eq!(kernel.typical(None), Some((7, 4)));
        assert_eq!(kernel.typical(Some(&[(7, 1), (7, 2), (7, 9)])), Some((7, 9)));
    }
}
