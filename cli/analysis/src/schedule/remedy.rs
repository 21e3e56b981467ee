//! Translates each piece of advice into changes to the schedule.

use super::scenario::Scenario;
use super::{Activity, Schedule, TaskSource};
use crate::variants;
use std::sync::Arc;

/// An upper estimate of what the first use of new memory costs, in nanoseconds per byte.
const FIRST_USE: f64 = 1.0;

/// How following a piece of advice changes the tasks at its line. The rule supplies the amount of work saved.
#[derive(Clone)]
pub enum Remedy {
    /// The waits return at once.
    Unblock,
    /// The calls are not made.
    DropCalls,
    /// The allocations, of about this many bytes each, are not made.
    Reuse(u64),
    /// The transfers of this class of sizes are not made.
    DropTransfers(u32),
    /// The transfers of up to `most_bytes` are merged into others. Unless `is_sure`, that may be impossible.
    MergeTransfers { most_bytes: u64, is_sure: bool },
    /// The launches of this kernel and size class are merged into a few large ones. The last field is the
    /// share of the device that each launch filled.
    Batch(Arc<str>, u32, f64),
    /// This kernel takes less time. Without a name, all kernels do, whatever their line.
    SpeedUp { kernel: Option<Arc<str>>, is_sure: bool },
    /// The commands are enqueued before the host does its own work.
    Overlap,
}

/// The part of the schedule that a finding is about.
pub struct RemedyScope<'a> {
    pub remedy: &'a Remedy,
    /// All sources at the finding's line, and the sources that its remedy changes.
    pub here: &'a [u32],
    pub subject: Vec<u32>,
    /// The calls at fault, and the nanoseconds of work that the rule has found in them.
    pub count: u64,
    pub work: u64,
}

impl Remedy {
    pub fn concerns(&self, source: &TaskSource) -> bool {
        let (class, is_transfer) =
            (variants::class_of(source.size), source.activity == Activity::Transfer);
        match self {
            Self::Unblock => source.activity == Activity::Wait,
            Self::DropCalls | Self::Reuse(_) => !source.is_command() && source.command.is_none(),
            Self::DropTransfers(size) => is_transfer && class == *size,
            Self::MergeTransfers { most_bytes, .. } => is_transfer && source.size <= *most_bytes,
            Self::Batch(name, size, _) => {
                source.is_command() && source.name == *name && class == *size
            }
            Self::SpeedUp { kernel, .. } => {
                source.activity == Activity::Kernel
                    && kernel.as_ref().is_none_or(|it| *it == source.name)
            }
            Self::Overlap => source.command.is_some(),
        }
    }

    /// Whether the remedy may save nothing at all.
    pub fn is_in_doubt(&self) -> bool {
        matches!(
            self,
            Self::SpeedUp { is_sure: false, .. } | Self::MergeTransfers { is_sure: false, .. }
        )
    }
}

/// Turns remedies into scenarios.
pub struct Remedies<'a> {
    schedule: &'a Schedule,
    /// By source: the count and the number of the host interval that most often follows it.
    next: Vec<Option<(u64, u32)>>,
}

impl<'a> Remedies<'a> {
    pub fn new(schedule: &'a Schedule) -> Self {
        let mut next = vec![None; schedule.sources.all.len()];
        for (number, interval) in (0..).zip(&schedule.sources.intervals) {
            if let Some(known) = interval.from.map(|from| &mut next[from as usize]) {
                *known = (*known).max(Some((interval.count, number)));
            }
        }
        Self { schedule, next }
    }

    fn sum(&self, case: &RemedyScope, part: fn(&TaskSource) -> u64) -> f64 {
        case.subject.iter().map(|&it| part(&self.schedule.sources[it]) as f64).sum()
    }

    /// The sources of the calls that enqueue the finding's commands.
    fn enqueues(&self, case: &RemedyScope) -> Vec<u32> {
        let is_its = |command: u32| case.subject.binary_search(&command).is_ok();
        let here = case.here.iter().copied();
        here.filter(|&it| self.schedule.sources[it].command.is_some_and(is_its)).collect()
    }

    /// The host intervals that usually follow a call on its thread, each with the call that it leads to.
    fn after(&self, call: u32) -> impl Iterator<Item = (u32, u32)> {
        let next = |from: u32| {
            self.next[from as usize]
                .map(|(_, interval)| (interval, self.schedule.sources.interval(interval).to))
        };
        let mut seen = rustc_hash::FxHashSet::default();
        std::iter::successors(next(call), move |it| next(it.1))
            .take_while(move |it| seen.insert(it.1))
    }

    /// The sources of the enqueue call that usually comes next after a call, and of its command.
    fn next_enqueue(&self, call: u32) -> Option<[u32; 2]> {
        self.after(call).find_map(|(_, it)| Some([it, self.schedule.sources[it].command?]))
    }

    /// The finding's share of the scenario's gain, since not every call of its line is at fault.
    pub fn share(&self, case: &RemedyScope) -> f64 {
        match case.remedy {
            Remedy::SpeedUp { .. } | Remedy::Overlap => 1.0,
            Remedy::DropCalls | Remedy::Reuse(_) => {
                case.work as f64 / self.sum(case, |it| it.total).max(1.0)
            }
            _ => (case.count as f64 / self.sum(case, |it| it.count)).min(1.0),
        }
    }

    pub fn apply(&self, case: &RemedyScope, scenario: &mut Scenario) {
        let (sources, timed) = (&self.schedule.sources, self.sum(case, |it| it.timed));
        for &source in &case.subject {
            let effect = scenario.effect(source);
            match case.remedy {
                Remedy::Unblock => effect.is_unblocked = true,
                Remedy::DropCalls | Remedy::Reuse(_) => {
                    (effect.is_gone, effect.factor) =
                        (sources[source].activity == Activity::Wait, 0.0)
                }
                Remedy::SpeedUp { .. } => {
                    effect.factor = (1.0 - case.work as f64 / timed.max(1.0)).max(0.0)
                }
                Remedy::Overlap => effect.overlaps = true,
                Remedy::DropTransfers(_) | Remedy::MergeTransfers { .. } => {
                    (effect.is_gone, effect.factor) = (true, 0.0)
                }
                Remedy::Batch(.., filled) => (effect.is_gone, effect.factor) = (true, *filled),
            }
        }
        let is_merged = matches!(case.remedy, Remedy::MergeTransfers { .. });
        if !is_merged && !matches!(case.remedy, Remedy::DropTransfers(_) | Remedy::Batch(..)) {
            return;
        }
        for call in self.enqueues(case) {
            // The merged transfer still has to wait for the kernels before it.
            let effect = scenario.effect(call);
            (effect.is_gone, effect.is_unblocked, effect.factor) = (true, !is_merged, 0.0);
            let next = self.after(call).next().map(|(_, next)| next).filter(|&next| {
                let is_apart = sources[call].activity != Activity::Wait;
                is_merged && is_apart && sources[next].activity == Activity::Wait
            });
            next.into_iter().for_each(|wait| scenario.effect(wait).is_gone = true);
        }
    }

    /// Adds the best-case effects that the trace cannot show, for the remedies that on real drivers save
    /// far more than the simulation predicts. Returns false for other remedies.
    pub fn apply_at_best(&self, case: &RemedyScope, scenario: &mut Scenario) -> bool {
        let sources = &self.schedule.sources;
        let is_bare = |it: &u32| sources[*it].command.is_none();
        let next = || case.subject.iter().filter_map(|&it| self.next_enqueue(it));
        match *case.remedy {
            // A device that is never idle starts each command at once, and runs it in its best time.
            Remedy::Unblock if case.subject.iter().all(is_bare) => {
                for [call, command] in next() {
                    let TaskSource { least, count, total, .. } = sources[command];
                    scenario.effect(call).factor = 0.0;
                    let effect = scenario.effect(command);
                    effect.is_gone = true;
                    effect.factor = (least as f64 * count as f64 / total.max(1) as f64).min(1.0);
                }
            }
            // Host work that is about as frequent as the transfers may be a library's, and goes too.
            Remedy::MergeTransfers { is_sure: true, .. } => {
                for (number, interval) in
                    (0..).zip(&sources.intervals).filter(|it| it.1.count > case.count / 2)
                {
                    scenario.intervals.insert(number, 0.0);
                    if is_bare(&interval.to) {
                        let effect = scenario.effect(interval.to);
                        (effect.is_gone, effect.factor) = (true, 0.0);
                    }
                }
            }
            // Nearly all of a tiny kernel's own time may be the cost of starting it.
            Remedy::Batch(..) => {
                case.subject.iter().for_each(|&it| scenario.effect(it).factor = 0.0)
            }
            // A driver may allocate only when the next command uses the memory.
            Remedy::Reuse(bytes) => {
                let cost = FIRST_USE * bytes as f64 * case.count as f64;
                for source in next().flatten() {
                    let effect = scenario.effect(source);
                    effect.factor = (1.0 - cost / sources[source].total.max(1) as f64).max(0.0);
                    effect.is_gone = sources[source].is_command();
                }
            }
            _ => return false,
        }
        true
    }
}
