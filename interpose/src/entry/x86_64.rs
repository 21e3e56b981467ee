//! The machine code of thunks, for the System V ABI of x86-64.

use super::pool::{POOL, POOL_SIZE, THUNK_SIZE};
use super::unknown::{self, MAX_STACK_WORDS};
use crate::binding::{Binding, Frame};
use std::arch::{asm, global_asm, naked_asm};
use std::sync::atomic::{AtomicUsize, Ordering};

const _: () = assert!(size_of::<Frame>() == 64 && size_of::<unknown::State>() <= 48);

/// Calls the handler of the binding in `r11`, with the arguments laid out as a [`Frame`].
#[unsafe(naked)]
pub unsafe extern "C" fn trampoline() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 56",
        ".cfi_adjust_cfa_offset 56",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        "mov rdi, rsp",
        "mov rsi, r11",
        "call [r11 + {handler}]",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_endproc",
        handler = const Binding::HANDLER_OFFSET,
    )
}

/// Calls the unknown function whose index is in `r11`. That may take or return anything, so the
/// vector registers and `rax`, which counts them for a variadic function, are passed on too.
#[unsafe(naked)]
unsafe extern "C" fn unknown_trampoline() {
    // From `rbp` up: the vector registers, the state at 128, `rax` at 176, the old `rbp` at 184,
    // the frame at 192, and the caller's arguments at 256.
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 248",
        ".cfi_adjust_cfa_offset 248",
        "mov [rsp + 184], rbp",
        ".cfi_rel_offset rbp, 184",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov [rbp + 176], rax",
        "mov [rbp + 192], rdi",
        "mov [rbp + 200], rsi",
        "mov [rbp + 208], rdx",
        "mov [rbp + 216], rcx",
        "mov [rbp + 224], r8",
        "mov [rbp + 232], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups [rbp + 16 * \\n], xmm\\n",
        ".endr",
        "lea rdi, [rbp + 192]",
        "lea rsi, [rbp + 128]",
        "mov rdx, r11",
        "call {enter}",
        "sub rsp, 8 * {max_words}",
        "mov rcx, rax",
        "lea rsi, [rbp + 256]",
        "mov rdi, rsp",
        "rep movsq",
        "mov rax, [rbp + 176]",
        "mov rdi, [rbp + 192]",
        "mov rsi, [rbp + 200]",
        "mov rdx, [rbp + 208]",
        "mov rcx, [rbp + 216]",
        "mov r8, [rbp + 224]",
        "mov r9, [rbp + 232]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups xmm\\n, [rbp + 16 * \\n]",
        ".endr",
        "call [rbp + 128 + {real}]",
        "movups [rbp], xmm0",
        "movups [rbp + 16], xmm1",
        "mov [rbp + 32], rax",
        "mov [rbp + 40], rdx",
        "lea rdi, [rbp + 192]",
        "lea rsi, [rbp + 128]",
        "call {leave}",
        "movups xmm0, [rbp]",
        "movups xmm1, [rbp + 16]",
        "mov rax, [rbp + 32]",
        "mov rdx, [rbp + 40]",
        "mov rsp, rbp",
        ".cfi_def_cfa_register rsp",
        "mov rbp, [rsp + 184]",
        ".cfi_restore rbp",
        "add rsp, 248",
        ".cfi_adjust_cfa_offset -248",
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
    ".globl __wrap_rust_eh_personality",
    ".hidden __wrap_rust_eh_personality",
    "__wrap_rust_eh_personality:",
    "endbr64",
    "mov eax, edx",
    "shr eax, 8",
    "cmp eax, {cxx}",
    "je 2f",
    "test esi, {force_unwind}",
    "jz __real_rust_eh_personality",
    "2:",
    "mov eax, {continue_unwind}",
    "ret",
    ".popsection",
    cxx = const u32::from_be_bytes(*b"\0C++"),
    force_unwind = const 8,
    continue_unwind = const 8,
);

/// This library's number among the modules that have thread-local storage, and the offset of its
/// block from any thread's pointer. Zeros until [`use_static_tls`].
static STATIC_TLS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

// Every call reaches its thread's state through this function. By way of the linker's own stub, which
// has no unwind table, a cancellation would stop there and skip the application's destructors.
global_asm!(
    ".pushsection .text.cltrace_tls, \"ax\", @progbits",
    ".globl __wrap___tls_get_addr",
    ".hidden __wrap___tls_get_addr",
    "__wrap___tls_get_addr:",
    ".cfi_startproc",
    "mov rax, [rip + {known}]",
    "cmp rax, [rdi]",
    "jne 2f",
    "mov rax, fs:[0]",
    "add rax, [rip + {known} + 8]",
    "add rax, [rdi + 8]",
    "ret",
    "2:",
    "jmp [rip + __real___tls_get_addr@GOTPCREL]",
    ".cfi_endproc",
    ".popsection",
    ".pushsection .tbss.cltrace_anchor, \"awT\", @nobits",
    ".globl cltrace_tls_anchor",
    ".hidden cltrace_tls_anchor",
    ".type cltrace_tls_anchor, @tls_object",
    "cltrace_tls_anchor:",
    ".zero 1",
    ".popsection",
    known = sym STATIC_TLS,
);

/// Lets calls find their thread's state without glibc. Before 2.39, that takes its slow path on
/// every lookup once the process has opened another library with thread-local storage.
///
/// # Safety
/// The library came with the process, so no other module ever gets its number.
pub unsafe fn use_static_tls() {
    let (module, block, thread): (usize, usize, usize);
    // SAFETY: this is the ABI's sequence for the address of the module's own block.
    unsafe {
        asm!(
            "lea rdi, [rip + cltrace_tls_anchor@TLSLD]",
            "mov r12, [rdi]",
            "call __wrap___tls_get_addr",
            "mov r13, fs:[0]",
            out("r12") module,
            out("r13") thread,
            out("rax") block,
            clobber_abi("C"),
        );
    }
    // Only a static block has the same offset in every thread, and with an audit module glibc takes
    // even a preloaded library's from the heap. All between `errno` and the thread's pointer is static.
    // SAFETY: the call only computes an address.
    if (unsafe { libc::__errno_location() }.addr()..thread).contains(&block) {
        STATIC_TLS[1].store(block.wrapping_sub(thread), Ordering::Relaxed);
        STATIC_TLS[0].store(module, Ordering::Release);
    }
}

// The thunks of the pool's bindings, then those of unknown functions.
global_asm!(
    ".pushsection .text.cltrace_thunks, \"ax\", @progbits",
    ".balign {thunk_size}",
    ".globl cltrace_thunks",
    ".hidden cltrace_thunks",
    "cltrace_thunks:",
    ".cfi_startproc",
    ".set cltrace_offset, 0",
    ".rept {count}",
    "endbr64",
    "lea r11, [rip + {pool} + cltrace_offset]",
    "jmp {trampoline}",
    ".balign {thunk_size}",
    ".set cltrace_offset, cltrace_offset + {binding_size}",
    ".endr",
    ".set cltrace_offset, 0",
    ".rept {unknown_count}",
    "endbr64",
    "mov r11d, offset cltrace_offset",
    "jmp {unknown_trampoline}",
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
                "endbr64",
                "lea r11, [rip + {exports} + {offset}]",
                "jmp {trampoline}",
                ".cfi_endproc",
                exports = sym EXPORTS,
                offset = const $id * size_of::<Binding>(),
                trampoline = sym $crate::entry::cpu::trampoline,
            )
        }
    };
}
pub(crate) use export;
