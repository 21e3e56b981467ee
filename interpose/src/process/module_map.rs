//! Keeps the trace's list of loaded modules complete, so that return addresses can be resolved.

use crate::reach::module;
use collector::format::Ticks;
use collector::format::note::{self, bytes};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

const PAGE_BITS: u32 = 12;
const LENGTH_BITS: u32 = 28;

/// The modules that the trace has, and those among them that calls came from.
#[derive(Default)]
pub struct ModuleMap {
    /// Ranges of pages, each as first page and length in one word, the latest caller first.
    callers: [AtomicU64; 16],
    /// By address. Used only within `fork::hold_off`.
    written: RefCell<BTreeMap<u64, note::Module>>,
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

    /// Remembers the module of `caller`, and returns the modules that the trace lacks.
    pub fn refresh(&self, caller: usize, now: Ticks) -> Vec<note::Module> {
        // Generated code belongs to no module.
        let mut calling = caller..caller.saturating_add(1);
        let (mut written, mut fresh) = (self.written.borrow_mut(), Vec::new());
        module::visit(|module| {
            let span = module.span();
            if span.contains(&caller) {
                calling = span.clone();
            }
            let mut entry = note::Module {
                seen: Ticks(0),
                path: bytes(module.path()),
                build_id: module.build_id().to_vec().into(),
                bias: module.bias as u64,
                start: span.start as u64,
                end: span.end as u64,
            };
            if written.insert(entry.start, entry.clone()).as_ref() != Some(&entry) {
                entry.seen = now;
                fresh.push(entry);
            }
        });
        self.remember(calling);
        fresh.into_iter().map(with_full_path).collect()
    }

    fn remember(&self, span: Range<usize>) {
        let first = span.start as u64 >> PAGE_BITS;
        let length = ((span.end as u64 - 1) >> PAGE_BITS) - first + 1;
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

/// The dynamic linker has no name for the executable, and keeps relative ones as they were given.
fn with_full_path(module: note::Module) -> note::Module {
    use std::os::unix::ffi::OsStrExt;
    let path = match &module.path[..] {
        [] => std::env::current_exe(),
        path if path.contains(&b'/') => std::path::absolute(std::ffi::OsStr::from_bytes(path)),
        _ => return module,
    };
    note::Module { path: path.map_or(module.path.clone(), bytes), ..module }
}
