//! The machine code of thunks, for the System V ABI of x86-64.
//!
//! Every OpenCL parameter is an integer or a pointer, so one calling sequence serves them all.

use super::binding::{Binding, POOL, POOL_SIZE};
use super::unknown;
use collector::api::MAX_PARAMS;
use std::arch::{global_asm, naked_asm};

const THUNK_SIZE: usize = 16;
const REGISTER_ARGS: usize = 6;

/// What [`trampoline`] leaves on the stack. The caller's further arguments follow it.
#[repr(C)]
#[derive(Default)]
pub struct Frame {
    registers: [usize; REGISTER_ARGS],
    /// A word that the handler may use.
    pub mark: usize,
    /// Where the call returns to.
    pub caller: usize,
}

impl Frame {
    /// The call's arguments. The upper half of a 32-bit one is rubbish.
    ///
    /// Each is read on its own: a wider load of words that were just stored stalls the processor.
    ///
    /// # Safety
    /// `frame` comes from [`trampoline`], for a function of `N` parameters.
    #[inline(always)]
    pub unsafe fn args<const N: usize>(frame: *const Self) -> [usize; N] {
        std::array::from_fn(|index| match index.checked_sub(REGISTER_ARGS) {
            // SAFETY: the trampoline stored the registers.
            None => unsafe { (&raw const (*frame).registers[index]).read_volatile() },
            // SAFETY: the caller pushed the rest.
            Some(on_stack) => unsafe { frame.add(1).cast::<usize>().add(on_stack).read_volatile() },
        })
    }
}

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
        handler = const std::mem::offset_of!(Binding, handler),
    )
}

/// How many words of its caller's stack an unknown function gets.
pub const MAX_STACK_WORDS: usize = 64;

const _: () = assert!(size_of::<unknown::State>() <= 48);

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

// The linker puts this in the place of Rust's personality routine, which aborts the process when a
// cancellation unwinds through it. An asynchronous one can come at any instruction. The tracer has
// nothing to clean up then: it disables cancellation wherever it holds a lock.
global_asm!(
    ".pushsection .text.cltrace_personality, \"ax\", @progbits",
    ".globl __wrap_rust_eh_personality",
    ".hidden __wrap_rust_eh_personality",
    "__wrap_rust_eh_personality:",
    "endbr64",
    "test esi, {force_unwind}",
    "jz __real_rust_eh_personality",
    "mov eax, {continue_unwind}",
    "ret",
    ".popsection",
    force_unwind = const 8,
    continue_unwind = const 8,
);

// Every call reaches its thread's state through this function. By way of the linker's own stub, which
// has no unwind table, a cancellation would stop there and skip the application's destructors.
global_asm!(
    ".pushsection .text.cltrace_tls, \"ax\", @progbits",
    ".globl __wrap___tls_get_addr",
    ".hidden __wrap___tls_get_addr",
    "__wrap___tls_get_addr:",
    ".cfi_startproc",
    "jmp [rip + __real___tls_get_addr@GOTPCREL]",
    ".cfi_endproc",
    ".popsection",
);

// One thunk for each binding of the pool. They are part of the file, so no memory has to be made
// executable at run time.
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
    // The thunks of unknown functions follow.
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

unsafe extern "C" {
    fn cltrace_thunks();
}

/// The address of the thunk for the binding at this position in the pool.
pub fn thunk(position: usize) -> usize {
    cltrace_thunks as *const () as usize + position * THUNK_SIZE
}

/// The address of the thunk for the unknown function with this index.
pub fn unknown_thunk(index: usize) -> usize {
    thunk(POOL_SIZE + index)
}

/// The position in the pool that the thunk at `address` serves, if there is one.
pub fn thunk_position(address: usize) -> Option<usize> {
    Some(address.checked_sub(thunk(0))? / THUNK_SIZE).filter(|&position| position < POOL_SIZE)
}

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
                trampoline = sym super::x86_64::trampoline,
            )
        }
    };
}
pub(super) use export;

/// Calls the function at `address`. An exception or a cancellation may pass through.
///
/// # Safety
/// It is an OpenCL function of `N` parameters, and the arguments are as good as the application's.
#[inline(always)]
pub unsafe fn invoke<const N: usize>(address: usize, args: [usize; N]) -> usize {
    macro_rules! by_count {
        ($($count:literal => ($($index:literal)*))*) => {
            match N {
                $($count => {
                    type Real = unsafe extern "C-unwind" fn($(by_count!(@word $index)),*) -> usize;
                    // SAFETY: as the caller promises.
                    unsafe { std::mem::transmute::<usize, Real>(address)($(args[$index]),*) }
                })*
                _ => const { assert!(N <= MAX_PARAMS); 0 },
            }
        };
        (@word $index:literal) => { usize };
    }
    by_count! {
        0 => ()
        1 => (0)
        2 => (0 1)
        3 => (0 1 2)
        4 => (0 1 2 3)
        5 => (0 1 2 3 4)
        6 => (0 1 2 3 4 5)
        7 => (0 1 2 3 4 5 6)
        8 => (0 1 2 3 4 5 6 7)
        9 => (0 1 2 3 4 5 6 7 8)
        10 => (0 1 2 3 4 5 6 7 8 9)
        11 => (0 1 2 3 4 5 6 7 8 9 10)
        12 => (0 1 2 3 4 5 6 7 8 9 10 11)
        13 => (0 1 2 3 4 5 6 7 8 9 10 11 12)
        14 => (0 1 2 3 4 5 6 7 8 9 10 11 12 13)
        15 => (0 1 2 3 4 5 6 7 8 9 10 11 12 13 14)
        16 => (0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    }
}
