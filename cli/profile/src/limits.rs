//! The roofline: the least time that each part of a device needs for what a launch asks of it.

use crate::demand::Demand;
use crate::peaks::{Benchmark, Peaks, SMALLEST_STREAM, Stream};
use anyhow::Result;
use kernel::count::Number;
use replay::session::LaunchSession;
use serde::Serialize;
use std::collections::BTreeSet;

/// Parts of a device work at the same time, but never perfectly. Their times add up as a norm with this
/// power, which is a little more than the longest.
const OVERLAP: i32 = 3;

/// The names are values in `profile --json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Memory,
    Cache,
    ScatteredStores,
    LocalMemory,
    ConstantMemory,
    Atomics,
    Half,
    Float,
    Double,
    Integer,
    Functions,
    WorkGroups,
}

impl Resource {
    /// Its name in a sentence, and that of the units in which it is used.
    pub fn words(self) -> [&'static str; 2] {
        match self {
            Self::Memory => ["global memory", "bytes"],
            Self::Cache => ["requests to the first cache", "passes"],
            Self::ScatteredStores => ["scattered stores", "sectors"],
            Self::LocalMemory => ["local memory", "passes"],
            Self::ConstantMemory => ["constant memory", "passes"],
            Self::Atomics => ["atomics on the same memory", "turns"],
            Self::Half => ["half arithmetic", "instructions"],
            Self::Float => ["float arithmetic", "instructions"],
            Self::Double => ["double arithmetic", "instructions"],
            Self::Integer => ["integer arithmetic", "instructions"],
            Self::Functions => ["divisions and math functions", "calls"],
            Self::WorkGroups => ["starting work-groups", "work-groups"],
        }
    }

    /// Its value of `bound_by`.
    pub fn bound(self) -> &'static str {
        match self {
            Self::Memory | Self::Cache | Self::ScatteredStores | Self::ConstantMemory => "memory",
            Self::LocalMemory => "local-memory",
            Self::Atomics => "atomics",
            Self::Half | Self::Float | Self::Double | Self::Integer | Self::Functions => "compute",
            Self::WorkGroups => "launch",
        }
    }
}

/// How much a launch uses of a resource, and the nanoseconds that this takes at the device's peak.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub resource: Resource,
    pub amount: f64,
    pub ns: f64,
}

/// The nanoseconds that all the loads take together.
pub fn combined(loads: &[Load]) -> f64 {
    loads.iter().map(|it| it.ns.powi(OVERLAP)).sum::<f64>().powf(1.0 / f64::from(OVERLAP))
}

/// The prices of a device's resources.
pub struct Prices<'a> {
    /// Without a device the prices are those of one core of a typical GPU.
    pub measured: Option<(&'a mut Peaks, &'a mut LaunchSession)>,
    /// The build option of the launch that makes functions faster, if it has one.
    pub math_option: &'static str,
    /// Why some prices are unknown, and count as nothing.
    pub failures: BTreeSet<String>,
}

impl Prices<'_> {
    pub fn of(&mut self, benchmark: &Benchmark) -> f64 {
        let Some((peaks, session)) = &mut self.measured else { return benchmark.nominal() };
        let cost: Result<f64> = peaks.cost(session, benchmark);
        cost.unwrap_or_else(|error| {
            self.failures.extend(format!("{error:#}").lines().next().map(String::from));
            0.0
        })
    }

    /// The time to stream through memory of this size, between those of the nearest powers of two.
    fn stream(&mut self, kind: Stream, bytes: f64) -> f64 {
        let largest = self.measured.as_ref().map_or(SMALLEST_STREAM, |it| it.0.largest_stream);
        let power = (bytes.log2() as u32).clamp(SMALLEST_STREAM, largest);
        let (size, time) = ((1u64 << power) as f64, self.of(&Benchmark::Stream(kind, power)));
        if bytes <= 1.05 * size || power == largest {
            return time * bytes / size;
        }
        time + (self.of(&Benchmark::Stream(kind, power + 1)) - time) * (bytes / size - 1.0)
    }

    /// The loads that are not nothing, the longest first.
    pub fn loads(&mut self, demand: &Demand) -> Vec<Load> {
        let bytes: f64 = demand.memory.iter().sum();
        let kinds = [Stream::Read, Stream::Write, Stream::Update].into_iter().zip(demand.memory);
        // A little memory of another kind is not worth a benchmark.
        let kinds = kinds.filter(|it| it.1 > bytes / 200.0);
        let ns = kinds.map(|(kind, own)| self.stream(kind, bytes) * own / bytes).sum();
        let mut loads =
            vec![Load { resource: Resource::Memory, amount: bytes + demand.memory[2], ns }];

        let arithmetic = [Resource::Half, Resource::Float, Resource::Double, Resource::Integer];
        let arithmetic = arithmetic.into_iter().zip(Number::ALL);
        let simple = [
            (Resource::Cache, Benchmark::CachePass, demand.cache_passes),
            (Resource::ScatteredStores, Benchmark::ScatteredStore, demand.scattered_stores),
            (Resource::LocalMemory, Benchmark::LocalPass, demand.local_passes),
            (Resource::ConstantMemory, Benchmark::ConstantPass, demand.constant_passes),
            (Resource::Atomics, Benchmark::Atomic, demand.atomic_turns),
            (Resource::WorkGroups, Benchmark::WorkGroup, demand.work_groups),
        ];
        let arithmetic = arithmetic
            .map(|(it, n)| (it, Benchmark::Instruction(n), demand.instructions[n as usize]));
        for (resource, benchmark, amount) in
            simple.into_iter().chain(arithmetic).filter(|it| it.2 >= 1.0)
        {
            loads.push(Load { resource, amount, ns: amount * self.of(&benchmark) });
        }

        let (calls, option): (f64, _) = (demand.functions.values().sum(), self.math_option);
        let frequent = demand.functions.iter().filter(|it| *it.1 > calls / 200.0);
        let time = |((name, number), calls): (&(String, Number), &f64)| {
            calls * self.of(&Benchmark::Function(name.clone(), *number, option))
        };
        loads.push(Load {
            resource: Resource::Functions,
            amount: calls,
            ns: frequent.map(time).sum(),
        });
        loads.retain(|it| it.ns > 0.0);
        loads.sort_by(|a, b| b.ns.total_cmp(&a.ns));
        loads
    }
}
