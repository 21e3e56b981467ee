//! What recording asks of the processor: its cycle counter, a copy of memory, a change of stack.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("cltrace runs on x86-64 Linux");

use std::arch::{asm, naked_asm};
use std::ffi::c_void;

/// The kernel's name for the cycle counter as a clock source.
pub const CLOCK_SOURCE: &str = "tsc";

/// Reads the cycle counter.
#[inline(always)]
pub fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// Copies bytes without `memcpy`. In a program built with a sanitizer, `memcpy` would abort on an
/// argument whose size is wrong, where the driver only returns an error.
///
/// # Safety
/// `from` is readable and `to` is writable for `length` bytes.
#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: each branch stays within `length` bytes of both pointers. Short copies are two
    // overlapping moves, because `rep movsb` takes tens of cycles to start.
    unsafe {
        match length {
            4..=7 => copy_ends::<u32>(from, to, length),
            8..=15 => copy_ends::<u64>(from, to, length),
            16..=32 => copy_ends::<u128>(from, to, length),
            _ => asm!(
                "rep movsb",
                inout("rsi") from => _,
                inout("rdi") to => _,
                inout("rcx") length => _,
                options(nostack, preserves_flags),
            ),
        }
    }
}

/// # Safety
/// As for [`copy`], with a length between one and two `T`.
#[inline(always)]
unsafe fn copy_ends<T>(from: *const u8, to: *mut u8, length: usize) {
    for offset in [0, length - size_of::<T>()] {
        // SAFETY: `offset + size_of::<T>() <= length`.
        unsafe {
            let value = from.add(offset).cast::<T>().read_unaligned();
            to.add(offset).cast::<T>().write_unaligned(value);
        }
    }
}

/// Calls `function` with `argument`, on the stack that ends at `top`.
///
/// # Safety
/// The stack is writable, large enough and aligned to 16 bytes, and the function does not unwind.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on_stack(
    argument: *mut c_void,
    function: extern "C" fn(*mut c_void),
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

#[cfg(test)]
mod tests {
    #[test]
    fn copies_every_length_exactly() {
        let source: Vec<u8> = (1..=80).collect();
        for length in 0..80 {
            let mut target = [0; 80];
            // SAFETY: both hold 80 bytes.
            unsafe { super::copy(source.as_ptr(), target.as_mut_ptr(), length) };
            assert_eq!(target[..length], source[..length]);
            assert!(target[length..].iter().all(|&byte| byte == 0));
        }
    }
}
