//! `host-memory-on-discrete-device`: kernels repeatedly use a buffer that was allocated in host memory. A
//! driver may keep a copy on the device, so the finding is only "possible".

use crate::check::finding::{Diagnostic, Severity, Sink};
use crate::check::rule::{FinalState, MIN_REPEATS, Rule, Step};
use crate::schedule::remedy::Remedy;
use collector::api::constants::*;
use collector::format::signature::Signature;
use model::memory::Space;
use model::{Object, PrunedMap, Site, Work};
use rustc_hash::FxHashMap;
use terminal::units;

/// The repeated uses of the buffers that one line created.
struct BufferTraffic {
    call: u64,
    message: String,
    launch: (u64, Site),
    device: Object,
    /// The number of launches that used a buffer which the host had not touched in between, and their bytes.
    count: u64,
    bytes: u64,
}

#[derive(Default)]
pub struct HostMemory {
    /// The memory that a kernel has used since the host last did.
    in_use: PrunedMap<Space, ()>,
    tallies: FxHashMap<Site, BufferTraffic>,
}

impl HostMemory {
    fn examine(&mut self, step: &Step) -> Option<()> {
        let command = step.enqueued?;
        let in_host = step
            .uses?
            .iter()
            .filter(|it| it.flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR) != 0);
        for touch in in_host {
            let Space::Object(object) = touch.space else { continue };
            if command.work != Work::Compute {
                self.in_use.remove(&touch.space);
                continue;
            }
            let (device, handle) = step.state.place(step.call).device?;
            let answers = step.state.hardware.answers(handle)?;
            answers.number(CL_DEVICE_HOST_UNIFIED_MEMORY).filter(|&is_unified| is_unified == 0)?;
            self.in_use.prune(|space, ()| space.exists_in(&step.state.memory));
            let (Some(()), Some(entry)) =
                (self.in_use.insert(touch.space, ()), step.state.ledger.get(object))
            else {
                continue;
            };
            let bytes = step.state.memory.get(object)?.size.unwrap_or(0);
            let tally = self.tallies.entry(entry.created.clone()).or_insert_with(|| {
                let flag = if touch.flags & CL_MEM_USE_HOST_PTR != 0 { "CL_MEM_USE_HOST_PTR" } else { "CL_MEM_ALLOC_HOST_PTR" };
                let name = answers.text(CL_DEVICE_NAME).unwrap_or_else(|| device.to_string().into());
                let message = format!(
                    "{object} ({}) has {flag}, but {name} has memory of its own, so {} may fetch it across the bus each time",
                    units::bytes(bytes),
                    command.title()
                );
                BufferTraffic { call: entry.call, message, launch: (command.id, command.site.clone()), device, count: 0, bytes: 0 }
            });
            (tally.count, tally.bytes) = (tally.count + 1, tally.bytes.saturating_add(bytes));
        }
        Some(())
    }
}

impl Rule for HostMemory {
    fn aggregates(&self) -> bool {
        true
    }

    fn wants(&self, function: &Signature) -> bool {
        function.command().is_some()
    }

    fn call(&mut self, step: &Step, _: &mut Sink) {
        self.examine(step);
    }

    fn finish(self: Box<Self>, ending: &FinalState, out: &mut Sink) {
        let mut tallies: Vec<_> = self.tallies.into_iter().collect();
        tallies.sort_by_key(|(_, tally)| tally.call);
        for (site, BufferTraffic { call, message, launch, device, count, bytes }) in tallies {
            let say = || {
                Diagnostic::new(Severity::Advice, message)
                    .possible_if(true)
                    .help("give the kernels a buffer without that flag, and copy to it once; keep this one for transfers")
                    .note("launched here", Some(&launch.1))
                    .if_seen(MIN_REPEATS)
            };
            let costs = &ending.costs;
            let saving = costs
                .transfer(Some(device), bytes)
                .map(|time| time.min(costs.kernel_time(Some(device))));
            // The finding belongs to the window of its launches, even if the buffer was created outside it.
            let remedy = Remedy::SpeedUp { kernel: None, is_sure: false };
            let finding = out.add(&site, launch.0, (), || say().remedy(remedy));
            finding.call = finding.call.min(call);
            finding.times(count).saves(saving);
        }
    }
}
