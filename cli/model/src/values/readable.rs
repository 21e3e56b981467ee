//! Demangles and shortens kernel names for display.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::sync::Arc;

thread_local! {
    /// A cache, because demangling takes far longer than everything else that is done for a launch.
    static KNOWN: RefCell<FxHashMap<Arc<str>, Arc<str>>> = RefCell::default();
}

/// A command's label, demangled and cut to fit if it is a SYCL kernel's.
pub fn readable(label: &Arc<str>) -> Arc<str> {
    if !label.starts_with("_Z") {
        return label.clone();
    }
    let short = |name: &Arc<str>| collector::kernel_name::short(name).into();
    KNOWN.with_borrow_mut(|known| known.entry(label.clone()).or_insert_with_key(short).clone())
}
