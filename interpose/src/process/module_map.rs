//! Keeps the trace's list of loaded modules complete, so that return addresses can be resolved.

use super::mappings;
use crate::memory::heap;
use collector::format::Ticks;
use collector::format::metadata::Module;
use collector::record::lock;
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

const PAGE_BITS: u32 = 12;
/// Leaves room for addresses of 52 bits.
const LENGTH_BITS: u32 = 24;

/// The modules that the trace has, and the code that calls came from.
#[derive(Default)]
pub struct ModuleMap {
    /// Ranges of pages, each as first page and length in one word, the latest caller first.
    callers: [AtomicU64; 32],
    /// The modules at the last refresh, by address and inode.
    written: Mutex<BTreeSet<(u64, u64)>>,
}

impl ModuleMap {
    /// Whether a call came from near this address before.
    #[inline(always)]
    pub fn knows(&self, address: usize) -> bool {
        covers(&self.callers[0], address) || self.knew_earlier(address)
    }

    #[inline(never)]
    fn knew_earlier(&self, address: usize) -> bool {
        self.callers[1..].iter().any(|range| covers(range, address))
    }

    /// Makes the next call look again, because a new module may lie where an old one did.
    pub fn forget_callers(&self) {
        self.callers.iter().for_each(|range| range.store(0, Ordering::Relaxed));
    }

    /// Remembers the code around `caller`, and returns the modules that the trace lacks.
    pub fn refresh(&self, caller: u64, now: Ticks) -> Vec<Module> {
        let mut written = lock(&self.written);
        let listing = mappings::listing();
        let all = mappings::parse(&listing);
        mappings::heap(&all).into_iter().for_each(heap::extend_over);
        let calling = all.iter().find(|mapping| mapping.range.contains(&caller));
        // Without /proc there is nothing to learn, from any address.
        let unknown = caller & !0x7_FFFF_FFFF..(caller | 0x7_FFFF_FFFF).saturating_add(1);
        self.remember(calling.map_or(unknown, |mapping| mapping.range.clone()));

        let before = std::mem::take(&mut *written);
        let fresh = mappings::modules(&all).filter(|module| {
            let key = (module[0].range.start, module[0].inode);
            written.insert(key) && !before.contains(&key)
        });
        mappings::describe(fresh, now)
    }

    fn remember(&self, span: Range<u64>) {
        let first = span.start >> PAGE_BITS;
        let length = ((span.end - 1) >> PAGE_BITS) - first + 1;
        let mut range = first << LENGTH_BITS | length.min((1 << LENGTH_BITS) - 1);
        for place in &self.callers {
            range = place.swap(range, Ordering::Relaxed);
        }
    }
}

#[inline(always)]
fn covers(range: &AtomicU64, address: usize) -> bool {
    let range = range.load(Ordering::Relaxed);
    let page = address as u64 >> PAGE_BITS;
    page.wrapping_sub(range >> LENGTH_BITS) < range & ((1 << LENGTH_BITS) - 1)
}
