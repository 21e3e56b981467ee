//! Finds the words in arguments and data that a kernel may follow as pointers.

use crate::driver::Driver;
use crate::inspect::device_memory::DeviceMemory;
use crate::memory;

/// Smaller words are far more often sizes than pointers.
const LOWEST_ADDRESS: usize = 1 << 32;

/// Linux puts the heap, libraries and stacks here, unless a program is linked for a fixed address.
const USUAL_ADDRESSES: std::ops::Range<usize> = 0x5500_0000_0000..1 << 48;

/// Each test of an address is a system call, and data may have millions of numbers that look like one.
const MAX_TESTS: usize = 64;

pub fn words(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().map(|word| usize::from_ne_bytes(*word))
}

/// Whether an address leads to memory of the process's that is neither SVM nor USM.
fn is_ordinary_memory(driver: &Driver, address: usize) -> bool {
    memory::is_readable(address, 1) && DeviceMemory::of_pointer(driver, address).is_err()
}

/// Describes the uncaptured memory that an argument passed by value seems to point to. That is only a
/// suspicion, because a structure's padding can look like a pointer too.
pub fn in_argument(driver: &Driver, index: usize, bytes: &[u8]) -> Option<String> {
    words(bytes)
        .any(|word| word >= LOWEST_ADDRESS && is_ordinary_memory(driver, word))
        .then(|| format!("the host's memory that argument {index} may point to"))
}

/// Whether data seems to hold a pointer to ordinary memory.
pub fn lead_to_host(driver: &Driver, bytes: &[u8]) -> bool {
    let addresses = words(bytes).filter(|word| USUAL_ADDRESSES.contains(word));
    addresses.take(MAX_TESTS).any(|address| is_ordinary_memory(driver, address))
}
