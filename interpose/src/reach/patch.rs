//! Overwrites words in a loaded module, in this process's private copy of its pages.

use crate::modules::Module;
use collector::cpu::{self, page_start};
use std::io;
use std::sync::atomic::{Ordering, fence};

/// A word to store, and where.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Patch {
    pub at: usize,
    pub value: usize,
}

/// Applies patches to `module`, and leaves each page protected as it was.
///
/// # Safety
/// Each place is an entry of the module's symbol table or the target of one of its relocations.
pub unsafe fn apply(module: &Module, mut patches: Vec<Patch>) -> io::Result<()> {
    patches.retain(|patch| patch.at % size_of::<usize>() == 0);
    patches.sort_unstable();
    // A thread that finds a thunk through a patched word must find its binding set.
    fence(Ordering::Release);
    for group in patches.chunk_by(|a, b| page_start(a.at) == page_start(b.at)) {
        let protection = protection_at(module, group[0].at);
        let is_writable = protection & libc::PROT_WRITE != 0;
        let protect = |wanted| {
            let page = page_start(group[0].at) as *mut libc::c_void;
            // SAFETY: the page is the module's, and loses no right that it had.
            let done =
                is_writable || unsafe { libc::mprotect(page, cpu::page_size(), wanted) } == 0;
            if done { Ok(()) } else { Err(io::Error::last_os_error()) }
        };
        protect(protection | libc::PROT_WRITE)?;
        for patch in group {
            // SAFETY: the word is aligned and writable. One store replaces it, so a thread that
            // reads it sees the old value or the new, and either works.
            unsafe { (patch.at as *mut usize).write_volatile(patch.value) };
        }
        protect(protection)?;
    }
    Ok(())
}

fn protection_at(module: &Module, address: usize) -> libc::c_int {
    // The dynamic linker rounds both ends of the read-only range down.
    let mut sealed = module.segments(libc::PT_GNU_RELRO);
    if sealed.any(|(range, _)| (page_start(range.start)..page_start(range.end)).contains(&address))
    {
        return libc::PROT_READ;
    }
    let segment = module.segments(libc::PT_LOAD).find(|(range, _)| range.contains(&address));
    let flags = segment.map_or(libc::PF_R, |(_, segment)| segment.p_flags);
    let right = |flag, right| if flags & flag != 0 { right } else { 0 };
    let properties = module.contents(object::elf::PT_GNU_PROPERTY.0);
    libc::PROT_READ
        | right(libc::PF_W, libc::PROT_WRITE)
        | right(libc::PF_X, cpu::code_rights(properties))
}
