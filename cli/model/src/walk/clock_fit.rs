//! The first pass over a trace, which collects the bounds on each device's clock. It follows only queues
//! and the times of commands, and handles each process separately.

use super::merge::Merge;
use super::process_walker::Recorded;
use super::skim::{self, Skimming};
use crate::clocks::device::{Bounds, DeviceClock, DeviceTime};
use crate::clocks::offset::RawTimes;
use crate::state::places::EnqueueTargets;
use crate::values::objects::Objects;
use crate::{DeviceKey, Object, Process, Time, Trace};
use collector::api::{Action, CommandKind, Subject, Type};
use collector::format::annotation::{Annotation, Timing};
use collector::format::capture::CallKey;
use collector::format::signature::{Parameter, Signature};
use collector::read::{Item, Skim};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use terminal::Progress;

/// Whether a function neither enqueues a command nor returns an object.
fn is_irrelevant(function: &Signature) -> bool {
    let gives = |it: &Parameter| it.is_output() && (it.ty.is_object() || it.ty == Type::Info);
    function.action == Action::Query(Subject::Profiling)
        || (function.command().is_none() && !function.params.iter().any(gives))
}

/// Fits the device clocks of one process. `advance` is given the bytes of records read since its last call.
fn fit(
    process: &Arc<Process>,
    mut objects: Objects,
    skims: &Arc<[Skim]>,
    advance: impl Fn(u64),
) -> Vec<(DeviceKey, DeviceClock)> {
    let skimming = Skimming { skims: skims.clone(), results: None };
    let (mut merge, mut reported) = (Merge::new(std::slice::from_ref(process), Some(skimming)), 0);
    let (mut places, mut all) = (EnqueueTargets::default(), FxHashMap::<_, Bounds>::default());
    let mut pending = FxHashMap::<CallKey, ([Time; 2], Option<Object>)>::default();
    while let Some(cursor) = merge.advance() {
        if cursor.item == Item::Call {
            let call = Recorded::at(cursor).observed(0, &mut objects);
            match call.outcome.end().filter(|_| !call.failed()) {
                // NVIDIA's driver gives a barrier the times of an earlier command.
                Some(_) if call.signature.command() == Some(CommandKind::Barrier) => {}
                Some(end) if call.is_enqueue() => {
                    let device = places.of(&call).device.map(|(device, _)| device);
                    pending.insert(call.key(), ([call.start, end], device));
                }
                _ => _ = places.add(&call),
            }
        } else if let (Item::Annotation(ticks), Annotation::Command(end)) =
            (cursor.item, &cursor.calls.annotation)
            && let Some(([entry, exit], device)) = pending.remove(&end.call(ticks))
            && let Timing::Read { queued, steps } = end.timing
            && let Ok(times) = RawTimes::new(queued, steps, cursor.start.since(entry))
        {
            let (queued, read) = (DeviceTime(times.queued), cursor.start);
            let bounds = all.entry(device).or_insert_with(|| Bounds::new((queued, entry)));
            let latest = if times.has_queued { exit } else { read };
            bounds.add(queued, [entry, latest], DeviceTime(times.earliest_end()), read);
            bounds.offsets.add(&times);
        }
        if merge.progress.0 > reported {
            advance(merge.progress.0 - std::mem::replace(&mut reported, merge.progress.0));
        }
    }
    all.into_iter().map(|(device, bounds)| ((process.index, device), bounds.fit())).collect()
}

impl Trace {
    pub(crate) fn fit_device_clocks(&mut self, progress: &Progress) {
        let objects = self.by_table(|table| Objects::of_kinds(table, |kind| kind != Type::Event));
        let timed: Vec<_> =
            objects.filter(|(it, _)| it.recording.device_timing.is_some()).collect();
        let streams = timed.iter().flat_map(|(process, _)| &process.recording.streams);
        let (done, total) = (AtomicU64::new(0), streams.map(|stream| stream.length()).sum());
        let skims = skim::choose(self, is_irrelevant);
        let fit = |(process, objects)| {
            fit(process, objects, &skims, |bytes| {
                progress.progress("aligning clocks", done.fetch_add(bytes, Relaxed) + bytes, total)
            })
        };
        // A single process runs outside the thread pool, which is then free to decompress ahead of it.
        self.clocks = match timed.len() {
            0 | 1 => timed.into_iter().flat_map(fit).collect(),
            _ => timed.into_par_iter().flat_map_iter(fit).collect(),
        };
    }
}
