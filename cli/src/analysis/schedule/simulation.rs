//! Schedules the tape again, with changes. Each task begins once the last of its edges lets it.
//!
//! Along the edge that was last in the real run, a task keeps the delay that it had. Along the
//! others it gets the usual delay of its device. So without a change nothing moves.

use super::Schedule;
use super::scenario::{Effect, Scenario};
use super::task::{Edge, Kind, Task, Why};
use crate::model::Time;
use anyhow::Result;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Default)]
struct Thread {
    /// For how long it has been blocked since it last enqueued without blocking.
    blocked: f64,
    /// Its latest call is gone.
    follows_nothing: bool,
}

struct Simulation<'a> {
    scenario: &'a Scenario,
    /// By register: how much later that task ends than it did.
    shifts: Vec<f64>,
    threads: FxHashMap<u32, Thread>,
    /// Whether any effect does.
    overlaps: bool,
    end: f64,
}

/// An edge, with the time that has to pass after it.
struct Link {
    edge: Edge,
    delay: f64,
}

impl<'a> Simulation<'a> {
    fn new(scenario: &'a Scenario, registers: usize) -> Self {
        let overlaps = scenario.effects.values().any(|effect| effect.overlaps);
        Self {
            scenario,
            shifts: vec![0.0; registers],
            threads: FxHashMap::default(),
            overlaps,
            end: 0.0,
        }
    }

    /// The nanoseconds of a span after a factor, which applies to its part within the window.
    fn scaled(&self, [from, to]: [u64; 2], length: u64, factor: f64) -> f64 {
        if factor == 1.0 || from >= to {
            return length as f64;
        }
        let inside = self.scenario.window.overlap(Time(from), Time(to)) as f64 / (to - from) as f64;
        length as f64 * (1.0 + inside * (factor - 1.0))
    }

    fn time(&self, edge: &Edge) -> f64 {
        edge.at as f64 + self.shifts[edge.register as usize]
    }

    fn effect(&self, task: &Task) -> Effect {
        let Some(effect) = self.scenario.effects.get(&task.source) else {
            return Effect::default();
        };
        let is_inside =
            self.scenario.window.parts(Time(task.start), Time(task.end)).next().is_some();
        if is_inside { *effect } else { Effect::default() }
    }

    /// When a call begins, after the host's own work.
    fn call(&mut self, task: &Task, links: &[Link], effect: Effect, enqueues: bool) -> f64 {
        let thread = self.threads.get(&task.place).copied().unwrap_or_default();
        let pause = links.first().map_or(0, |link| link.delay as u64);
        let span = [task.start - pause, task.start];
        let short_calls = task.short_calls.min(pause);
        let tracer = task.tracer.min(pause - short_calls);
        let scenario = self.scenario;
        let host = scenario.host * scenario.legs.get(&task.leg).unwrap_or(&1.0);
        let mut work = self.scaled(span, pause - short_calls - tracer, host)
            + self.scaled(span, short_calls, if effect.is_gone { 0.0 } else { 1.0 })
            + self.scaled(span, tracer, if thread.follows_nothing { 0.0 } else { scenario.tracer });
        let hidden = if effect.overlaps { work.min(thread.blocked) } else { 0.0 };
        work -= hidden;
        let blocked = if enqueues || effect.overlaps { 0.0 } else { thread.blocked };
        if blocked != thread.blocked || effect.is_gone != thread.follows_nothing {
            self.threads.insert(task.place, Thread { blocked, follows_nothing: effect.is_gone });
        }
        let free = links.iter().map(|link| self.time(&link.edge)).reduce(f64::max);
        free.unwrap_or(task.start as f64) + work
    }

    /// `least` is the shortest call of the task's source.
    fn add(&mut self, task: &Task, links: &[Link], enqueues: bool, least: u64) {
        let (effect, span) = (self.effect(task), [task.start, task.end]);
        let after = |link: &Link| match link.edge.why {
            Why::Thread if effect.is_unblocked => self.time(&link.edge),
            _ if effect.is_unblocked => f64::MIN,
            _ if effect.is_gone => self.time(&link.edge),
            _ => self.time(&link.edge) + link.delay,
        };
        let ready = || links.iter().map(after).reduce(f64::max);
        let end = match task.kind {
            Kind::Call => {
                let took = if task.is_throttled { least } else { task.end - task.start };
                self.call(task, links, effect, enqueues) + self.scaled(span, took, effect.factor)
            }
            Kind::Command => {
                let took = self.scaled(span, task.end - task.start, effect.factor);
                ready().unwrap_or(task.start as f64) + took
            }
            Kind::Return => {
                let end = ready().unwrap_or(task.end as f64);
                if self.overlaps {
                    let entry = links.first().map_or(end, |link| self.time(&link.edge));
                    self.threads.entry(task.place).or_default().blocked += end - entry;
                }
                end
            }
        };
        self.shifts[task.register as usize] = end - task.end as f64;
        if !task.is_untimed {
            self.end = self.end.max(end);
        }
    }
}

impl Schedule {
    /// `delays` are each device's usual ones, and `wake` is how long waits have lately taken to return.
    fn link(
        &self,
        task: &Task,
        edges: &[Edge],
        delays: &[[f64; 2]],
        wake: &mut f64,
        links: &mut Vec<Link>,
    ) {
        let moment = if task.kind == Kind::Return { task.end } else { task.start } as f64;
        let usual = |edge: &Edge| match (task.kind, edge.why) {
            (Kind::Command, _) if task.is_untimed => 0.0,
            (Kind::Command, why) => delays[task.place as usize][usize::from(why != Why::Enqueue)],
            (Kind::Return, Why::Dependency | Why::Held) => *wake,
            _ => 0.0,
        };
        links.clear();
        links.extend(self.edges(task, edges).map(|edge| Link { edge: *edge, delay: usual(edge) }));
        let due = |link: &Link| link.edge.at as f64 + link.delay;
        let Some(last) =
            (0..links.len()).max_by(|&a, &b| due(&links[a]).total_cmp(&due(&links[b])))
        else {
            return;
        };
        let kept = moment - links[last].edge.at as f64;
        for link in links.iter_mut() {
            // All of a call's edges are followed by the same work of the host's.
            let most = moment - link.edge.at as f64;
            link.delay = if task.kind == Kind::Call { kept } else { link.delay.min(most) };
        }
        links[last].delay = kept;
        if task.kind == Kind::Return && links[last].edge.why != Why::Thread {
            // It falls quickly and rises slowly, so that a wait which was preempted counts for little.
            *wake += (kept.clamp(0.0, 2.0 * *wake + 1000.0) - *wake) / 2.0;
        }
    }

    /// By how many nanoseconds each scenario shortens the run.
    pub fn gains(&self, scenarios: &[Scenario]) -> Result<Vec<f64>> {
        if scenarios.is_empty() {
            return Ok(Vec::new());
        }
        let unchanged = Scenario::within(&Default::default());
        let begin = |scenario| Simulation::new(scenario, self.registers);
        let mut all: Vec<_> = [&unchanged].into_iter().chain(scenarios).map(begin).collect();
        let delays: Vec<_> = self.devices.iter().map(|device| device.delays()).collect();
        let (mut links, mut wake) = (Vec::new(), 0.0);
        self.tape.forwards(|task, edges| {
            if self.is_followed(task) {
                self.link(task, edges, &delays, &mut wake, &mut links);
                let source = &self.sources[task.source];
                let enqueues = source.command.is_some() && task.end > task.start;
                let least = source.typical.unwrap_or(0);
                all.iter_mut().for_each(|it| it.add(task, &links, enqueues, least));
            }
        })?;
        Ok(all[1..].iter().map(|it| all[0].end - it.end).collect())
    }
}
