//! Reads numbers and strings out of recorded bytes, whatever their type.

use collector::read::Field;

/// The 64-bit words in a field.
#[inline]
pub fn words(field: Field<'_>) -> impl Iterator<Item = u64> {
    let (single, block) = match field {
        Field::Value(word) => (Some(word), &[][..]),
        Field::Block(bytes) => (None, bytes),
        _ => (None, &[][..]),
    };
    single.into_iter().chain(block.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
}

/// The first 64-bit word in a field.
#[inline(always)]
pub fn word(field: Field<'_>) -> Option<u64> {
    match field {
        Field::Value(word) => Some(word),
        Field::Block(bytes) => bytes.first_chunk().copied().map(u64::from_le_bytes),
        _ => None,
    }
}

/// The unsigned number in up to 8 bytes.
pub fn number(bytes: &[u8]) -> Option<u64> {
    (1..=8)
        .contains(&bytes.len())
        .then(|| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
}

pub fn up_to_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
