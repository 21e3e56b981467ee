//! The regions that are mapped into the host's memory.

use super::footprint::{Space, Touch};
use super::order::Enqueued;
use super::pruned_map::PrunedMap;
use crate::model::{Access, Call, ProcessState, Work};
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Mapping {
    pub touch: Touch,
    pub command: Arc<Enqueued>,
}

/// A mapping's address, and its command's id: one region may be mapped twice.
type Key = (u64, u64);

#[derive(Default)]
pub struct Mappings(PrunedMap<Space, BTreeMap<Key, Mapping>>);

impl Mappings {
    pub fn of(&self, space: Space) -> impl Iterator<Item = &Mapping> {
        self.0.get(&space).into_iter().flat_map(BTreeMap::values)
    }

    fn find(&self, unmap: &Call, state: &ProcessState) -> Option<(Space, (&Key, &Mapping))> {
        let address = unmap.word("mapped_ptr").or_else(|| unmap.word("svm_ptr"))?;
        let touch = match unmap.object("memobj") {
            Some(object) => Touch::object(state, object, None, Access::Unknown)?,
            None => Touch::pointer(state, address, None, Access::Unknown)?,
        };
        Some((
            touch.space,
            self.0.get(&touch.space)?.range((address, 0)..=(address, u64::MAX)).next()?,
        ))
    }

    /// The mapping that an unmap ends.
    pub fn ended_by(&self, unmap: &Call, state: &ProcessState) -> Option<&Mapping> {
        self.find(unmap, state).map(|(_, (_, mapping))| mapping)
    }

    pub fn add(
        &mut self,
        call: &Call,
        state: &ProcessState,
        command: &Arc<Enqueued>,
        touches: &[Touch],
    ) -> Option<()> {
        match command.work {
            Work::Map => {
                let (touch, address) =
                    (*touches.first()?, call.returned().or_else(|| call.word("svm_ptr"))?);
                if touch.space == Space::Host {
                    return None;
                }
                self.0.sweep(|space, all| !all.is_empty() && space.exists_in(state));
                let mapping = Mapping { touch, command: command.clone() };
                self.0.entry(touch.space).or_default().insert((address, command.id), mapping);
            }
            Work::Unmap => {
                let (space, (&key, _)) = self.find(call, state)?;
                self.0.get_mut(&space)?.remove(&key);
            }
            _ => {}
        }
        Some(())
    }

    /// The allocation at an address is a new one.
    pub fn forget(&mut self, address: u64) {
        self.0.remove(&Space::Shared(address));
    }
}
