//! aarch64.

use std::arch::{asm, naked_asm};
use std::ffi::{c_int, c_void};

/// `e_machine` in the header of an ELF file.
pub const ELF_MACHINE: u16 = 183;

/// The relocations that store a symbol's address: `R_AARCH64_ABS64`, `GLOB_DAT` and `JUMP_SLOT`.
pub const ADDRESS_RELOCATIONS: [u32; 3] = [257, 1025, 1026];

/// The dynamic linker.
pub const LINKER: &str = "/lib/ld-linux-aarch64.so.1";

/// Where Debian keeps this processor's libraries.
pub const LIBRARY_DIRECTORIES: [&str; 2] = ["/lib/aarch64-linux-gnu", "/usr/lib/aarch64-linux-gnu"];

/// The flags of such a library in `ld.so.cache`, and how `ldconfig -p` prints them.
pub const CACHE_FLAGS: (u32, &str) = (0x0a03, "AArch64");

/// The kernel's name for the counter as a clock source.
pub const CLOCK_SOURCE: &str = "arch_sys_counter";

/// Aligned to the largest pages that a kernel may have.
#[repr(align(65536))]
pub struct PageAligned;

/// The generic timer's counter. It runs at 24 MHz on many boards and at 1 GHz on new servers. Its
/// values are scaled to between 1 and 2 GHz, so that a tick is about as long as on x86-64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    shift: u8,
}

impl Counter {
    /// This machine's counter.
    pub fn find() -> Self {
        const USUAL_HERTZ: u64 = 24_000_000;
        let hertz: u64;
        // SAFETY: Linux lets every process read the register.
        unsafe {
            asm!("mrs {}, cntfrq_el0", out(reg) hertz, options(nomem, nostack, preserves_flags))
        };
        // Some firmware leaves it unset. Readers work the true rate out from the trace's anchors.
        let hertz = if hertz < 1_000_000 { USUAL_HERTZ } else { hertz };
        Self { shift: (2_000_000_000 / hertz).max(1).ilog2() as u8 }
    }

    /// Its value now.
    #[inline(always)]
    pub fn read(self) -> u64 {
        let count: u64;
        // SAFETY: Linux lets every process read the register. Without the barrier, the read could
        // come before the end of the call that it times.
        unsafe {
            asm!("isb", "mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags))
        };
        count << self.shift
    }
}

/// The stack pointer of the calling function.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: the instruction only copies a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Asks for a cache line that is about to be written.
#[inline(always)]
pub fn prefetch_for_writing(address: *const u8) {
    // SAFETY: a prefetch changes no memory, and does not fault on any address.
    unsafe {
        asm!("prfm pstl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags))
    }
}

/// The size of this kernel's pages: 4, 16 or 64 KiB.
#[inline]
pub fn page_size() -> usize {
    // SAFETY: the call only reads what the kernel passed to the process.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// The address in a pointer, as system calls want it. The processor ignores the top byte, where
/// allocators and sanitizers keep tags.
#[inline(always)]
pub fn untagged(pointer: usize) -> usize {
    pointer & (usize::MAX >> 8)
}

/// The protection with which the dynamic linker maps the code of a module that has this
/// `PT_GNU_PROPERTY`. They include the check of branch targets, if both the module and the
/// processor have it.
pub fn code_rights(properties: &[u8]) -> c_int {
    const FEATURES: [u8; 8] = [0, 0, 0, 0xc0, 4, 0, 0, 0];
    const HWCAP2_BTI: u64 = 1 << 17;
    const PROT_BTI: c_int = 0x10;
    // A property is its type and its length in one word, then its value.
    let words = properties.as_chunks::<8>().0;
    let is_marked = words.windows(2).any(|pair| pair[0] == FEATURES && pair[1][0] & 1 != 0);
    // SAFETY: the call only reads what the kernel passed to the process.
    let is_checked = is_marked && unsafe { libc::getauxval(libc::AT_HWCAP2) } & HWCAP2_BTI != 0;
    libc::PROT_EXEC | if is_checked { PROT_BTI } else { 0 }
}

/// # Safety
/// As for [`super::copy`].
#[inline(always)]
pub(super) unsafe fn copy_any(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: it moves 16 bytes at a time while that many are left, then the rest one by one.
    unsafe {
        asm!(
            "2: cmp {left}, #16",
            "b.lo 3f",
            "ldp {low}, {high}, [{from}], #16",
            "stp {low}, {high}, [{to}], #16",
            "sub {left}, {left}, #16",
            "b 2b",
            "3: cbz {left}, 4f",
            "ldrb {low:w}, [{from}], #1",
            "strb {low:w}, [{to}], #1",
            "sub {left}, {left}, #1",
            "b 3b",
            "4:",
            from = inout(reg) from => _,
            to = inout(reg) to => _,
            left = inout(reg) length => _,
            low = out(reg) _,
            high = out(reg) _,
            options(nostack),
        )
    }
}

/// Calls `function` with `argument`, on the stack that ends at `top`.
///
/// # Safety
/// The stack is writable, large enough and aligned to 16 bytes, and the function does not unwind.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on_stack(
    argument: *mut c_void,
    function: unsafe extern "C" fn(*mut c_void),
    top: *mut c_void,
) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}
