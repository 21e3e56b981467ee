//! Counts each context's objects and commands, and finds the peak of allocated device memory.

use collector::api::Type;
use model::{Allocation, Call, Command, Object, Process};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Serialize)]
pub struct ContextTotals {
    pub pid: u32,
    pub context: Object,
    /// The devices on which the context had queues.
    pub devices: BTreeSet<Object>,
    pub queues: u64,
    pub programs: u64,
    pub allocations: u64,
    pub commands: u64,
    pub peak_memory_bytes: u64,
    #[serde(skip)]
    allocated: u64,
}

#[derive(Default)]
pub struct Contexts {
    rows: BTreeMap<(usize, Object), ContextTotals>,
    /// The bytes that are allocated now, by process.
    totals: BTreeMap<usize, u64>,
    /// The largest amount that any one process had allocated at once.
    pub peak_memory: u64,
}

impl Contexts {
    fn row(&mut self, process: &Process, context: Object) -> &mut ContextTotals {
        self.rows.entry((process.index, context)).or_insert_with(|| ContextTotals {
            pid: process.pid,
            context,
            devices: BTreeSet::new(),
            queues: 0,
            programs: 0,
            allocations: 0,
            commands: 0,
            peak_memory_bytes: 0,
            allocated: 0,
        })
    }

    #[inline]
    pub fn add_call(&mut self, call: &Call) -> Option<()> {
        let created = call.created().filter(|_| !call.failed())?;
        let row = self.row(
            call.process,
            if created.kind == Type::Context { created } else { call.object(Type::Context)? },
        );
        match created.kind {
            Type::Program => row.programs += 1,
            Type::Queue => {
                row.queues += 1;
                row.devices.extend(call.object(Type::Device));
            }
            _ => {}
        }
        Some(())
    }

    pub fn add_command(&mut self, command: &Command) {
        if let Some(context) = command.context {
            self.peak_memory =
                self.peak_memory.max(self.totals.get(&command.process.index).copied().unwrap_or(0));
            let row = self.row(&command.process, context);
            (row.commands, row.peak_memory_bytes) =
                (row.commands + 1, row.peak_memory_bytes.max(row.allocated));
        }
    }

    /// An allocation outside the window updates the current total, but not the counts or the peaks.
    pub fn add_allocation(&mut self, allocation: Allocation, is_inside: bool) {
        let Allocation { process, change, .. } = allocation;
        self.totals.insert(process.index, change.total);
        self.peak_memory = self.peak_memory.max(if is_inside { change.total } else { 0 });
        let Some(context) = change.context else { return };
        let row = self.row(process, context);
        row.allocations += u64::from(is_inside && !change.is_freed);
        row.allocated = change.applied_to(row.allocated);
        row.peak_memory_bytes =
            row.peak_memory_bytes.max(if is_inside { row.allocated } else { 0 });
    }

    pub fn absorb(&mut self, mut other: Self) {
        self.rows.append(&mut other.rows);
        self.peak_memory = self.peak_memory.max(other.peak_memory);
    }

    /// The busiest first.
    pub fn rows(self) -> Vec<ContextTotals> {
        let mut rows: Vec<ContextTotals> = self.rows.into_values().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.commands));
        rows
    }
}
