//! Knows how far the calling thread's stack reaches. That memory stays while the thread lives.

use super::pages::{self, PAGE};
use collector::record::stack;
use std::cell::Cell;

/// A stack pointer that is further from the top is taken for a coroutine's.
const MAX_DEPTH: usize = 16 << 20;

#[derive(Clone, Copy)]
struct Known {
    /// The stack has at least the addresses from `low` up to `top`.
    low: usize,
    top: usize,
    /// It has none below this.
    floor: usize,
}

thread_local! {
    static KNOWN: Cell<Known> = const { Cell::new(Known { low: 0, top: 0, floor: 0 }) };
}

/// Whether the bytes lie in the part of the stack that is known so far.
#[inline(always)]
pub fn holds(address: usize, length: usize) -> bool {
    let Known { low, top, .. } = KNOWN.get();
    address >= low && address < top && length <= top - address
}

/// Extends the known part down to a frame that the thread has or had, unless that is on another stack.
#[cold]
pub fn extend_to(frame: usize) {
    let mut known = KNOWN.get();
    let here = frame / PAGE * PAGE;
    if known.top == 0 {
        let top = stack::top();
        known = Known { low: top, top, floor: top.saturating_sub(MAX_DEPTH) };
    }
    if (known.floor..known.low).contains(&here) {
        // A gap or a guard page lies between two stacks. Upwards, the search cannot grow a stack.
        match (here / PAGE..known.low.div_ceil(PAGE)).find(|&page| !pages::probe(page)) {
            Some(gap) => known.floor = (gap + 1) * PAGE,
            None => known.low = here,
        }
    }
    // A signal handler must not see a new top with the old bottom.
    KNOWN.set(Known { top: KNOWN.get().top, ..known });
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    KNOWN.set(known);
}
