//! Appends numbers and text to a buffer, without the cost of `std::fmt`.

use crate::units;
use std::io::Write;

#[inline(always)]
fn hex_digits(byte: u8) -> [u8; 2] {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]
}

/// Collects what `write` appends, which must be UTF-8, into a string.
pub fn string(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = Vec::new();
    write(&mut out);
    String::from_utf8(out).expect("text is escaped as it is appended")
}

/// Whether it is printable ASCII without `"` and `\`, which no format escapes. Eight bytes are
/// tested at a time: a byte that is not plain gets its top bit set.
#[inline(always)]
pub fn is_plain(text: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let flags = |bytes: &[u8; 8]| {
        let word = u64::from_le_bytes(*bytes);
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        word | word.wrapping_sub(ONES * 32) | equal(0x7f) | equal(b'"') | equal(b'\\')
    };
    let all = match (text.last_chunk(), text.first_chunk::<4>().zip(text.last_chunk::<4>())) {
        (Some(last), _) => text.as_chunks().0.iter().fold(flags(last), |all, it| all | flags(it)),
        (_, Some((&[a, b, c, d], &[e, f, g, h]))) => flags(&[a, b, c, d, e, f, g, h]),
        _ => text.iter().fold(0, |all, &byte| all | flags(&[byte; 8])),
    };
    all & (ONES << 7) == 0
}

pub trait Append {
    fn text(&mut self, text: &str) -> &mut Self;
    fn integer(&mut self, number: impl itoa::Integer) -> &mut Self;
    /// As `0x7f00`.
    fn address(&mut self, address: u64) -> &mut Self;
    fn hex(&mut self, bytes: &[u8]) -> &mut Self;
    /// In the format of [`units::duration`].
    fn duration(&mut self, nanoseconds: u64) -> &mut Self;
    /// A variable-length integer, as in protobuf and Parquet.
    fn varint(&mut self, number: u64) -> &mut Self;
    fn display(&mut self, value: impl std::fmt::Display);
}

impl Append for Vec<u8> {
    #[inline(always)]
    fn text(&mut self, text: &str) -> &mut Self {
        self.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    fn integer(&mut self, number: impl itoa::Integer) -> &mut Self {
        match itoa::Buffer::new().format(number).as_bytes() {
            &[digit] => self.push(digit),
            digits => self.extend_from_slice(digits),
        }
        self
    }

    fn address(&mut self, address: u64) -> &mut Self {
        // Writing all sixteen digits and truncating is faster than writing a varying number of them.
        let spare = (address | 1).leading_zeros() / 4;
        let bytes = (address << (4 * spare)).to_be_bytes();
        self.text("0x").extend_from_slice(bytes.map(hex_digits).as_flattened());
        self.truncate(self.len() - spare as usize);
        self
    }

    fn hex(&mut self, bytes: &[u8]) -> &mut Self {
        self.extend(bytes.iter().copied().flat_map(hex_digits));
        self
    }

    fn duration(&mut self, nanoseconds: u64) -> &mut Self {
        if nanoseconds < 1000 {
            return self.integer(nanoseconds).text(" ns");
        }
        let dropped = nanoseconds.ilog10() - 2;
        let step = 10_u64.pow(dropped);
        let (rest, digits) = (nanoseconds % step, nanoseconds.saturating_add(step / 2) / step);
        // Use the slow path for a tie, where floating-point rounding decides, and for a carry into the
        // next digit.
        if rest == step / 2 || digits > 999 || dropped > 9 {
            return self.text(&units::duration(nanoseconds));
        }
        self.integer(digits);
        let decimals = (3 - dropped as usize % 3) % 3;
        if decimals > 0 {
            self.insert(self.len() - decimals, b'.');
        }
        self.text([" µs", " ms", " s"][(dropped as usize - 1) / 3])
    }

    #[inline(always)]
    fn varint(&mut self, mut number: u64) -> &mut Self {
        while number >= 128 {
            self.push(number as u8 | 128);
            number >>= 7;
        }
        self.push(number as u8);
        self
    }

    fn display(&mut self, value: impl std::fmt::Display) {
        let _ = write!(self, "{value}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_std_formats_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let large = (0..100_000).map(|_| random.u64(..) >> random.u32(..64));
        for number in (0..120_000).chain([999_499, 999_500, u64::MAX]).chain(large) {
            assert_eq!(string(|out| _ = out.duration(number)), units::duration(number));
            assert_eq!(string(|out| _ = out.address(number)), format!("{number:#x}"));
        }
    }

    #[test]
    fn every_byte_is_judged_at_every_position() {
        for (byte, length) in (0..=255).flat_map(|byte| (1..20).map(move |it| (byte, it))) {
            for position in 0..length {
                let mut text = vec![b'a'; length];
                text[position] = byte;
                assert_eq!(is_plain(&text), (32..127).contains(&byte) && !b"\"\\".contains(&byte));
            }
        }
    }
}
