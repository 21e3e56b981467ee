//! Writes what a pointer leads to into a record: whole, or as unreadable.

use super::accepted::Key;
use crate::memory::{self, heap, own_stack};
use collector::api::properties;
use collector::format::record::{NULL, PRESENT, UNREADABLE};
use collector::record::Record;

const WORD: usize = size_of::<usize>();

/// An array of pointers, with an array of lengths or zero.
#[derive(Clone, Copy)]
pub struct List {
    pub address: usize,
    pub count: usize,
    pub lengths: usize,
}

/// `length` is none where it could not be found.
#[inline(always)]
fn block(record: &mut Record, address: usize, length: Option<usize>) {
    checked_block(record, address, length, memory::is_readable);
}

#[inline(always)]
fn checked_block(
    record: &mut Record,
    address: usize,
    length: Option<usize>,
    is_readable: impl Fn(usize, usize) -> bool,
) {
    match length {
        _ if address == 0 => record.uint(NULL),
        Some(length) if is_readable(address, length) => {
            record.uint(PRESENT + length as u64);
            // SAFETY: that was just checked.
            unsafe { record.memory(std::ptr::with_exposed_provenance(address), length) };
        }
        _ => {
            record.uint(UNREADABLE);
            record.uint(address as u64);
        }
    }
}

#[inline(always)]
pub fn array(record: &mut Record, address: usize, count: usize, size: usize) {
    block(record, address, count.checked_mul(size));
}

/// An array that the driver has just written.
#[inline(always)]
pub fn output(record: &mut Record, address: usize, count: usize, size: usize) {
    checked_block(record, address, count.checked_mul(size), memory::is_readable_by_driver);
}

/// The value of a kernel's argument.
#[inline(always)]
pub fn argument(record: &mut Record, address: usize, size: usize, call: impl Fn() -> Key) {
    let is_readable = address != 0
        && (own_stack::holds(address, size)
            || match !heap::probably_holds(address) && call().was_accepted() {
                true => memory::is_readable_by_driver(address, size),
                false => memory::is_readable(address, size),
            });
    checked_block(record, address, Some(size), |_, _| is_readable);
}

pub fn text(record: &mut Record, address: usize) {
    // Finding the length has checked the memory.
    checked_block(record, address, memory::text_length(address), |_, _| true);
}

pub fn properties(record: &mut Record, address: usize) {
    let words =
        properties::length(|index| memory::number(address.checked_add(index * WORD)?, WORD));
    block(record, address, words.map(|words| words * WORD));
}

/// A string with length zero ends with NUL.
pub fn texts(record: &mut Record, list: List) {
    each_item(record, list, |address, length| match length? {
        0 => memory::text_length(address),
        length => Some(length),
    });
}

/// Without lengths, each block has `each` bytes.
pub fn blocks(record: &mut Record, list: List, each: usize) {
    each_item(record, list, |_, length| Some(length?.max(each)));
}

fn each_item(
    record: &mut Record,
    list: List,
    measure: impl Fn(usize, Option<usize>) -> Option<usize>,
) {
    let readable =
        list.count.checked_mul(WORD).is_some_and(|n| memory::is_readable(list.address, n));
    if list.address == 0 || !readable {
        return block(record, list.address, None);
    }
    record.uint(PRESENT + list.count as u64);
    let word = |array: usize, index: usize| {
        memory::number(array.checked_add(index * WORD)?, WORD).map(|word| word as usize)
    };
    for index in 0..list.count {
        let address = memory::written(list.address + index * WORD, WORD).unwrap_or(0) as usize;
        let length = if list.lengths == 0 { Some(0) } else { word(list.lengths, index) };
        block(record, address, measure(address, length));
    }
}
