//! The machine code of thunks, for the System V ABI of x86-64.
//!
//! Every OpenCL parameter is an integer or a pointer, so one calling sequence serves them all.

use super::binding::{Binding, POOL, POOL_SIZE};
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

// One thunk for each binding of the pool. They are part of the file, so no memory has to be made
// executable at run time.
global_asm!(
    ".pushsection .text.cltrace_thunks, \"ax\", @progbits",
    ".balign {thunk_size}",
    ".globl cltrace_thunks",
    ".hidden cltrace_thunks",
    "cltrace_thunks:",
    ".set cltrace_offset, 0",
    ".rept {count}",
    "endbr64",
    "lea r11, [rip + {pool} + cltrace_offset]",
    "jmp {trampoline}",
    ".balign {thunk_size}",
    ".set cltrace_offset, cltrace_offset + {binding_size}",
    ".endr",
    ".popsection",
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
                "endbr64",
                "lea r11, [rip + {exports} + {offset}]",
                "jmp {trampoline}",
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
