//! Tracks the memory that a process has allocated for its devices: objects, SVM and USM.

use super::object::MemObject;
use crate::{Call, Object, Site};
use collector::api::constants::*;
use collector::api::{Placement, Role, Type};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

/// The most freed allocations that are remembered, to detect a later use.
const MAX_FREED: usize = 1 << 14;

/// An allocation or a release of device memory.
#[derive(Clone, Copy)]
pub struct MemoryChange {
    pub context: Option<Object>,
    pub bytes: u64,
    pub is_freed: bool,
    /// The process's total allocated bytes after the change.
    pub total: u64,
}

impl MemoryChange {
    pub fn applied_to(self, total: u64) -> u64 {
        if self.is_freed {
            total.saturating_sub(self.bytes)
        } else {
            total.saturating_add(self.bytes)
        }
    }
}

/// An SVM or USM allocation.
pub struct SharedAllocation {
    pub start: u64,
    pub bytes: u64,
    pub placement: Placement,
    pub flags: u64,
    pub context: Option<Object>,
    pub created: Site,
    /// The id of the call that made it.
    pub call: u64,
    pub freed: Option<Site>,
}

#[derive(Default)]
pub struct Memory {
    objects: FxHashMap<Object, MemObject>,
    /// By their first addresses.
    allocations: BTreeMap<u64, SharedAllocation>,
    freed: VecDeque<u64>,
    total: u64,
    /// The changes that the latest call made, for the walker to take.
    pub(crate) changes: Vec<MemoryChange>,
}

impl Memory {
    pub fn get(&self, object: Object) -> Option<&MemObject> {
        self.objects.get(&object)
    }

    /// The allocation that holds an address, or held it until it was freed.
    pub fn allocation_ever(&self, address: u64) -> Option<&SharedAllocation> {
        let (_, found) = self.allocations.range(..=address).next_back()?;
        (address - found.start < found.bytes).then_some(found)
    }

    /// The allocation that holds an address.
    pub fn allocation(&self, address: u64) -> Option<&SharedAllocation> {
        self.allocation_ever(address).filter(|it| it.freed.is_none())
    }

    pub fn allocations(&self) -> impl Iterator<Item = &SharedAllocation> {
        self.allocations.values().filter(|it| it.freed.is_none())
    }

    /// Whether an address is in memory that counts as a device's.
    pub fn is_on_device(&self, address: u64) -> bool {
        self.allocation(address).is_some_and(|it| it.placement != Placement::Host)
    }

    fn change(&mut self, context: Option<Object>, bytes: u64, is_freed: bool) {
        let change = MemoryChange { context, bytes, is_freed, total: 0 };
        self.total = change.applied_to(self.total);
        self.changes.push(MemoryChange { total: self.total, ..change });
    }

    pub(crate) fn create(&mut self, call: &Call) -> Option<&MemObject> {
        let (object, mut created) = (call.created()?, MemObject::of(call)?);
        if let Some(parent) = created.parent {
            let own = if created.flags & KERNEL_ACCESS == 0 { 0 } else { KERNEL_ACCESS };
            created.flags |= self.get(parent).map_or(0, |parent| parent.flags & !own);
        } else if let Some(bytes) = created.size {
            self.change(created.context, bytes, false);
        }
        Some(self.objects.entry(object).insert_entry(created).into_mut())
    }

    pub(crate) fn destroy(&mut self, object: Object) {
        if let Some(MemObject { parent: None, size: Some(bytes), context, .. }) =
            self.objects.remove(&object)
        {
            self.change(context, bytes, true);
        }
    }

    pub(crate) fn allocate(&mut self, call: &Call, placement: Placement) -> Option<()> {
        let (start, bytes) = (call.returned()?, call.word(Role::Size)?);
        let first = self.allocation_ever(start).map_or(start, |earlier| earlier.start);
        self.allocations.extract_if(first..start.saturating_add(bytes), |_, _| true).for_each(drop);
        let unstated = if placement == Placement::Svm { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
        let (flags, context) =
            (call.word(Type::MemFlags).unwrap_or(unstated), call.object(Type::Context));
        let (created, call, freed) = (call.site(), call.id, None);
        let allocation =
            SharedAllocation { start, bytes, placement, flags, context, created, call, freed };
        self.allocations.insert(start, allocation);
        (placement != Placement::Host).then(|| self.change(context, bytes, false))
    }

    pub(crate) fn free(&mut self, address: u64, call: &Call) -> Option<()> {
        let found = self.allocations.get_mut(&address).filter(|it| it.freed.is_none())?;
        found.freed = Some(call.site());
        let SharedAllocation { context, bytes, placement, .. } = *found;
        self.freed.push_back(address);
        if self.freed.len() > MAX_FREED
            && let Some(oldest) = self.freed.pop_front()
            && self.allocations.get(&oldest).is_some_and(|it| it.freed.is_some())
        {
            self.allocations.remove(&oldest);
        }
        (placement != Placement::Host).then(|| self.change(context, bytes, true))
    }
}
