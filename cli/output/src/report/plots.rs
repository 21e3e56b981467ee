//! Collects what the report's tables add to `summary`: histograms, bandwidth by size, and links.

use super::details::RetainedSlices;
use crate::listing::{self, Limits};
use analysis::summary::Summary;
use collector::api::Type;
use model::{Command, Device, Object, TraceItem, Work, names};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The buckets of a duration histogram, for each doubling.
const BUCKETS: f64 = 4.0;

/// The most contexts that are listed.
pub const MAX_CONTEXTS: usize = 5000;

/// The longest so far: its duration, and its call.
type Longest = (Option<u64>, u64);

/// A kernel's name, and its device's.
type KernelKey = (Arc<str>, Option<Arc<str>>);

#[derive(Default)]
struct Links {
    functions: FxHashMap<String, Longest>,
    /// By function: its first call that failed.
    failures: FxHashMap<String, u64>,
    kernels: FxHashMap<KernelKey, Longest>,
    directions: FxHashMap<&'static str, Longest>,
    /// By direction: the most bytes, and that transfer's call, with its duration if it has a rate.
    largest: FxHashMap<&'static str, (Longest, Option<u64>)>,
    /// By pid and context: the id of the call that created the context.
    contexts: FxHashMap<(u32, Object), u64>,
}

/// The transfers of one direction whose sizes are within a factor of two.
#[derive(Default, Serialize)]
struct SizeClass {
    direction: &'static str,
    count: u64,
    bytes: f64,
    total_ns: f64,
}

#[derive(Default)]
pub struct Plots {
    links: Links,
    durations: FxHashMap<KernelKey, BTreeMap<u32, u64>>,
    sizes: BTreeMap<(Work, u32), SizeClass>,
    /// One of each name.
    devices: BTreeMap<Arc<str>, Arc<Device>>,
}

/// Keeps the longer of two, or in a tie the first, as `summary` does. The id 0 stands for none.
#[inline]
fn lengthen(longest: &mut Longest, other: Longest, held: &mut RetainedSlices) {
    if longest.1 == 0 || other.0 > longest.0 {
        held.hold(other.1);
        held.release(std::mem::replace(longest, other).1);
    }
}

impl Plots {
    /// Adds an item, and holds the calls that the tables link to.
    #[inline]
    pub fn add(&mut self, event: TraceItem, held: &mut RetainedSlices) {
        match event {
            TraceItem::Call(call, _) => {
                let (Links { functions, failures, contexts, .. }, this) =
                    (&mut self.links, (call.duration(), call.id));
                let longest = match functions.get_mut(call.function()) {
                    Some(longest) => longest,
                    None => functions.entry(call.function().into()).or_default(),
                };
                lengthen(longest, this, held);
                if call.failed() && !failures.contains_key(call.function()) {
                    failures.insert(call.function().into(), call.id);
                    held.hold(call.id);
                }
                let context = call.created().filter(|it| it.kind == Type::Context);
                if let Some(context) = context.filter(|_| contexts.len() < MAX_CONTEXTS) {
                    contexts.insert((call.process.pid, context), call.id);
                    held.hold(call.id);
                }
            }
            TraceItem::Command(command) => self.add_command(command, held),
            _ => {}
        }
    }

    fn add_command(&mut self, command: &Command, held: &mut RetainedSlices) {
        let (duration, this) = (command.duration(), (command.duration(), command.call));
        let device = command.device.as_ref().map(|device| {
            self.devices.entry(device.label()).or_insert_with(|| device.clone());
            device.label()
        });
        if command.work == Work::Compute {
            let key = (command.label.clone(), device);
            lengthen(self.links.kernels.entry(key.clone()).or_default(), this, held);
            if let Some(duration) = duration {
                let bucket = ((duration as f64).log2() * BUCKETS) as u32;
                *self.durations.entry(key).or_default().entry(bucket).or_default() += 1;
            }
        }
        let Some(direction) = command.work.direction() else { return };
        lengthen(self.links.directions.entry(direction).or_default(), this, held);
        let largest = self.links.largest.entry(direction).or_default();
        if command.bytes > largest.0.0 {
            held.hold(command.call);
            held.release(largest.0.1);
            *largest = ((command.bytes, command.call), duration.filter(|_| command.work.copies()));
        }
        if let (Some(bytes @ 1..), Some(duration @ 1..), true) =
            (command.bytes, duration, command.work.copies())
        {
            let class = self.sizes.entry((command.work, bytes.ilog2())).or_default();
            (class.direction, class.count) = (direction, class.count + 1);
            class.bytes += bytes as f64;
            class.total_ns += duration as f64;
        }
    }

    /// The lists are in the order of the summary's rows.
    pub fn describe(&self, summary: &Summary) -> Value {
        let (links, call) =
            (&self.links, |longest: Option<&Longest>| longest.map(|(_, call)| *call));
        let kernels = summary.kernels.iter().map(|row| {
            let key = (row.kernel.clone(), row.device.clone());
            let buckets: Vec<_> = self.durations.get(&key).into_iter().flatten().collect();
            json!({"call": call(links.kernels.get(&key)), "buckets": buckets})
        });
        let devices = self.devices.iter().map(|(name, device)| {
            let property = |(question, value): (u32, _)| {
                let (name, shown) = (names::enumerated(question.into()).to_string(), listing::shown(&value, Limits::FULL));
                let counts_bytes = ["MEM_SIZE", "ALLOC_SIZE", "BUFFER_SIZE", "CACHE_SIZE"].iter().any(|it| name.contains(it));
                let bytes = shown.parse().ok().filter(|_| counts_bytes).map(terminal::units::bytes);
                [name, bytes.unwrap_or(shown)]
            };
            json!({"name": name, "properties": device.answers.values().map(property).collect::<Vec<_>>()})
        });
        json!({
            "buckets_per_doubling": BUCKETS,
            "kernels": kernels.collect::<Value>(),
            "functions": summary.functions.iter().map(|row| call(links.functions.get(&row.function))).collect::<Value>(),
            "failures": summary.functions.iter().map(|row| links.failures.get(&row.function).copied()).collect::<Value>(),
            "transfers": summary.transfers.iter().map(|row| call(links.directions.get(row.direction))).collect::<Value>(),
            "largest": summary.transfers.iter().map(|row| json!(links.largest.get(row.direction))).collect::<Value>(),
            "contexts": summary.contexts.iter().map(|row| links.contexts.get(&(row.pid, row.context)).copied()).collect::<Value>(),
            "sizes": self.sizes.values().collect::<Vec<_>>(),
            "devices": devices.collect::<Value>(),
        })
    }
}
