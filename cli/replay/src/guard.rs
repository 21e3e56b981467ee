//! Guard zones: known bytes next to a replay's memory, which a kernel that writes beyond it changes.

use serde::Serialize;
use terminal::units;

/// A zone's least size. It is a multiple of the alignment that any device asks of a sub-buffer.
pub const ZONE: u64 = 4096;

/// The zones of one buffer or allocation, which is made larger by them.
#[derive(Clone, Copy)]
pub struct Guard {
    /// The sizes of the zone before it, of the memory itself, and of the zone after it.
    pub before: u64,
    pub size: u64,
    pub after: u64,
    /// Zones differ by this, so that a copy from one into another shows.
    pub serial: u16,
}

impl Guard {
    pub fn total(&self) -> u64 {
        self.size.saturating_add(self.before + self.after)
    }

    /// Whether the zones take the memory over none of a device's limits.
    pub fn fits(&self, limits: &[u64]) -> bool {
        !limits.iter().any(|limit| (self.size..self.total()).contains(limit))
    }

    /// Each zone's offset in the larger memory, and its bytes. As floating-point numbers those are
    /// tiny, so adding anything changes them, and reading them does little harm.
    pub fn zones(&self) -> impl Iterator<Item = (u64, Vec<u8>)> + use<> {
        let word = (0xA5A5_A5A5 ^ u32::from(self.serial)).to_le_bytes();
        let zones = [(self.before + self.size, self.after), (0, self.before)];
        let zones = zones.into_iter().filter(|(_, length)| *length > 0);
        zones.map(move |(offset, length)| (offset, word.repeat(length as usize / word.len())))
    }

    /// The first changed byte of the zone at `offset`, counted from the start of the memory itself.
    pub fn changed(&self, offset: u64, [expected, found]: [&[u8]; 2]) -> Option<i64> {
        let position = expected.iter().zip(found).position(|(one, other)| one != other)?;
        Some((offset + position as u64) as i64 - self.before as i64)
    }
}

/// A write beyond some memory. The names of the fields are keys of the JSON.
#[derive(Clone, Serialize)]
pub struct Overrun {
    pub memory: String,
    /// The first that was changed. It is negative before the start.
    pub byte: i64,
    pub size: u64,
}

impl std::fmt::Display for Overrun {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (memory, size) = (&self.memory, units::count(self.size));
        let (side, sign) = if self.byte < 0 { ("before", "-") } else { ("beyond", "") };
        let byte = units::count(self.byte.unsigned_abs());
        write!(out, "writes {side} {memory}: at byte {sign}{byte}, and it has {size}")
    }
}
