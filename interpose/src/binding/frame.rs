//! How a call's arguments arrive, and how they are passed on. Every OpenCL parameter is an integer or a
//! pointer, so one calling sequence serves them all.

use collector::api::MAX_PARAMS;

/// How many arguments the processor passes in registers.
const REGISTER_ARGS: usize = if cfg!(target_arch = "aarch64") { 8 } else { 6 };

/// What the trampoline leaves on the stack. The caller's further arguments follow it.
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
    /// The call's arguments. The upper half of a 32-bit one is undefined.
    ///
    /// Each is read on its own: a wider load of words that were just stored stalls the processor.
    ///
    /// # Safety
    /// `frame` comes from the trampoline, for a function of `N` parameters.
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

/// Calls the function at `address` with words, to forward a call or a callback. An exception or a
/// cancellation may pass through.
///
/// # Safety
/// The function has `N` parameters, and the arguments are valid for it or are the application's own.
#[inline(always)]
pub unsafe fn call_untyped<const N: usize>(address: usize, args: [usize; N]) -> usize {
    macro_rules! by_count {
        ($($count:literal => ($($index:literal)*))*) => {
            match N {
                $($count => {
                    type Real = unsafe extern "C-unwind" fn($(by_count!(@word $index)),*) -> usize;
                    // SAFETY: the caller vouches for the function and its arguments.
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
