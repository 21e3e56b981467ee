//! Which objects are alive, from calls that come in no order: each thread hands its records in when its
//! own chunk is full, so a release may come before its creation, or before a retain.

use crate::format::Ticks;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

/// The most retains and releases of one handle that are kept with their times. Older ones are summed.
const REMEMBERED: usize = 64;
/// With fewer handles than this, those of released objects are not removed.
const FEW: usize = 1 << 14;

/// One object.
#[derive(Default)]
pub struct Lifetime {
    /// A kernel needs its program's records, and so on.
    parents: Vec<Arc<Lifetime>>,
    is_referenced: AtomicBool,
    /// One for its own references, and one for each child that is needed.
    holds: AtomicIsize,
    /// The trace has its creation, and not its end.
    pub is_written: AtomicBool,
}

impl Lifetime {
    pub fn is_needed(&self) -> bool {
        self.holds.load(Relaxed) > 0
    }

    pub fn is_referenced(&self) -> bool {
        self.is_referenced.load(Relaxed)
    }

    fn hold(&self, change: isize) {
        let before = self.holds.fetch_add(change, Relaxed);
        if before == 0 || before + change == 0 {
            self.parents.iter().for_each(|parent| parent.hold(change));
        }
    }

    fn set_referenced(&self, is_referenced: bool) {
        if self.is_referenced.swap(is_referenced, Relaxed) != is_referenced {
            self.hold(if is_referenced { 1 } else { -1 });
        }
    }
}

/// Drivers reuse handles, and only the latest object that had one can be alive.
#[derive(Default)]
struct Handle {
    born: Ticks,
    life: Option<Arc<Lifetime>>,
    /// The changes to its reference count since its creation, in order of time.
    changes: Vec<(Ticks, i64)>,
}

impl Handle {
    fn settle(&self) {
        let references = 1 + self.changes.iter().map(|(_, change)| change).sum::<i64>();
        self.life.iter().for_each(|life| life.set_referenced(references > 0));
    }
}

#[derive(Default)]
pub struct LiveObjects {
    handles: BTreeMap<u64, Handle>,
    after_sweep: usize,
}

impl LiveObjects {
    pub fn get(&self, handle: u64) -> Option<&Arc<Lifetime>> {
        self.handles.get(&handle)?.life.as_ref()
    }

    pub fn create(
        &mut self,
        handle: u64,
        time: Ticks,
        parents: Vec<Arc<Lifetime>>,
    ) -> Arc<Lifetime> {
        if self.handles.len() > FEW.max(2 * self.after_sweep) {
            self.handles.retain(|_, it| it.life.as_ref().is_none_or(|life| life.is_referenced()));
            self.after_sweep = self.handles.len();
        }
        let (life, known) = (
            Arc::new(Lifetime { parents, ..Lifetime::default() }),
            self.handles.entry(handle).or_default(),
        );
        if known.born <= time {
            known.life.replace(life.clone()).into_iter().for_each(|old| old.set_referenced(false));
            known.born = time;
            known.changes.retain(|(when, _)| *when >= time);
            known.settle();
        }
        life
    }

    /// A retain or a release. Returns the object if that leaves it without references.
    pub fn count(&mut self, handle: u64, time: Ticks, change: i64) -> Option<Arc<Lifetime>> {
        let known = Some(self.handles.entry(handle).or_default()).filter(|it| it.born <= time)?;
        let position = known.changes.partition_point(|(when, _)| *when <= time);
        known.changes.insert(position, (time, change));
        if known.changes.len() > REMEMBERED {
            known.changes[0].1 += known.changes.remove(1).1;
        }
        known.settle();
        known.life.clone().filter(|life| !life.is_referenced())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_arrival_makes_no_difference() {
        // Two objects have the handle in turn. Zero is a creation.
        let history = [0, 1, -1, -1, 0, 1, -1, -1];
        let mut random = fastrand::Rng::with_seed(7);
        for (length, expected) in
            [(3, vec![true]), (4, vec![false]), (7, vec![false, true]), (8, vec![false; 2])]
        {
            for _ in 0..200 {
                let mut events: Vec<_> = (1..).map(Ticks).zip(&history[..length]).collect();
                random.shuffle(&mut events);
                let (mut live_objects, mut made) = (LiveObjects::default(), BTreeMap::new());
                for (time, &change) in events {
                    match change {
                        0 => _ = made.insert(time, live_objects.create(9, time, Vec::new())),
                        _ => _ = live_objects.count(9, time, change),
                    }
                }
                assert_eq!(
                    made.values().map(|life| life.is_needed()).collect::<Vec<_>>(),
                    expected
                );
            }
        }
    }

    #[test]
    fn a_parent_is_needed_for_as_long_as_its_child() {
        let mut live_objects = LiveObjects::default();
        let program = live_objects.create(1, Ticks(1), Vec::new());
        live_objects.create(2, Ticks(2), vec![program.clone()]);
        live_objects.count(1, Ticks(3), -1);
        assert!(program.is_needed());
        live_objects.count(2, Ticks(4), -1);
        assert!(!program.is_needed());
    }
}
