//! Totals of a running application's recent calls and commands, for `top`.

use model::{TraceItem, Work};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A number of calls or commands, with their total nanoseconds and bytes.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub count: u64,
    pub time: u64,
    pub bytes: u64,
}

/// One row of `top`: the totals since the last refresh, and since the start.
#[derive(Clone, Copy, Default)]
pub struct ActivityTotals {
    pub recent: Counters,
    pub total: Counters,
    /// Whether the time includes estimates for commands outside the sample.
    pub is_estimated: bool,
}

impl ActivityTotals {
    fn add(&mut self, time: Option<u64>, bytes: Option<u64>) {
        for amount in [&mut self.recent, &mut self.total] {
            amount.count += 1;
            amount.time = amount.time.saturating_add(time.unwrap_or(0));
            amount.bytes = amount.bytes.saturating_add(bytes.unwrap_or(0));
        }
    }
}

#[derive(Default)]
pub struct Activity {
    pub calls: ActivityTotals,
    pub failed: u64,
    pub kernels: BTreeMap<Arc<str>, ActivityTotals>,
    pub transfers: BTreeMap<Arc<str>, ActivityTotals>,
    /// The bytes of device memory that are allocated now, by pid.
    allocated: FxHashMap<u32, u64>,
    pub peak_memory: u64,
}

impl Activity {
    pub fn add(&mut self, event: TraceItem) {
        match event {
            TraceItem::Call(call, _) => {
                self.calls.add(call.duration(), None);
                self.failed += u64::from(call.failed());
            }
            TraceItem::Command(command) => {
                let row = match command.work.direction() {
                    Some(direction) => self.transfers.entry(direction.into()),
                    None if command.work == Work::Compute => {
                        self.kernels.entry(command.label.clone())
                    }
                    None => return,
                };
                let row = row.or_default();
                row.add(command.device_time(), command.bytes);
                row.is_estimated |= command.estimate.is_some();
            }
            TraceItem::Allocation(allocation) => {
                self.allocated.insert(allocation.process.pid, allocation.change.total);
                self.peak_memory = self.peak_memory.max(self.memory());
            }
            _ => {}
        }
    }

    pub fn memory(&self) -> u64 {
        self.allocated.values().fold(0, |sum, bytes| sum.saturating_add(*bytes))
    }

    /// Resets the recent totals, for the next refresh.
    pub fn begin_interval(&mut self) {
        let all =
            self.kernels.values_mut().chain(self.transfers.values_mut()).chain([&mut self.calls]);
        all.for_each(|tally| tally.recent = Counters::default());
    }
}
