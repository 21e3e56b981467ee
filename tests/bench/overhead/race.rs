//! Runs contestants in turns, so that all meet the same machine, and prints their figures.

use crate::stage::{OUTPUT, Stage, TRACE};
use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

const INCOMPLETE: &str = "did not record every call, so its time means nothing";

/// What a run must leave behind. A tracer that records nothing is fast.
pub enum Witness {
    None,
    Trace,
    Log,
}

/// Who takes the time.
#[derive(Clone, Copy)]
pub enum Timer {
    /// The program, of its loop. It has this many steps in all.
    Program { steps: u64 },
    /// The benchmark, of the whole command.
    Wall,
}

impl Timer {
    fn steps(self) -> u64 {
        if let Self::Program { steps } = self { steps } else { 1 }
    }
}

/// One figure for each round.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    fn add(&mut self, sample: f64) {
        self.0.push(sample);
        self.0.sort_by(f64::total_cmp);
    }

    pub fn median(&self) -> f64 {
        self.0.get(self.0.len() / 2).copied().unwrap_or(0.0)
    }

    /// How far each lies from `truth`, as a share of that.
    pub fn errors_from(&self, truth: f64) -> Vec<f64> {
        self.0.iter().map(|sample| sample / truth - 1.0).collect()
    }

    pub fn spread(&self) -> String {
        format!("{:.1}..{:.1}", self.0[0], self.0[self.0.len() - 1])
    }
}

/// One way to run a program.
pub struct Contestant {
    pub name: &'static str,
    command: Command,
    witness: Witness,
    /// Nanoseconds a step, or milliseconds in all.
    pub time: Samples,
    pub bytes: Samples,
    /// The program's peak, in MiB.
    memory: Samples,
    /// Its traces, which are read when the race is over.
    traces: Vec<PathBuf>,
    /// What `summary` gave as each kernel's total, and as the cost of timing.
    pub kernels: BTreeMap<String, Samples>,
    pub overhead: Samples,
    /// What it said of the last one.
    pub summary: Value,
}

impl Contestant {
    pub fn new(name: &'static str, command: Command, witness: Witness) -> Self {
        Self {
            name,
            command,
            witness,
            time: Samples::default(),
            bytes: Samples::default(),
            memory: Samples::default(),
            traces: Vec::new(),
            kernels: BTreeMap::new(),
            overhead: Samples::default(),
            summary: Value::Null,
        }
    }

    /// Returns the device's name, if the program tells it.
    fn run(&mut self, stage: &Stage, timer: Timer) -> Result<Option<String>> {
        let output = stage.path(OUTPUT);
        std::fs::create_dir(&output)?;
        let (printed, elapsed) = finish(&mut self.command)?;
        let sizes = output.read_dir()?.map(|entry| Ok(entry?.metadata()?.len()));
        let bytes = sizes.sum::<Result<u64>>()?;
        self.bytes.add(bytes as f64);
        match self.witness {
            Witness::None => {}
            Witness::Log => ensure!(bytes > 10 * timer.steps(), "{} {INCOMPLETE}", self.name),
            Witness::Trace => {
                self.traces.push(stage.path(&format!("{} {}", self.name, self.traces.len())));
                std::fs::rename(stage.path(TRACE), &self.traces[self.traces.len() - 1])?;
            }
        }
        std::fs::remove_dir_all(output)?;
        match (timer, &printed.lines().collect::<Vec<_>>()[..]) {
            (Timer::Wall, _) => self.time.add(elapsed / 1e6),
            (_, [device, time, memory]) => {
                self.time.add(time.parse()?);
                self.memory.add(memory.parse::<f64>()? / 1024.0);
                return Ok(Some((*device).into()));
            }
            _ => bail!("{} printed no time", self.name),
        }
        Ok(None)
    }

    fn read_traces(&mut self, stage: &Stage, steps: u64) -> Result<()> {
        let summarise = |trace: PathBuf| -> Result<Value> {
            let (printed, _) = finish(stage.cltrace(&["summary", "--json"], &[]).arg(&trace))?;
            std::fs::remove_file(trace)?;
            Ok(serde_json::from_str(&printed)?)
        };
        let traces = std::mem::take(&mut self.traces).into_par_iter();
        for summary in traces.map(summarise).collect::<Result<Vec<_>>>()? {
            let is_whole =
                summary["calls"].as_u64() >= Some(steps) && summary["losses"][0].is_null();
            ensure!(is_whole, "{} {INCOMPLETE}", self.name);
            self.overhead.add(summary["timing_overhead_ns"].as_f64().unwrap_or(0.0));
            for row in summary["kernels"].as_array().into_iter().flatten() {
                let totals = self.kernels.entry(row["kernel"].to_string()).or_default();
                totals.add(row["total_ns"].as_f64().unwrap_or(0.0));
            }
            self.summary = summary;
        }
        Ok(())
    }

    /// Its median less that of `base`.
    pub fn over(&self, base: &Self) -> f64 {
        self.time.median() - base.time.median()
    }

    /// Its fastest round over that of `base`, as a signed percentage. A busy neighbour only slows rounds.
    pub fn least_percent_over(&self, base: &Self) -> String {
        format!("{:+.1}%", 100.0 * (self.time.0[0] / base.time.0[0] - 1.0))
    }

    /// Its median over that of `base`, in the same way.
    pub fn percent_over(&self, base: &Self) -> String {
        format!("{:+.1}%", 100.0 * self.over(base) / base.time.median())
    }
}

/// Returns what the command printed, and the nanoseconds that it took.
fn finish(command: &mut Command) -> Result<(String, f64)> {
    let began = Instant::now();
    let outcome = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let elapsed = began.elapsed().as_nanos() as f64;
    let complaint = String::from_utf8_lossy(&outcome.stderr);
    ensure!(outcome.status.success(), "{command:?} failed: {complaint}");
    Ok((String::from_utf8_lossy(&outcome.stdout).into(), elapsed))
}

/// The first contestant is the one that the others add to.
pub fn race(stage: &Stage, title: &str, timer: Timer, all: &mut [Contestant]) -> Result<()> {
    let (rounds, mut device) = (stage.options.rounds as usize, None);
    for round in 0..rounds {
        // Nobody always comes after the same neighbour's mess.
        for turn in 0..all.len() {
            let index = if round % 2 == 0 { turn } else { all.len() - 1 - turn };
            device = all[index].run(stage, timer)?.or(device);
        }
    }
    all.par_iter_mut().try_for_each(|one| one.read_traces(stage, timer.steps()))?;
    let named = |it: &Contestant| it.summary["devices"][0]["name"].as_str().map(String::from);
    let device = device.or_else(|| all.iter().find_map(named)).unwrap_or_default();
    let (unit, steps) = match timer {
        Timer::Program { steps } => ("ns each", steps as f64),
        Timer::Wall => ("ms", 1.0),
    };
    println!("\n{title}, on {device}; median of {rounds} rounds");
    let row = |[name, time, spread, added, bytes, memory]: [&str; 6]| {
        println!("{name:20}{time:>10} {spread:>21} {added:>10} {bytes:>11} {memory:>10}");
    };
    row(["", unit, "least..most", "added", "bytes", "MiB added"]);
    for one in &*all {
        let figures = [
            one.time.median(),
            one.over(&all[0]),
            one.bytes.median() / steps,
            one.memory.median() - all[0].memory.median(),
        ];
        let [time, added, bytes, memory] = figures.map(|figure| format!("{figure:.1}"));
        let memory = if one.memory.0.is_empty() { "" } else { &memory };
        row([one.name, &time, &one.time.spread(), &added, &bytes, memory]);
    }
    Ok(())
}
