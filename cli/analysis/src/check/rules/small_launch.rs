//! `small-launch`: many launches, each of which costs more than its work or cannot fill the device.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, Rule};
use crate::distribution::Distribution;
use crate::schedule::remedy::Remedy;
use crate::variants;
use model::{Command, Device, Site};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use terminal::units;

/// Fewer launches from one line cost too little to mention.
const MANY: u64 = 50;

/// A kernel that runs for this many times the cost of its launch is not small.
const LONG: u64 = 10;

struct LaunchStatistics {
    first: u64,
    device: Option<Arc<Device>>,
    /// The number of work-items that gives each core one full work-group.
    fill: Option<u64>,
    count: u64,
    items: Distribution,
    durations: Distribution,
}

#[derive(Default)]
pub struct SmallLaunch(FxHashMap<LaunchKey, LaunchStatistics>);

/// A site, a kernel's name, the hash of its code, and a size class.
type LaunchKey = (Site, Arc<str>, Option<u64>, u32);

impl Rule for SmallLaunch {
    fn aggregates(&self) -> bool {
        true
    }

    fn command(&mut self, command: &Command, _: &mut Sink) {
        let Some(launch) = &command.launch else { return };
        let (code, size) = (variants::program_of(command).map(|it| it.0), command.size());
        let tally = self
            .0
            .entry((command.site.clone(), command.label.clone(), code, variants::class_of(size)))
            .or_insert_with(|| {
                let cores = command.device.as_ref().and_then(|it| it.cores(&launch.resources));
                LaunchStatistics {
                    first: command.call,
                    device: command.device.clone(),
                    fill: cores
                        .zip(launch.resources.group_multiple)
                        .map(|(cores, lanes)| cores.count.saturating_mul(lanes)),
                    count: 0,
                    items: Distribution::coarse(),
                    durations: Distribution::coarse(),
                }
            });
        tally.count += 1;
        tally.items.add(size);
        command.duration().into_iter().for_each(|duration| tally.durations.add(duration));
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        let mut tallies: Vec<_> = self.0.into_iter().collect();
        tallies.sort_by_key(|(_, tally)| tally.first);
        for ((site, kernel, code, class), tally) in tallies {
            let cost = ending.costs.launch(tally.device.as_ref().map(|device| device.object));
            let (items, duration) = (tally.items.median().unwrap_or(0), tally.durations.median());
            let device = tally.device.as_ref().map_or("the device".into(), |device| device.label());
            let reason = match (duration.zip(cost), tally.fill) {
                (Some((duration, cost)), _) if duration < cost => {
                    format!(
                        "runs for {}, and a launch on {device} costs {}",
                        units::duration(duration),
                        units::duration(cost)
                    )
                }
                // A launch with few work-items is not small if each of them runs long, as is usual on a CPU.
                (Some((duration, cost)), _) if duration / LONG > cost => continue,
                (_, Some(fill)) if items < fill => {
                    format!(
                        "gets {}, and it takes {} to fill {device}",
                        units::counted(items, "work-item"),
                        units::count(fill)
                    )
                }
                _ => continue,
            };
            let filled =
                tally.fill.map_or(1.0, |fill| (items as f64 / fill.max(1) as f64).min(1.0));
            let say = || {
                Diagnostic::new(Severity::Advice, format!("kernel `{}` typically {reason}", model::readable(&kernel)))
                    .help("do the work of many launches in one: a larger global size, or a loop in the kernel")
                    .if_seen(MANY).remedy(Remedy::Batch(kernel.clone(), class, filled))
            };
            out.add(&site, tally.first, (&kernel, code, class), say)
                .times(tally.count)
                .saves(cost.map(|cost| cost.saturating_mul(tally.count)));
        }
    }
}
