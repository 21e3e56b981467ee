//! Puts commands into an order that the dependency graph allows. That is the order of their calls,
//! except that one which depends on a user event waits until the host has set it.

use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Commands and user events go by the ids of their calls.
pub struct Order<T> {
    /// The user events that are not set and the commands that wait, each with those that wait for it.
    dependents: FxHashMap<u64, Vec<u64>>,
    /// With the number of those that it still waits for.
    waiting: FxHashMap<u64, (usize, T)>,
}

impl<T> Default for Order<T> {
    fn default() -> Self {
        Self { dependents: FxHashMap::default(), waiting: FxHashMap::default() }
    }
}

impl<T> Order<T> {
    pub fn add_user_event(&mut self, id: u64) {
        self.dependents.insert(id, Vec::new());
    }

    /// Gives the command back if it can run now.
    pub fn add(&mut self, id: u64, after: impl Iterator<Item = u64>, command: T) -> Option<T> {
        let holders = after.filter_map(|it| self.dependents.get_mut(&it).map(|all| all.push(id)));
        match holders.count() {
            0 => return Some(command),
            count => self.waiting.insert(id, (count, command)),
        };
        self.dependents.insert(id, Vec::new());
        None
    }

    /// The commands that can run now that a user event is set, in their order.
    pub fn set(&mut self, event: u64) -> Vec<T> {
        let (mut ready, mut released) = (BTreeSet::from([event]), Vec::new());
        while let Some(id) = ready.pop_first() {
            released.extend(self.waiting.remove(&id).map(|(_, command)| command));
            for dependent in self.dependents.remove(&id).unwrap_or_default() {
                if let Some((count, _)) = self.waiting.get_mut(&dependent) {
                    *count -= 1;
                    ready.extend((*count == 0).then_some(dependent));
                }
            }
        }
        released
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_command_comes_after_all_that_it_depends_on() {
        let mut order = super::Order::default();
        order.add_user_event(1);
        order.add_user_event(2);
        let graph: [(u64, &[u64]); 5] =
            [(3, &[2]), (4, &[1]), (5, &[3, 4, 4]), (6, &[]), (7, &[4, 6])];
        let at_once = graph.map(|(id, after)| order.add(id, after.iter().copied(), id));
        assert_eq!(at_once, [None, None, None, Some(6), None]);
        assert_eq!([order.set(1), order.set(2)], [[4, 7], [3, 5]]);
        assert!(order.is_idle());
    }
}
