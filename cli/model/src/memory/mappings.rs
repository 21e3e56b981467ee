//! Tracks the regions that are mapped into the host's memory.

use super::regions::Memory;
use super::uses::{MemoryUse, Space};
use crate::graph::Node;
use crate::{Call, PrunedMap};
use collector::api::{Role, Type};
use kernel::access::Access;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Mapping {
    pub region: MemoryUse,
    pub bytes: Option<u64>,
    /// None in a walk without the graph, and on a queue that is unknown.
    pub command: Option<Arc<Node>>,
}

/// A mapping's address, and its command's id: one region may be mapped twice.
type Key = (u64, u64);

#[derive(Default)]
pub struct Mappings(PrunedMap<Space, BTreeMap<Key, Mapping>>);

impl Mappings {
    pub fn of(&self, space: Space) -> impl Iterator<Item = &Mapping> {
        self.0.get(&space).into_iter().flat_map(BTreeMap::values)
    }

    fn find(&self, unmap: &Call, memory: &Memory) -> Option<(Space, (&Key, &Mapping))> {
        let address = unmap.word(Role::MappedAddress).or_else(|| unmap.word(Role::Unmaps))?;
        let space = match unmap.object(Type::Mem) {
            Some(object) => memory.use_of_object(object, None, Access::Unknown)?.space,
            None => memory.allocation(address).map_or(Space::Host, |it| Space::Shared(it.start)),
        };
        Some((space, self.0.get(&space)?.range((address, 0)..=(address, u64::MAX)).next()?))
    }

    /// The mapping that an unmap ends.
    pub fn ended_by(&self, unmap: &Call, memory: &Memory) -> Option<&Mapping> {
        self.find(unmap, memory).map(|(_, (_, mapping))| mapping)
    }

    pub(crate) fn map(
        &mut self,
        call: &Call,
        command: Option<&Arc<Node>>,
        memory: &Memory,
    ) -> Option<()> {
        let region = memory.uses_of_operands(call).next()?;
        let address = call.returned().or_else(|| call.word(Type::SharedPointer))?;
        self.0.prune(|space, all| !all.is_empty() && space.exists_in(memory));
        let mapping = Mapping { region, bytes: memory.bytes(call), command: command.cloned() };
        self.0.entry(region.space).or_default().insert((address, call.id), mapping);
        Some(())
    }

    pub(crate) fn unmap(&mut self, call: &Call, memory: &Memory) -> Option<()> {
        let (space, (&key, _)) = self.find(call, memory)?;
        self.0.get_mut(&space)?.remove(&key).map(drop)
    }

    /// Drops the mappings of an address that has been allocated anew.
    pub(crate) fn forget(&mut self, address: u64) {
        self.0.remove(&Space::Shared(address));
    }
}
