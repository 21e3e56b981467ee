//! `device-idle`: between commands, a device waits because the host has not enqueued the next.

use crate::analysis::check::finding::{Draft, Severity, Sink};
use crate::analysis::check::rule::{Ending, Rule, Step};
use crate::analysis::distribution::share;
use crate::analysis::schedule::remedy::Remedy;
use crate::analysis::spans::Spans;
use crate::model::{Command, Object, Site, Time, Untimed, Work};
use crate::units;
use collector::api::{Role, Type};
use collector::format::signature::Signature;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// A shorter pause is the scheduler's, and not the program's.
const SHORTEST: u64 = 200_000;

/// A line is reported if its pauses are on average so many round trips of the device long, and add
/// up to so many nanoseconds and to such a share of the device's time.
const ROUND_TRIPS: u64 = 4;
const LEAST: u64 = 10_000_000;
const LEAST_SHARE: f64 = 0.25;

/// So many of the latest builds are taken out of the pauses: they are `rebuild`'s matter.
const MAX_BUILDS: usize = 256;

#[derive(Clone)]
struct Side {
    site: Site,
    call: u64,
    label: Arc<str>,
    enqueued: Time,
}

struct Tally {
    /// The commands around its first pause.
    sides: [Side; 2],
    count: u64,
    idle: u64,
}

#[derive(Default)]
struct Timeline {
    name: Arc<str>,
    spans: Spans<Side>,
    /// All pauses, whatever their cause, without the builds.
    idle: u64,
    /// By the site of the command that came late.
    tallies: FxHashMap<Site, Tally>,
    /// It ran commands whose times are unknown, so its pauses may not be real.
    has_holes: bool,
}

impl Timeline {
    fn close_before(&mut self, horizon: Time, builds: &VecDeque<[Time; 2]>) {
        self.spans.close_before(horizon, |(from, after), (until, before)| {
            let without_builds = |until: Time| {
                let overlaps = builds
                    .iter()
                    .rev()
                    .take_while(|build| build[1] > from)
                    .map(|build| build[1].min(until).since(build[0].max(from)));
                until.since(from).saturating_sub(overlaps.fold(0, u64::saturating_add))
            };
            self.idle = self.idle.saturating_add(without_builds(until));
            let late = without_builds(before.enqueued);
            if late >= SHORTEST {
                let sides = || [after.clone(), before.clone()];
                let tally = self.tallies.entry(before.site.clone()).or_insert_with(|| Tally {
                    sides: sides(),
                    count: 0,
                    idle: 0,
                });
                (tally.count, tally.idle) = (tally.count + 1, tally.idle.saturating_add(late));
            }
        });
    }
}

#[derive(Default)]
pub struct DeviceIdle {
    devices: BTreeMap<Option<Object>, Timeline>,
    builds: VecDeque<[Time; 2]>,
}

impl Rule for DeviceIdle {
    fn adds_up(&self) -> bool {
        true
    }

    fn wants(&self, function: &Signature) -> bool {
        let is_about_a_program =
            function.result == Some(Type::Program) || function.has(Type::Program);
        is_about_a_program
            && function.result != Some(Type::Kernel)
            && !function.has(Role::Retains)
            && !function.has(Role::Releases)
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        self.builds.drain(..self.builds.len().saturating_sub(MAX_BUILDS));
        self.builds.extend(step.call.outcome.end().map(|end| [step.call.start, end]));
    }

    fn command(&mut self, command: &Command, _: &mut Sink) {
        let timeline = self.devices.entry(command.device_key().1).or_insert_with(|| Timeline {
            name: command.device.as_ref().map_or("the device".into(), |device| device.label()),
            ..Timeline::default()
        });
        match command.times {
            _ if command.work == Work::Ordering || timeline.has_holes => return,
            Ok(times) => {
                let side = Side {
                    site: command.site.clone(),
                    call: command.call,
                    label: command.readable_label(),
                    enqueued: command.enqueue[0],
                };
                timeline.spans.insert(times.start, times.end, side);
            }
            Err(Untimed::Failed(_)) => {}
            Err(_) => timeline.has_holes |= !command.is_leftover,
        }
        timeline.close_before(command.horizon, &self.builds);
    }

    fn finish(self: Box<Self>, ending: &Ending, out: &mut Sink) {
        for (device, mut timeline) in self.devices.into_iter().filter(|(_, it)| !it.has_holes) {
            timeline.close_before(Time(u64::MAX), &self.builds);
            let (busy, trip) = (timeline.spans.busy, ending.costs.round_trip(device).unwrap_or(0));
            let mut tallies: Vec<_> = timeline.tallies.into_values().collect();
            tallies.sort_by_key(|tally| tally.sides[1].call);
            for Tally { sides: [after, before], count, idle } in tallies {
                let part = share(idle, busy.saturating_add(timeline.idle));
                // One pause in a program that hardly uses its device is no pattern.
                let is_trifle = count == 1 && busy < LEAST / 10;
                if is_trifle
                    || idle < LEAST
                    || part < LEAST_SHARE
                    || idle / count < trip.saturating_mul(ROUND_TRIPS)
                {
                    continue;
                }
                let say = || {
                    let message = format!(
                        "{} sat idle for {} between commands, until the host enqueued {}",
                        timeline.name,
                        units::duration(idle),
                        before.label
                    );
                    Draft::new(Severity::Advice, message)
                        .help("enqueue and flush the next work before the host does its own, with two sets of buffers if need be")
                        .remedy(Remedy::Overlap)
                        .note(format!("it had finished {}, enqueued here", after.label), Some(&after.site))
                };
                // Overlap hides the shorter of the two.
                out.add(&before.site, before.call, (), say)
                    .times(count)
                    .saves(Some(idle.min(busy)));
            }
        }
    }
}
