//! The map of handles is built on `once_cell`, which `loom` cannot see into, so real threads try it.

use crate::handle_map::HandleMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[test]
fn threads_that_enter_the_same_handles_share_their_entries() {
    let map = HandleMap::<AtomicUsize>::default();
    let handles = || (0..100_000).map(|index| 0x7f00_0000_0000 + 4096 * index);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope
                .spawn(|| handles().for_each(|handle| _ = map.entry(handle).fetch_add(1, Relaxed)));
        }
    });
    assert!(handles().all(|handle| map.get(handle).unwrap().load(Relaxed) == 4));
    assert_eq!((map.values().count(), map.get(8).is_none()), (100_000, true));
}
