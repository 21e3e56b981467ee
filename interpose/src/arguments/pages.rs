//! Asks the kernel whether a page can be read, and remembers the answer.

use std::sync::atomic::{AtomicUsize, Ordering};

pub const PAGE: usize = 4096;
const REMEMBERED: usize = 4096;

/// Pages that were readable, as their number plus one. A page that is unmapped later stays here, so
/// they vouch only for memory that the driver touches too.
static SEEN: [AtomicUsize; REMEMBERED] = [const { AtomicUsize::new(0) }; REMEMBERED];

/// Whether the page with this number was readable when it was last probed, if that is remembered.
#[inline(always)]
pub fn was_readable(page: usize) -> bool {
    SEEN[page % REMEMBERED].load(Ordering::Relaxed) == page + 1
}

/// `madvise` says yes without a complaint from Valgrind, but only since Linux 5.14. Where it does
/// not, `rt_sigprocmask` decides: it reads its argument before it rejects a meaningless operation.
/// Sandboxes allow both, unlike `process_vm_readv`.
pub fn probe(page: usize) -> bool {
    // SAFETY: neither call changes what the process can see, and `errno` is put back.
    let readable = page != 0
        && unsafe {
            let errno = libc::__errno_location();
            let before = *errno;
            let readable = libc::madvise((page * PAGE) as _, PAGE, libc::MADV_POPULATE_READ) == 0
                || (libc::syscall(libc::SYS_rt_sigprocmask, -1, page * PAGE, 0usize, 8usize) < 0
                    && *errno == libc::EINVAL);
            *errno = before;
            readable
        };
    SEEN[page % REMEMBERED].store(if readable { page + 1 } else { 0 }, Ordering::Relaxed);
    readable
}
