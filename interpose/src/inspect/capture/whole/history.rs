//! What the capture of a whole run remembers of earlier calls.

use crate::inspect::capture::capturer::Capturer;
use crate::inspect::capture::plan::{Mapping, Plan};
use crate::sync::Locked;
use collector::format::contents::Hash;
use std::collections::{BTreeMap, BTreeSet};

/// Memory is keyed by its handle or its first address.
#[derive(Default)]
pub struct History {
    /// The hashes of each memory's pieces when the tracer last read them.
    pub hashes: BTreeMap<u64, Vec<Hash>>,
    /// The mappings for writing, by their memory and their address.
    pub mappings: BTreeMap<(usize, usize), Vec<Mapping>>,
    /// The objects whose memory has ever been mapped.
    pub once_mapped: BTreeSet<u64>,
    /// The allocations whose addresses have been seen in data.
    pub pointed_to: BTreeSet<usize>,
    /// The memory into which the host has put what look like pointers to its ordinary memory.
    pub pointing_to_host: BTreeSet<u64>,
    /// The combined plan of each command buffer's commands.
    pub command_buffers: BTreeMap<usize, Plan>,
}

impl History {
    /// Drivers reuse handles and addresses, so new memory must not inherit the history of old.
    pub fn forget_memory(&mut self, handle: u64) {
        self.hashes.remove(&handle);
        self.once_mapped.remove(&handle);
        self.pointed_to.remove(&(handle as usize));
        self.pointing_to_host.remove(&handle);
        let mappings = (handle as usize, 0)..=(handle as usize, usize::MAX);
        self.mappings.extract_if(mappings, |_, _| true).for_each(drop);
    }
}

/// Captures one call of a whole run.
pub struct WholeRun<'a> {
    pub capturer: Capturer<'a>,
    pub history: &'a Locked<History>,
}

impl<'a> std::ops::Deref for WholeRun<'a> {
    type Target = Capturer<'a>;

    fn deref(&self) -> &Self::Target {
        &self.capturer
    }
}
