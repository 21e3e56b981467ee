//! Reads the application's memory without trusting its pointers. A driver may refuse a call before
//! it looks at a wild pointer or an absurd count, so the tracer must not fault on one.

pub mod heap;
pub mod own_stack;
mod pages;

pub use pages::PAGE;

use collector::cpu;

/// Whether `length` bytes at `address` can be read. Off the thread's stack and the
/// main heap that takes a system call.
#[inline(always)]
pub fn is_readable(address: usize, length: usize) -> bool {
    own_stack::holds(address, length) || heap::holds(address, length) || ask_kernel(address, length)
}

/// The same for memory that the driver has just used, or is sure to: if it has been unmapped since
/// it was last checked, the application faults untraced too.
#[inline(always)]
pub fn is_readable_by_driver(address: usize, length: usize) -> bool {
    let within_page = length <= PAGE - address % PAGE;
    (within_page && pages::was_readable(address / PAGE)) || is_readable(address, length)
}

#[cold]
#[inline(never)]
fn ask_kernel(address: usize, length: usize) -> bool {
    let Some(last) = address.checked_add(length.saturating_sub(1)) else { return false };
    own_stack::extend_to(cpu::stack_pointer());
    heap::note_end();
    // From the end, where an absurd length fails at once.
    length == 0
        || own_stack::holds(address, length)
        || (address / PAGE..=last / PAGE).rev().all(pages::probe)
}

/// The unsigned number of `size` bytes, 4 or 8, at `address`.
#[inline(always)]
pub fn number(address: usize, size: usize) -> Option<u64> {
    // SAFETY: that is checked first.
    is_readable(address, size).then(|| unsafe { read_number(address, size) })
}

/// The same for a number that the driver has just written or read, or that has just been checked.
#[inline(always)]
pub fn written(address: usize, size: usize) -> Option<u64> {
    // SAFETY: that is checked first.
    is_readable_by_driver(address, size).then(|| unsafe { read_number(address, size) })
}

/// # Safety
/// The bytes are readable.
#[inline(always)]
unsafe fn read_number(address: usize, size: usize) -> u64 {
    let (mut bytes, from) = ([0; 8], std::ptr::with_exposed_provenance(address));
    // SAFETY: both have that many bytes.
    unsafe { cpu::copy(from, bytes.as_mut_ptr(), size.min(8)) };
    u64::from_le_bytes(bytes)
}

/// A copy of `count` pointers or handles at `address`.
pub fn words(address: usize, count: usize) -> Option<Vec<usize>> {
    let bytes = bytes(address, count.checked_mul(8)?)?;
    Some(bytes.as_chunks().0.iter().map(|word| usize::from_ne_bytes(*word)).collect())
}

/// The length of the string at `address`, if its NUL comes before unreadable memory does.
pub fn text_length(address: usize) -> Option<usize> {
    checked_text_length(address, is_readable)
}

fn checked_text_length(address: usize, is_readable: fn(usize, usize) -> bool) -> Option<usize> {
    let mut at = address;
    while is_readable(at, 1) {
        let page_end = (at / PAGE + 1) * PAGE;
        // SAFETY: the page is readable. Volatile keeps this from becoming a call of `strlen`,
        // which a sanitizer would check.
        let is_end = |&at: &usize| unsafe { (at as *const u8).read_volatile() } == 0;
        match (at..page_end).find(is_end) {
            Some(end) => return Some(end - address),
            None => at = page_end,
        }
    }
    None
}

/// A copy of the string at `address`.
pub fn text(address: usize) -> Option<Vec<u8>> {
    bytes(address, text_length(address)?)
}

/// A copy of a string that the driver has just read, with its NUL.
pub fn accepted_text(address: usize) -> Option<Vec<u8>> {
    let mut text = vec![0; checked_text_length(address, is_readable_by_driver)? + 1];
    // SAFETY: finding the length has checked the string, and the copy has room for it.
    unsafe { cpu::copy(address as *const u8, text.as_mut_ptr(), text.len() - 1) };
    Some(text)
}

/// A copy of `length` bytes at `address`.
pub fn bytes(address: usize, length: usize) -> Option<Vec<u8>> {
    let mut bytes = is_readable(address, length).then(|| vec![0; length])?;
    // SAFETY: both have that many bytes.
    unsafe { cpu::copy(address as *const u8, bytes.as_mut_ptr(), length) };
    Some(bytes)
}
