//! Decodes a code object's table from instructions to lines.

#[derive(Clone, Copy)]
pub enum Coding {
    /// 3.9: pairs of bytes, for how far the next line's first instruction is and how far that line.
    Starts,
    /// 3.10: pairs of bytes, for how long a range of instructions is and how far its line.
    Ranges,
    /// From 3.11 on: entries of several forms, of which only the first byte has its top bit set.
    Locations,
}

/// An instruction, with what it takes to find its line.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub coding: Coding,
    pub table: &'a [u8],
    pub first_line: i32,
    /// In bytes.
    pub offset: usize,
}

impl Position<'_> {
    pub fn line(self) -> Option<u32> {
        let distance = self.coding.distance(self.table, self.offset)?;
        (i64::from(self.first_line) + distance).try_into().ok()
    }
}

/// Six bits to a byte, the low ones first. The lowest of all is the sign.
fn signed(bytes: &[u8]) -> i64 {
    let length = bytes.iter().take(6).position(|byte| byte & 64 == 0).map_or(0, |last| last + 1);
    let number = bytes[..length].iter().rfold(0, |all, byte| all << 6 | i64::from(byte & 63));
    if number & 1 == 0 { number >> 1 } else { -(number >> 1) }
}

impl Coding {
    /// The lines from the code's first to that of the instruction at this offset, in bytes.
    fn distance(self, table: &[u8], offset: usize) -> Option<i64> {
        const NO_LINE: i64 = -128;
        let pairs = table
            .as_chunks()
            .0
            .iter()
            .map(|&[bytes, lines]| (usize::from(bytes), i64::from(lines as i8)));
        let (mut end, mut line) = (0, 0);
        let mut reaches = |(bytes, lines): (usize, i64)| {
            (end, line) = (end + bytes, line + lines);
            (end > offset).then_some((line, lines))
        };
        match self {
            Self::Starts => {
                Some(pairs.clone().find_map(&mut reaches).map_or(line, |(line, last)| line - last))
            }
            Self::Ranges => {
                let mut steps =
                    pairs.map(|(bytes, lines)| (bytes, if lines == NO_LINE { 0 } else { lines }));
                steps.find_map(reaches).map(|(line, _)| line)
            }
            Self::Locations => {
                let firsts = table.iter().enumerate().filter(|(_, byte)| *byte & 128 != 0);
                let mut steps = firsts.map(|(at, byte)| {
                    let lines = match byte >> 3 & 15 {
                        form @ 10..=12 => i64::from(form - 10),
                        13 | 14 => signed(&table[at + 1..]),
                        _ => 0,
                    };
                    (2 * usize::from((byte & 7) + 1), lines)
                });
                steps.find_map(reaches).map(|(line, _)| line)
            }
        }
    }
}
