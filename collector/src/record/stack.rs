//! Gives the tracer's slow paths a stack of their own. An application's thread may have 16 KiB.

use super::SignalGuard;
use crate::cpu;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Enough for the constructors of a loader, too. Pages that are not touched cost nothing.
pub const SIZE: usize = 1 << 20;

/// A multiple of every page size.
const GUARD: usize = 64 << 10;

unsafe extern "C" {
    static __libc_stack_end: usize;
}

/// Whether this is the thread that the process began with.
pub fn is_main_thread() -> bool {
    // SAFETY: the call has no arguments.
    i64::from(std::process::id()) == unsafe { libc::syscall(libc::SYS_gettid) }
}

/// The address above the first frame of this thread.
pub fn top() -> usize {
    // SAFETY: the dynamic linker sets the variable before any other code runs. glibc keeps any
    // other thread's control block right above its stack.
    unsafe { if is_main_thread() { __libc_stack_end } else { libc::pthread_self() as usize } }
}

/// Only the main thread's stack can be measured without `malloc`.
fn has_room() -> bool {
    const USUAL_LIMIT: u64 = 8 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    // Arguments and the environment may take a quarter of the limit.
    let room = (limit.rlim_cur.min(USUAL_LIMIT) / 2) as usize;
    is_main_thread() && top().wrapping_sub(cpu::stack_pointer()) < room.saturating_sub(SIZE)
}

impl SignalGuard {
    /// Runs `work` with at least [`SIZE`] bytes of stack, if there is memory for that. Signals must
    /// be blocked meanwhile: a garbage collector's handler would not know the stack.
    pub fn with_large_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        let (mut work, mut result) = (Some(work), None);
        // The unwinder must not cross from one stack to the other.
        run(&mut || result = work.take().map(|work| catch_unwind(AssertUnwindSafe(work))));
        result.expect("the work has run").unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn run(mut work: &mut dyn FnMut()) {
    unsafe extern "C" fn enter(work: *mut c_void) {
        // SAFETY: `run` passes its own argument.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    if has_room() {
        return work();
    }
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
    let rights = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the mapping is new, and is unmapped only after the call on it has returned.
    unsafe {
        let stack = libc::mmap(std::ptr::null_mut(), GUARD + SIZE, rights, kind, -1, 0);
        if stack == libc::MAP_FAILED {
            return work();
        }
        libc::mprotect(stack, GUARD, libc::PROT_NONE);
        cpu::call_on_stack((&raw mut work).cast(), enter, stack.add(GUARD + SIZE));
        libc::munmap(stack, GUARD + SIZE);
    }
}
