//! Turns values into bytes. The only module that knows bincode.

use bincode::config;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most bytes that a number takes.
pub const MAX_UINT: usize = 9;

/// The most bytes that a reader accepts in one record or metadata record.
pub const MAX_RECORD: usize = 1 << 30;

/// Encodes with numbers of varying width.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, config::standard()).expect("plain data always encodes")
}

/// Decodes what [`encode`] wrote. Bytes after the value are ignored, so a later release can add
/// fields at the end.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    // Borrowing checks each length against the input before anything is allocated for it.
    let limited = config::standard().with_limit::<MAX_RECORD>();
    bincode::serde::borrow_decode_from_slice(bytes, limited).ok().map(|(value, _)| value)
}

/// For the last field of a record, if earlier releases ended the record before it.
pub fn if_present<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    Ok(serde::Deserialize::deserialize(input).unwrap_or(None))
}

/// Encodes with every number at its full width.
pub fn encode_fixed(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, config::legacy()).expect("plain data always encodes")
}

/// Decodes what [`encode_fixed`] wrote.
pub fn decode_fixed<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let limited = config::legacy().with_limit::<4096>();
    bincode::serde::borrow_decode_from_slice(bytes, limited).ok().map(|(value, _)| value)
}

/// Writes a number as [`encode`] would, and returns its length. It may clobber the rest of `out`:
/// on the hot path, whole-word stores are cheaper than exact ones.
#[inline(always)]
pub fn put_uint(out: &mut [u8; MAX_UINT], value: u64) -> usize {
    if value < 251 {
        out[0] = value as u8;
        return 1;
    }
    out[1..].copy_from_slice(&value.to_le_bytes());
    let (marker, length) = match value {
        ..=0xffff => (251, 3),
        0x1_0000..=0xffff_ffff => (252, 5),
        _ => (253, 9),
    };
    out[0] = marker;
    length
}

/// The same bytes, with no branch between one byte and three, for a number that may well be either.
#[inline(always)]
pub fn put_short_uint(out: &mut [u8; MAX_UINT], value: u64) -> usize {
    if value > 0xffff {
        return put_uint(out, value);
    }
    let is_long = value >= 251;
    let word = std::hint::select_unpredictable(is_long, value << 8 | 251, value);
    out[..4].copy_from_slice(&(word as u32).to_le_bytes());
    1 + 2 * usize::from(is_long)
}

/// Writes a number at its full width, which an address nearly always needs. What follows it then
/// has a constant offset.
#[inline(always)]
pub fn put_wide_uint(out: &mut [u8; MAX_UINT], value: u64) -> usize {
    out[0] = 253;
    out[1..].copy_from_slice(&value.to_le_bytes());
    MAX_UINT
}

/// Takes a number from the front of `input`.
#[inline(always)]
pub fn take_uint(input: &mut &[u8]) -> Option<u64> {
    let (&marker, rest) = input.split_first()?;
    if marker < 251 {
        *input = rest;
        return Some(marker.into());
    }
    let (value, rest) = match marker {
        253 => rest.split_first_chunk().map(|(n, rest)| (u64::from_le_bytes(*n), rest))?,
        251 => rest.split_first_chunk().map(|(n, rest)| (u16::from_le_bytes(*n).into(), rest))?,
        252 => rest.split_first_chunk().map(|(n, rest)| (u32::from_le_bytes(*n).into(), rest))?,
        _ => return None,
    };
    *input = rest;
    Some(value)
}

/// Takes `length` bytes from the front of `input`.
#[inline(always)]
pub fn take_bytes<'a>(input: &mut &'a [u8], length: u64) -> Option<&'a [u8]> {
    input.split_off(..usize::try_from(length).ok()?)
}

/// Adds bytes to `out`. Most are one number, for which a call of `memcpy` is the greater cost.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    match bytes.len() {
        4 => out.extend_from_slice(&bytes[..4]),
        8 => out.extend_from_slice(&bytes[..8]),
        _ => out.extend_from_slice(bytes),
    }
}

/// Maps a signed number to an unsigned one that is small when the magnitude is.
#[inline(always)]
pub fn zigzag(value: i32) -> u64 {
    u64::from(((value << 1) ^ (value >> 31)) as u32)
}

/// [`zigzag`] for 64 bits.
#[inline(always)]
pub fn zigzag_wide(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// Undoes [`zigzag`].
#[inline(always)]
pub fn unzigzag(value: u64) -> i32 {
    (value as u32 >> 1) as i32 ^ -((value & 1) as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_bincodes_at_every_boundary() {
        for edge in [1, 251, 1 << 16, 1 << 32, u64::MAX] {
            for value in [edge - 1, edge] {
                let mut out = [0; MAX_UINT];
                let length = put_uint(&mut out, value);
                assert_eq!(out[..length], encode(&value));
                assert_eq!(take_uint(&mut &out[..length]), Some(value));
                assert_eq!(take_uint(&mut &out[..length - 1]), None);
                let length = put_short_uint(&mut out, value);
                assert_eq!(out[..length], encode(&value));
                let length = put_wide_uint(&mut out, value);
                assert_eq!(take_uint(&mut &out[..length]), Some(value));
            }
        }
        for value in [0, -1, 1, -1001, i32::MIN, i32::MAX] {
            assert_eq!(encode(&zigzag(value)), encode(&value));
            assert_eq!(unzigzag(zigzag(value)), value);
        }
    }

    #[test]
    fn an_absurd_length_is_refused() {
        let bytes = encode(&(MAX_RECORD as u64 - 100));
        assert_eq!(decode::<String>(&bytes), None);
        assert_eq!(decode::<Vec<u64>>(&bytes), None);
    }
}
