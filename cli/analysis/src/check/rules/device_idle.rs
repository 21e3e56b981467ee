//! `device-idle`: between commands, a device waits because the host has not enqueued the next.

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, Rule, Step};
use crate::distribution::share;
use crate::schedule::remedy::Remedy;
use crate::spans::Spans;
use collector::api::{Role, Type};
use collector::format::signature::Signature;
use model::graph::Node;
use model::{Command, Object, Site, Time, Untimed, Work, readable};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use terminal::units;

/// Shorter pauses are blamed on the operating system's scheduler, and not on the program.
const SHORTEST: u64 = 200_000;

/// A line is reported if its pauses average `ROUND_TRIPS` round trips of the device, and add up to
/// `LEAST` nanoseconds and to `LEAST_SHARE` of the device's time.
const ROUND_TRIPS: u64 = 4;
const LEAST: u64 = 10_000_000;
const LEAST_SHARE: f64 = 0.25;

#[derive(Clone)]
struct AdjacentCommand {
    site: Site,
    call: u64,
    label: Arc<str>,
    enqueued: Time,
}

struct IdleTotals {
    /// The commands before and after the line's first pause.
    sides: [AdjacentCommand; 2],
    count: u64,
    idle: u64,
}

/// Consecutive untimed commands. Each is assumed to start once it is enqueued and its predecessor has ended.
struct EstimatedSpan {
    span: [Time; 2],
    sides: [AdjacentCommand; 2],
    last: Arc<Node>,
}

#[derive(Default)]
struct DeviceTimeline {
    name: Arc<str>,
    spans: Spans<AdjacentCommand>,
    /// The total of all pauses, whatever their cause, without the time in builds.
    idle: u64,
    /// The total of the short pauses inside estimated spans.
    unseen: u64,
    /// By the site of the command that was enqueued late.
    tallies: FxHashMap<Site, IdleTotals>,
    /// By queue: the latest series of untimed commands that ran without a pause.
    estimated: FxHashMap<Option<Object>, EstimatedSpan>,
    /// By queue: when its latest timed command ended.
    ends: FxHashMap<Option<Object>, Time>,
    /// The device ran commands without times or estimates, so its pauses may not be real.
    has_holes: bool,
}

impl EstimatedSpan {
    /// Adds the span to `spans`, given that its commands had ended by `limit`.
    fn conclude(self, limit: Time, spans: &mut Spans<AdjacentCommand>) {
        let ([first, last], end) = (self.sides, self.span[1].min(limit).max(self.span[0]));
        spans.insert_all([self.span[0], end], first, last);
    }
}

impl DeviceTimeline {
    fn add_estimate(
        &mut self,
        command: &Command,
        node: Arc<Node>,
        side: AdjacentCommand,
        took: u64,
    ) {
        let after = |start: Time| Time(start.0.saturating_add(took));
        match self.estimated.get_mut(&command.queue) {
            // A pause this short is not reported, so the command can join the current span.
            Some(it) if side.enqueued.since(it.span[1]) < SHORTEST => {
                self.unseen = self.unseen.saturating_add(side.enqueued.since(it.span[1]));
                (it.span[1], it.last) = (after(it.span[1].max(side.enqueued)), node);
                it.sides[1] = side;
            }
            _ => {
                let start = self.ends.remove(&command.queue).unwrap_or_default().max(side.enqueued);
                let new = EstimatedSpan {
                    span: [start, after(start)],
                    sides: [side.clone(), side],
                    last: node,
                };
                let earlier = self.estimated.insert(command.queue, new);
                earlier.into_iter().for_each(|it| it.conclude(start, &mut self.spans));
            }
        }
    }

    fn close_before(&mut self, horizon: Time, builds: &[[Time; 2]]) {
        let horizon = self.estimated.values().map(|it| it.span[0]).fold(horizon, Time::min);
        self.spans.close_before(horizon, |(from, after), (until, before)| {
            let without_builds = |until: Time| {
                let overlaps = builds[..builds.partition_point(|build| build[0] < until)]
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
                let tally = self.tallies.entry(before.site.clone()).or_insert_with(|| IdleTotals {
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
    devices: BTreeMap<Option<Object>, DeviceTimeline>,
    /// The intervals that are subtracted from pauses: builds, which `rebuild` reports, and the tracer's
    /// reading of times after a wait.
    builds: Vec<[Time; 2]>,
    /// Whether the last interval is the tracer's reading of times, which may still grow.
    is_reading: bool,
}

impl Rule for DeviceIdle {
    fn aggregates(&self) -> bool {
        true
    }

    fn wants(&self, function: &Signature) -> bool {
        let is_about_a_program =
            function.result == Some(Type::Program) || function.has(Type::Program);
        function.can_wait()
            || (is_about_a_program
                && function.result != Some(Type::Kernel)
                && !function.has(Role::Retains)
                && !function.has(Role::Releases))
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        let (call, can_wait) = (step.call, step.call.signature.can_wait());
        let Some(end) = call.outcome.end().filter(|_| !can_wait || call.waits()) else { return };
        self.builds.pop_if(|[from, to]| self.is_reading && to.since(*from) < SHORTEST / 10);
        self.builds.push([if can_wait { end } else { call.start }, end]);
        self.is_reading = can_wait;
        let Some(awaited) = step.awaited else { return };
        for DeviceTimeline { estimated, spans, .. } in self.devices.values_mut() {
            let ended = estimated.extract_if(|_, it| awaited.contains(it.last.position));
            for (_, mut it) in ended {
                // While the host was blocked, the device was busy, whatever the estimates say.
                it.span[1] = if end.since(call.start) >= SHORTEST { end } else { it.span[1] };
                it.conclude(end, spans);
            }
        }
    }

    fn command(&mut self, command: &Command, _: &mut Sink) {
        let timeline =
            self.devices.entry(command.device_key().1).or_insert_with(|| DeviceTimeline {
                name: command.device.as_ref().map_or("the device".into(), |device| device.label()),
                ..DeviceTimeline::default()
            });
        if let Some([_, end]) = self.builds.last_mut().filter(|_| self.is_reading) {
            end.0 = end.0.saturating_add(command.polling_ns);
        }
        let side = || AdjacentCommand {
            site: command.site.clone(),
            call: command.call,
            label: command.label.clone(),
            enqueued: command.enqueue[0],
        };
        match command.times {
            _ if command.work == Work::Ordering || timeline.has_holes => return,
            Ok(times) => {
                if let Entry::Occupied(it) = timeline.estimated.entry(command.queue)
                    && it.get().last.id < command.call
                {
                    it.remove().conclude(times.start, &mut timeline.spans);
                }
                timeline.ends.insert(command.queue, times.end);
                timeline.spans.insert(times.start, times.end, side());
            }
            Err(_) if command.estimate.is_some() => {
                match command.estimate.zip(command.node.clone()) {
                    Some((took, node)) => timeline.add_estimate(command, node, side(), took),
                    None => timeline.has_holes = true,
                }
            }
            Err(Untimed::Failed(_)) => {}
            Err(_) => timeline.has_holes |= !command.is_leftover,
        }
        timeline.close_before(command.horizon, &self.builds);
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        for (device, mut timeline) in self.devices.into_iter().filter(|(_, it)| !it.has_holes) {
            let DeviceTimeline { estimated, spans, .. } = &mut timeline;
            estimated.drain().for_each(|(_, it)| it.conclude(Time(u64::MAX), spans));
            timeline.close_before(Time(u64::MAX), &self.builds);
            let (busy, trip) = (
                timeline.spans.busy.saturating_sub(timeline.unseen),
                ending.costs.round_trip(device).unwrap_or(0),
            );
            let mut tallies: Vec<_> = timeline.tallies.into_values().collect();
            tallies.sort_by_key(|tally| tally.sides[1].call);
            for IdleTotals { sides: [after, before], count, idle } in tallies {
                let part = share(idle, timeline.spans.busy.saturating_add(timeline.idle));
                // A single pause in a program that hardly uses its device is not worth reporting.
                let is_negligible = count == 1 && busy < LEAST / 10;
                if is_negligible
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
                        readable(&before.label)
                    );
                    Diagnostic::new(Severity::Advice, message)
                        .help("enqueue and flush the next work before the host does its own, with two sets of buffers if need be")
                        .remedy(Remedy::Overlap)
                        .note(format!("it had finished {}, enqueued here", readable(&after.label)), Some(&after.site))
                };
                // Overlapping the host's work with the device's saves the shorter of the two.
                out.add(&before.site, before.call, (), say)
                    .times(count)
                    .saves(Some(idle.min(busy)));
            }
        }
    }
}
