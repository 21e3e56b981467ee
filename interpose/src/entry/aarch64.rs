//! The machine code of thunks, for the procedure call standard of aarch64.
//!
//! Whatever is reached through a pointer starts with `bti c`, written `hint #34`. A caller that signs
//! its return address does so in its own frame, so the address that arrives here is a plain one. It is
//! not signed here either: the unwinders of older systems could not pass an exception through that.

use super::pool::{POOL, POOL_SIZE, THUNK_SIZE};
use super::unknown::{self, MAX_STACK_WORDS};
use crate::binding::{Binding, Frame};
use std::arch::{global_asm, naked_asm};

/// Nothing is left to do here, because the dynamic linker's TLS descriptors do it.
///
/// # Safety
/// The library came with the process.
pub unsafe fn use_static_tls() {}

const _: () = assert!(size_of::<Frame>() == 80 && size_of::<unknown::State>() <= 48);

/// Calls the handler of the binding in `x9`, with the arguments laid out as a [`Frame`].
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline() {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-96]!",
        ".cfi_def_cfa_offset 96",
        ".cfi_offset x29, -96",
        ".cfi_offset x30, -88",
        "mov x29, sp",
        "stp x0, x1, [sp, #16]",
        "stp x2, x3, [sp, #32]",
        "stp x4, x5, [sp, #48]",
        "stp x6, x7, [sp, #64]",
        "str x30, [sp, #88]",
        "add x0, sp, #16",
        "mov x1, x9",
        "2: ldr x16, [x9, #{handler}]",
        "cbz x16, 3f",
        "blr x16",
        ".cfi_remember_state",
        "ldp x29, x30, [sp], #96",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_restore_state",
        // Another thread has just bound the thunk, and this load overtook the one that found it.
        "3: dmb ishld",
        "b 2b",
        ".cfi_endproc",
        handler = const Binding::HANDLER_OFFSET,
    )
}

/// Calls the unknown function whose index is in `x9`. That may take or return anything, so the vector
/// registers and `x8`, which points to a large result, are passed on too.
#[unsafe(naked)]
unsafe extern "C" fn unknown_trampoline() {
    // From `x29` up: the frame record, the vector registers at 16, the state at 144, `x8` at 192, the
    // frame at 208, and the caller's arguments at 288.
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-288]!",
        ".cfi_def_cfa_offset 288",
        ".cfi_offset x29, -288",
        ".cfi_offset x30, -280",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "stp q0, q1, [x29, #16]",
        "stp q2, q3, [x29, #48]",
        "stp q4, q5, [x29, #80]",
        "stp q6, q7, [x29, #112]",
        "str x8, [x29, #192]",
        "stp x0, x1, [x29, #208]",
        "stp x2, x3, [x29, #224]",
        "stp x4, x5, [x29, #240]",
        "stp x6, x7, [x29, #256]",
        "str x30, [x29, #280]",
        "add x0, x29, #208",
        "add x1, x29, #144",
        "mov x2, x9",
        "bl {enter}",
        "sub sp, sp, #(8 * {max_words})",
        "add x1, x29, #288",
        "2: cbz x0, 3f",
        "sub x0, x0, #1",
        "ldr x2, [x1, x0, lsl #3]",
        "str x2, [sp, x0, lsl #3]",
        "b 2b",
        "3: ldp q0, q1, [x29, #16]",
        "ldp q2, q3, [x29, #48]",
        "ldp q4, q5, [x29, #80]",
        "ldp q6, q7, [x29, #112]",
        "ldr x8, [x29, #192]",
        "ldp x0, x1, [x29, #208]",
        "ldp x2, x3, [x29, #224]",
        "ldp x4, x5, [x29, #240]",
        "ldp x6, x7, [x29, #256]",
        "ldr x16, [x29, #(144 + {real})]",
        "blr x16",
        "stp q0, q1, [x29, #16]",
        "stp q2, q3, [x29, #48]",
        "stp x0, x1, [x29, #80]",
        "add x0, x29, #208",
        "add x1, x29, #144",
        "bl {leave}",
        "ldp q0, q1, [x29, #16]",
        "ldp q2, q3, [x29, #48]",
        "ldp x0, x1, [x29, #80]",
        "mov sp, x29",
        "ldp x29, x30, [sp], #288",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        enter = sym unknown::enter,
        leave = sym unknown::leave,
        max_words = const MAX_STACK_WORDS,
        real = const std::mem::offset_of!(unknown::State, real),
    )
}

// In the place of Rust's personality routine: see `build.rs`.
global_asm!(
    ".pushsection .text.cltrace_personality, \"ax\", @progbits",
    ".balign 4",
    ".globl __wrap_rust_eh_personality",
    ".hidden __wrap_rust_eh_personality",
    "__wrap_rust_eh_personality:",
    "hint #34",
    "lsr w9, w2, #8",
    "mov w10, #({cxx} & 0xffff)",
    "movk w10, #({cxx} >> 16), lsl #16",
    "cmp w9, w10",
    "b.eq 2f",
    "tst w1, #{force_unwind}",
    "b.ne 2f",
    "b __real_rust_eh_personality",
    "2: mov w0, #{continue_unwind}",
    "ret",
    ".popsection",
    cxx = const u32::from_be_bytes(*b"\0C++"),
    force_unwind = const 8,
    continue_unwind = const 8,
);

// The thunks of the pool's bindings, then those of unknown functions. Each is four instructions at
// most.
global_asm!(
    ".pushsection .text.cltrace_thunks, \"ax\", @progbits",
    ".balign {thunk_size}",
    ".globl cltrace_thunks",
    ".hidden cltrace_thunks",
    "cltrace_thunks:",
    ".cfi_startproc",
    ".set cltrace_offset, 0",
    ".rept {count}",
    "hint #34",
    "adrp x9, {pool} + cltrace_offset",
    "add x9, x9, :lo12:{pool} + cltrace_offset",
    "b {trampoline}",
    ".set cltrace_offset, cltrace_offset + {binding_size}",
    ".endr",
    ".set cltrace_offset, 0",
    ".rept {unknown_count}",
    "hint #34",
    "movz w9, #cltrace_offset",
    "b {unknown_trampoline}",
    ".balign {thunk_size}",
    ".set cltrace_offset, cltrace_offset + 1",
    ".endr",
    ".cfi_endproc",
    ".popsection",
    unknown_count = const unknown::POOL_SIZE,
    unknown_trampoline = sym unknown_trampoline,
    thunk_size = const THUNK_SIZE,
    binding_size = const size_of::<Binding>(),
    count = const POOL_SIZE,
    pool = sym POOL,
    trampoline = sym trampoline,
);

/// Defines an exported function: a thunk for one of the bindings in `EXPORTS`.
macro_rules! export {
    ($name:ident, $id:literal, $version:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@", $version),
                ".cfi_startproc",
                "hint #34",
                "adrp x9, {exports} + {offset}",
                "add x9, x9, :lo12:{exports} + {offset}",
                "b {trampoline}",
                ".cfi_endproc",
                exports = sym EXPORTS,
                offset = const $id * size_of::<Binding>(),
                trampoline = sym $crate::entry::cpu::trampoline,
            )
        }
    };
}
pub(crate) use export;
