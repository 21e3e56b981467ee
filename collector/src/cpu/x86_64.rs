//! x86-64.

use std::arch::{asm, naked_asm};
use std::ffi::{c_int, c_void};

/// `e_machine` in the header of an ELF file.
pub const ELF_MACHINE: u16 = 62;

/// The relocations that store a symbol's address: `R_X86_64_64`, `GLOB_DAT` and `JUMP_SLOT`.
pub const ADDRESS_RELOCATIONS: [u32; 3] = [1, 6, 7];

/// The dynamic linker.
pub const LINKER: &str = "/lib64/ld-linux-x86-64.so.2";

/// Where Debian keeps this processor's libraries.
pub const LIBRARY_DIRECTORIES: [&str; 2] = ["/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu"];

/// The flags of such a library in `ld.so.cache`, and how `ldconfig -p` prints them.
pub const CACHE_FLAGS: (u32, &str) = (0x0303, "x86-64");

/// The kernel's name for the counter as a clock source.
pub const CLOCK_SOURCE: &str = "tsc";

/// Aligned to the largest pages that a kernel may have.
#[repr(align(4096))]
pub struct PageAligned;

/// The time-stamp counter, which runs at a few GHz.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter;

impl Counter {
    /// This machine's counter.
    pub fn find() -> Self {
        Self
    }

    /// Its value now.
    #[inline(always)]
    pub fn read(self) -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

/// The stack pointer of the calling function.
#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: the instruction only copies a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Asks for a cache line that is about to be written.
#[inline(always)]
pub fn prefetch_for_writing(address: *const u8) {
    // SAFETY: a prefetch changes no memory, and does not fault on any address.
    unsafe { asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags)) }
}

/// The size of this kernel's pages.
#[inline(always)]
pub fn page_size() -> usize {
    align_of::<PageAligned>()
}

/// The address in a pointer, as system calls want it.
#[inline(always)]
pub fn untagged(pointer: usize) -> usize {
    pointer
}

/// The protection with which the dynamic linker maps the code of a module that has this
/// `PT_GNU_PROPERTY`.
pub fn code_rights(_properties: &[u8]) -> c_int {
    libc::PROT_EXEC
}

/// # Safety
/// As for [`super::copy`].
#[inline(always)]
pub(super) unsafe fn copy_any(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: it moves exactly `length` bytes.
    unsafe {
        asm!(
            "rep movsb",
            inout("rsi") from => _,
            inout("rdi") to => _,
            inout("rcx") length => _,
            options(nostack, preserves_flags),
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
        "push rbp",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_rel_offset rbp, 0",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}
