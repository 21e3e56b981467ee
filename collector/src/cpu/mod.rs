//! What depends on the processor: its counter, its pages, a copy of memory, a change of stack, and how
//! the dynamic linker names it. The thunks are in the library's `entry`.

#[cfg(not(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_os = "linux",
    target_endian = "little"
)))]
compile_error!("cltrace runs on x86-64 and aarch64 Linux");

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod own;

pub use own::*;

/// Every size of page is a multiple of this.
pub const SMALLEST_PAGE: usize = 4 << 10;

/// The start of the page that holds `address`.
#[inline]
pub fn page_start(address: usize) -> usize {
    address & !(page_size() - 1)
}

/// Copies bytes without `memcpy`. In a program built with a sanitizer, `memcpy` would abort on an
/// argument whose size is wrong, where the driver only returns an error.
///
/// # Safety
/// `from` is readable and `to` is writable for `length` bytes.
#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: each branch stays within `length` bytes of both pointers. Short copies are two
    // overlapping moves, because a long copy takes tens of cycles to start.
    unsafe {
        match length {
            4..=7 => copy_ends::<u32>(from, to, length),
            8..=15 => copy_ends::<u64>(from, to, length),
            16..=32 => copy_ends::<u128>(from, to, length),
            _ => copy_any(from, to, length),
        }
    }
}

/// # Safety
/// As for [`copy`], with a length between one and two `T`.
#[inline(always)]
unsafe fn copy_ends<T>(from: *const u8, to: *mut u8, length: usize) {
    for offset in [0, length - size_of::<T>()] {
        // SAFETY: `offset + size_of::<T>() <= length`.
        unsafe {
            let value = from.add(offset).cast::<T>().read_unaligned();
            to.add(offset).cast::<T>().write_unaligned(value);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_every_length_exactly() {
        let source: Vec<u8> = (1..=80).collect();
        for length in 0..80 {
            let mut target = [0; 80];
            // SAFETY: both hold 80 bytes.
            unsafe { super::copy(source.as_ptr(), target.as_mut_ptr(), length) };
            assert_eq!(target[..length], source[..length]);
            assert!(target[length..].iter().all(|&byte| byte == 0));
        }
    }
}
