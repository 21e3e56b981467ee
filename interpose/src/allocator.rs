//! The library's own heap. The application's `malloc` may be locked by the code that a signal
//! interrupted, be watched by a sanitizer, or itself call OpenCL. This one has no lock at all, so it
//! is safe in a signal handler and after `fork`.

use collector::cpu;
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

/// Blocks up to this size are cut from slabs of this size, or of a page. Larger ones are mappings
/// of their own.
const SLAB: usize = 16 << 10;
const SMALLEST: usize = 32;

/// The bits of a list's head that hold an address of up to 52 bits, divided by [`SMALLEST`]. The others
/// count changes, so that a block which left the list and came back is not mistaken for one that
/// stayed.
const ADDRESS: u64 = (1 << 52) / SMALLEST as u64 - 1;

/// A list of free blocks for each power of two. Each block starts with the address of the next.
struct Heap([AtomicU64; SLAB.ilog2() as usize + 1]);

#[global_allocator]
static HEAP: Heap = Heap([const { AtomicU64::new(0) }; _]);

fn block_size(layout: Layout) -> usize {
    layout.size().max(layout.align()).max(SMALLEST).next_power_of_two()
}

fn map(length: usize) -> *mut u8 {
    let (rights, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping disturbs nothing.
    match unsafe { libc::mmap(null_mut(), length, rights, kind, -1, 0) } {
        libc::MAP_FAILED => null_mut(),
        memory => memory.cast(),
    }
}

/// The first word of a block.
///
/// # Safety
/// The block is part of a slab.
unsafe fn link(block: u64) -> &'static AtomicU64 {
    // SAFETY: slabs are never unmapped. A thread that reads the word of a block which another has
    // just taken gets a meaningless value, and discards it when its exchange fails.
    unsafe { AtomicU64::from_ptr(block as *mut u64) }
}

impl Heap {
    /// Replaces the first block of the list for `size` with what `next` makes of it.
    fn exchange(&self, size: usize, mut next: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
        let first = |head: u64| (head & ADDRESS) * SMALLEST as u64;
        let step = |head: u64| {
            Some(
                (head | ADDRESS).wrapping_add(1) | (next(first(head))? / SMALLEST as u64) & ADDRESS,
            )
        };
        let head =
            self.0[size.ilog2() as usize].fetch_update(Ordering::AcqRel, Ordering::Acquire, step);
        head.ok().map(first)
    }

    /// # Safety
    /// The block is part of a slab, has this size, and is not in use.
    unsafe fn put(&self, size: usize, block: u64) {
        self.exchange(size, |first| {
            // SAFETY: the caller says that it is part of a slab.
            unsafe { link(block) }.store(first, Ordering::Relaxed);
            Some(block)
        });
    }
}

// SAFETY: a block has its size and, up to a page, that alignment. It is in one list or has one owner.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = block_size(layout);
        if layout.align() > cpu::SMALLEST_PAGE {
            return null_mut();
        } else if size > SLAB {
            return map(layout.size());
        }
        // SAFETY: the lists hold only blocks of slabs.
        let next = |first| unsafe { link(first) }.load(Ordering::Relaxed);
        let taken = self.exchange(size, |first| (first != 0).then(|| next(first)));
        taken.map(|block| block as *mut u8).unwrap_or_else(|| {
            let length = SLAB.max(cpu::page_size());
            let slab = map(length);
            if !slab.is_null() {
                for offset in (size..length).step_by(size) {
                    // SAFETY: the slab is new, and only its first block is handed out here.
                    unsafe { self.put(size, slab as u64 + offset as u64) };
                }
            }
            slab
        })
    }

    /// A block often has the room already, and then no list is touched.
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches that the new size makes a valid layout.
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        if block_size(layout) <= SLAB && block_size(layout) == block_size(wanted) {
            return block;
        }
        // SAFETY: the size is not zero, both blocks hold the bytes that are copied, and the old one is
        // the caller's to give up.
        unsafe {
            let moved = self.alloc(wanted);
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match block_size(layout) {
            // SAFETY: `alloc` cut it from a slab, and its owner is giving it up.
            size @ ..=SLAB => unsafe { self.put(size, block as u64) },
            // SAFETY: `alloc` mapped exactly this.
            _ => _ = unsafe { libc::munmap(block.cast(), layout.size()) },
        }
    }
}
