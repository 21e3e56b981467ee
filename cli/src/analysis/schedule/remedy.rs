//! Turns `check`'s advice into changes to the schedule, which tells what each would save.

use super::scenario::Scenario;
use super::{Activity, Schedule, Source};
use crate::analysis::check::finding::{Finding, Report};
use crate::analysis::variants;
use crate::analysis::window::Window;
use anyhow::Result;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Only so many findings, those with the most work in them, are scheduled.
const MAX_SCENARIOS: usize = 48;

/// What following a piece of advice does at its line. The rule says how much work that takes away.
#[derive(Clone)]
pub enum Remedy {
    /// The waits return at once.
    Unblock,
    /// The calls are not made.
    DropCalls,
    /// The transfers of this class of sizes are not made.
    DropTransfers(u32),
    /// The launches of this kernel, of this class of sizes, become a few large ones. Each had
    /// filled this share of the device.
    Batch(Arc<str>, u32, f64),
    /// This kernel takes less time. Without a name all do, whatever their line.
    SpeedUp(Option<Arc<str>>),
    /// The commands are enqueued before the host does its own work.
    Overlap,
}

impl Remedy {
    fn concerns(&self, source: &Source) -> bool {
        let class = variants::class_of(source.size);
        match self {
            Self::Unblock => source.activity == Activity::Wait,
            Self::DropCalls => !source.is_command() && source.command.is_none(),
            Self::DropTransfers(size) => source.activity == Activity::Transfer && class == *size,
            Self::Batch(name, size, _) => {
                source.is_command() && source.name == *name && class == *size
            }
            Self::SpeedUp(name) => {
                source.activity == Activity::Kernel
                    && name.as_ref().is_none_or(|it| *it == source.name)
            }
            Self::Overlap => source.command.is_some(),
        }
    }
}

impl Schedule {
    /// The change, and how much of its gain is the finding's: not every call of a line is at fault.
    fn scenario(
        &self,
        finding: &Finding,
        remedy: &Remedy,
        here: &[u32],
        window: &Window,
    ) -> Option<(Scenario, f64)> {
        let everywhere = matches!(remedy, Remedy::SpeedUp(None))
            .then(|| self.sources.iter().map(|(it, _)| it).collect::<Vec<_>>());
        let all = everywhere.as_deref().unwrap_or(here).iter().copied();
        let changed: Vec<_> = all.filter(|&it| remedy.concerns(&self.sources[it])).collect();
        let sum = |part: fn(&Source) -> u64| {
            changed.iter().map(|&it| part(&self.sources[it]) as f64).sum::<f64>()
        };
        let (count, total) = (sum(|it| it.count), sum(|it| it.total));
        let (by_count, by_time) =
            ((finding.count as f64 / count).min(1.0), finding.saving? as f64 / total.max(1.0));
        let mut scenario = Scenario::within(window);
        for &source in &changed {
            let effect = scenario.effect(source);
            match remedy {
                Remedy::Unblock => effect.is_unblocked = true,
                Remedy::DropCalls => effect.factor = 0.0,
                Remedy::SpeedUp(_) => effect.factor = (1.0 - by_time).max(0.0),
                Remedy::Overlap => effect.overlaps = true,
                Remedy::DropTransfers(_) => (effect.is_gone, effect.factor) = (true, 0.0),
                Remedy::Batch(.., filled) => (effect.is_gone, effect.factor) = (true, *filled),
            }
        }
        let is_gone = |command: u32| {
            changed.contains(&command)
                && matches!(remedy, Remedy::DropTransfers(_) | Remedy::Batch(..))
        };
        for &call in here.iter().filter(|&&it| self.sources[it].command.is_some_and(is_gone)) {
            let effect = scenario.effect(call);
            (effect.is_gone, effect.is_unblocked, effect.factor) = (true, true, 0.0);
        }
        let share = match remedy {
            Remedy::DropCalls => by_time,
            Remedy::SpeedUp(_) | Remedy::Overlap => 1.0,
            _ => by_count,
        };
        (count > 0.0).then_some((scenario, share))
    }

    /// Replaces the work that each piece of advice takes away with the wall time that it saves.
    pub fn price(&self, report: &mut Report, window: &Window) -> Result<()> {
        let mut advice: Vec<_> = report
            .findings
            .iter_mut()
            .filter(|it| it.said.remedy.is_some() && it.saving.is_some())
            .collect();
        advice.sort_by_key(|finding| std::cmp::Reverse(finding.saving));
        let mut lines: FxHashMap<_, Vec<u32>> = FxHashMap::default();
        for (number, source) in self.sources.iter().filter(|_| !advice.is_empty()) {
            lines.entry(source.site.line()).or_default().push(number);
        }
        let change = |finding: &&mut Finding| {
            let here = lines.get(&finding.site.line()).map_or(&[][..], Vec::as_slice);
            self.scenario(finding, finding.said.remedy.as_ref()?, here, window)
        };
        let changes = advice.iter().take(MAX_SCENARIOS).map(change).enumerate();
        let changes =
            changes.filter_map(|(at, it)| it.map(|(scenario, share)| ((at, share), scenario)));
        let (priced, scenarios): (Vec<_>, Vec<_>) = changes.unzip();
        for ((at, share), gain) in priced.into_iter().zip(self.gains(&scenarios)?) {
            advice[at].saving = Some((gain * share) as u64);
        }
        report.window_ns = Some(window.overlap(self.extent[0], self.extent[1]));
        report.sort();
        Ok(())
    }
}
