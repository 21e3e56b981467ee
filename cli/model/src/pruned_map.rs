//! A map that removes its dead entries from time to time, at a constant amortised cost for each insertion.

use rustc_hash::FxHashMap;
use std::ops::{Deref, DerefMut};

pub struct PrunedMap<K, V> {
    map: FxHashMap<K, V>,
    /// Its length after the last pruning.
    kept: usize,
}

impl<K, V> Default for PrunedMap<K, V> {
    fn default() -> Self {
        Self { map: FxHashMap::default(), kept: 0 }
    }
}

impl<K, V> PrunedMap<K, V> {
    /// Removes the dead entries, but only if the map has doubled since the last time.
    pub fn prune(&mut self, is_alive: impl FnMut(&K, &mut V) -> bool) {
        if self.map.len() > 2 * self.kept + 64 {
            self.map.retain(is_alive);
            self.kept = self.map.len();
        }
    }
}

impl<K, V> Deref for PrunedMap<K, V> {
    type Target = FxHashMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.map
    }
}

impl<K, V> DerefMut for PrunedMap<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.map
    }
}
