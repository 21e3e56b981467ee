//! The grammar of property lists: keys with one value each, except for a few whose value is a list.

use super::constants::*;

/// The word that ends the values of `key`, if it takes a list of them.
pub fn terminator(key: u64) -> Option<u64> {
    match u32::try_from(key).ok()? {
        CL_DEVICE_PARTITION_BY_COUNTS
        | CL_DEVICE_PARTITION_BY_COUNTS_EXT
        | CL_MEM_DEVICE_HANDLE_LIST_KHR
        | CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR
        | CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => Some(0),
        // Zero is the name of a compute unit.
        CL_DEVICE_PARTITION_BY_NAMES_EXT => Some(u64::MAX),
        _ => None,
    }
}

/// The number of words in a list, with its final zero. `word` gives the word at a position, or
/// none where it cannot be read.
pub fn length(word: impl Fn(usize) -> Option<u64>) -> Option<usize> {
    let mut next = 0;
    loop {
        let key = word(next)?;
        next += 1;
        if key == 0 {
            return Some(next);
        }
        if let Some(end) = terminator(key) {
            while word(next)? != end {
                next += 1;
            }
        }
        next += 1;
    }
}

#[cfg(test)]
mod tests {
    fn length(words: &[u64]) -> Option<usize> {
        super::length(|index| words.get(index).copied())
    }

    #[test]
    fn a_value_of_zero_does_not_end_the_list() {
        assert_eq!(length(&[0x1093, 0, 0x1094, 7, 0, 99]), Some(5));
    }

    #[test]
    fn nested_lists_end_with_their_own_terminator() {
        assert_eq!(length(&[0x1087, 3, 1, 0, 0, 99]), Some(5));
        assert_eq!(length(&[0x4052, 0, 1, u64::MAX, 0, 99]), Some(5));
    }

    #[test]
    fn a_list_without_an_end_has_no_length() {
        assert_eq!(length(&[0x1093, 1]), None);
    }
}
