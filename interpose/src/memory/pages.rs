//! Asks the kernel whether a page can be read, and remembers the answer.

use collector::cpu;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

/// Pages are numbered in this unit, whatever size the kernel gives them.
pub const PAGE: usize = cpu::SMALLEST_PAGE;
const REMEMBERED: usize = 4096;

/// Pages that were readable, as their number plus one. A page that is unmapped later stays here, so
/// they vouch only for memory that the driver touches too.
static SEEN: [AtomicUsize; REMEMBERED] = [const { AtomicUsize::new(0) }; REMEMBERED];

/// Whether the page with this number was readable when it was last probed, if that is remembered.
#[inline(always)]
pub fn was_readable(page: usize) -> bool {
    SEEN[page % REMEMBERED].load(Ordering::Relaxed) == page + 1
}

/// Whether `madvise` finds the page at `address` readable. It changes `errno`.
fn populates(address: usize) -> bool {
    const UNKNOWN: u8 = 0;
    const TRUTHFUL: u8 = 1;
    const BLIND: u8 = 2;
    static KIND: AtomicU8 = AtomicU8::new(UNKNOWN);
    // SAFETY: the call changes nothing that the process can see.
    let ask = |at| unsafe { libc::madvise(at as _, PAGE, libc::MADV_POPULATE_READ) } == 0;
    if KIND.load(Ordering::Relaxed) == UNKNOWN {
        // An emulator may say yes to advice that it does not know, even for the null page.
        KIND.store(if ask(0) { BLIND } else { TRUTHFUL }, Ordering::Relaxed);
    }
    KIND.load(Ordering::Relaxed) == TRUTHFUL && ask(cpu::page_start(address))
}

/// `madvise` says yes without a complaint from Valgrind, but only since Linux 5.14. Where it does
/// not, `rt_sigprocmask` decides: it reads its argument before it rejects a meaningless operation.
/// Sandboxes allow both, unlike `process_vm_readv`.
pub fn probe(page: usize) -> bool {
    let address = cpu::untagged(page * PAGE);
    // SAFETY: neither call changes what the process can see, and `errno` is put back.
    let readable = address != 0
        && unsafe {
            let errno = libc::__errno_location();
            let before = *errno;
            let readable = populates(address)
                || (libc::syscall(libc::SYS_rt_sigprocmask, -1, address, 0usize, 8usize) < 0
                    && *errno == libc::EINVAL);
            *errno = before;
            readable
        };
    SEEN[page % REMEMBERED].store(if readable { page + 1 } else { 0 }, Ordering::Relaxed);
    readable
}
