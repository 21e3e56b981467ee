//! State that is kept for as long as the application holds a reference to its object.

use super::Object;
use rustc_hash::FxHashMap;

pub struct Counted<T>(FxHashMap<Object, (u64, T)>);

impl<T> Default for Counted<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Counted<T> {
    pub fn insert(&mut self, object: Object, state: T) -> &T {
        &self.0.entry(object).insert_entry((1, state)).into_mut().1
    }

    pub fn get(&self, object: Object) -> Option<&T> {
        self.0.get(&object).map(|(_, state)| state)
    }

    pub fn get_mut(&mut self, object: Object) -> Option<&mut T> {
        self.0.get_mut(&object).map(|(_, state)| state)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().map(|(_, state)| state)
    }

    pub fn retain(&mut self, object: Object) {
        self.0.get_mut(&object).into_iter().for_each(|(references, _)| *references += 1);
    }

    /// Returns the state if that was the last reference.
    pub fn release(&mut self, object: Object) -> Option<T> {
        let (references, _) = self.0.get_mut(&object)?;
        *references -= 1;
        (*references == 0).then(|| self.0.remove(&object))?.map(|(_, state)| state)
    }
}
