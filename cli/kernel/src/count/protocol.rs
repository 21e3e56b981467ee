//! The three buffers that a counted kernel takes after its own arguments. All hold 32-bit words.
//!
//! - The *plan* says which work-groups report what. It has a header, and tables of sites, slots, regions
//!   and arguments.
//! - The *results* are a 64-bit count for each slot and site, or else [`Record`]s.
//! - The *marks* are two bitmaps for each region: what was read, and what was written.
//!
//! A work-item carries a *key*: a hash of its work-group and of the calls and loop iterations that it is
//! in. The work-items of a warp that run a site with the same key run it together on a GPU. So warps can
//! be put together on the host, whatever order the device ran the work-items in. A key's *draw* is its
//! hash, and a site is recorded if that is small enough. So the sample consists of whole warps.

use super::sites::{Site, SiteKind, Space};

/// Count each site's executions, and find its least draw.
pub const COUNT: u32 = 1;
/// Record executions.
pub const TRACE: u32 = 2;
/// Mark the global memory that is used.
pub const MARK: u32 = 4;
/// Only run. Without any mode, a work-group returns at once.
pub const RUN: u32 = 8;

/// The most work-groups in a sample.
pub const MAX_SLOTS: u64 = 1 << 16;

/// Keys that differ only in so many low bits have the same draw, so that consecutive iterations of a
/// loop are recorded together.
pub const RUN_BITS: u32 = 2;

/// Defines constants, and the function that spells them for runtime.cl.
macro_rules! positions {
    ($($name:ident = $value:expr,)*) => {
        $(const $name: usize = $value;)*

        pub(super) fn definitions() -> String {
            let modes = [("COUNT", COUNT), ("TRACE", TRACE), ("MARK", MARK), ("RUN_BITS", RUN_BITS)];
            let all = modes.into_iter().chain([$((stringify!($name), $name as u32)),*]);
            all.map(|(name, value)| format!("#define __CT_{name} {value}u\n")).collect()
        }
    };
}

positions! {
    // The header.
    MODE = 0,
    MODE_OF_OTHERS = 1,
    STRIDE = 2,
    SLOTS = 4,
    SAMPLE = 5,
    SITE_COUNT = 6,
    REGIONS = 7,
    REGION_COUNT = 8,
    GRANULE_BITS = 9,
    ARGUMENTS = 10,
    CAPACITY = 11,
    // The kernel writes these, so they have a cache line of their own.
    RECORD_COUNT = 32,
    HAS_STRAYED = 33,
    SITES = 64,
    // A site.
    DRAW = 0,
    DIRECTIONS = 1,
    OFFSET = 2,
    SIZE = 3,
    SITE_WORDS = 4,
    REGION_WORDS = 6,
    RECORD_WORDS = 5,
}

/// Global memory whose use is marked.
#[derive(Clone, Copy)]
pub struct Region {
    pub address: u64,
    pub size: u64,
    /// The first word of each of its bitmaps.
    pub bitmaps: [u32; 2],
}

pub struct Plan<'a> {
    /// The mode of the work-groups in the sample, and that of the others.
    pub modes: [u32; 2],
    /// The work-group in each slot. Group `g` can only have slot `g.div_ceil(stride)`, except that the last
    /// group has the last slot.
    pub sample: &'a [u64],
    pub stride: u64,
    pub sites: &'a [Site],
    /// The greatest draw that each site records. Empty for counting.
    pub draws: &'a [u32],
    /// The most records.
    pub capacity: u32,
    pub regions: &'a [Region],
    /// One bit of the marks stands for two to the power of this many bytes.
    pub granule_bits: u32,
    pub argument_count: usize,
}

/// What a kernel has written into its plan.
pub struct Reply {
    /// The least draw of each site, after counting.
    pub draws: Vec<u32>,
    /// It is greater than the capacity if records are missing.
    pub record_count: u32,
    /// The kernel used global memory that lies in no region.
    pub has_strayed: bool,
    /// The address of each argument that is a global or constant pointer, and otherwise zero.
    pub addresses: Vec<u64>,
}

fn halves(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect()
}

pub fn longs(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)).collect()
}

impl Plan<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        let mut words = vec![0; SITES];
        [words[MODE], words[MODE_OF_OTHERS]] = self.modes;
        [words[STRIDE], words[STRIDE + 1]] = halves(self.stride);
        (words[SLOTS], words[SITE_COUNT]) = (self.sample.len() as u32, self.sites.len() as u32);
        (words[REGION_COUNT], words[GRANULE_BITS]) = (self.regions.len() as u32, self.granule_bits);
        words[CAPACITY] = self.capacity;
        for (number, site) in self.sites.iter().enumerate() {
            let mut row = [0; SITE_WORDS];
            row[DRAW] = self.draws.get(number).copied().unwrap_or(u32::MAX);
            if let SiteKind::Access(access) = &site.kind
                && access.space == Space::Global
            {
                let direction = access.direction;
                row[DIRECTIONS] = u32::from(direction.reads()) | u32::from(direction.writes()) << 1;
                (row[OFFSET], row[SIZE]) = (access.offset, access.size);
            }
            words.extend(row);
        }
        words[SAMPLE] = words.len() as u32;
        words.extend(self.sample.iter().copied().flat_map(halves));
        words[REGIONS] = words.len() as u32;
        for Region { address, size, bitmaps } in self.regions {
            let row: [u32; REGION_WORDS] = std::array::from_fn(|at| {
                [halves(*address), halves(*size), *bitmaps][at / 2][at % 2]
            });
            words.extend(row);
        }
        words[ARGUMENTS] = words.len() as u32;
        words.resize(words.len() + 2 * self.argument_count, 0);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// `bytes` are those of this plan after a run.
    pub fn reply(&self, bytes: &[u8]) -> Reply {
        let words = words(&bytes[..4 * (SITES + self.sites.len() * SITE_WORDS)]);
        Reply {
            draws: words[SITES..].chunks(SITE_WORDS).map(|row| row[DRAW]).collect(),
            record_count: words[RECORD_COUNT],
            has_strayed: words[HAS_STRAYED] != 0,
            addresses: longs(&bytes[bytes.len() - 8 * self.argument_count..]),
        }
    }
}

/// One work-item's execution of a site.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub site: u32,
    pub slot: u16,
    /// The work-item's position in its work-group.
    pub item: u16,
    pub key: u32,
    pub address: u64,
}

impl Record {
    pub const BYTES: u64 = 4 * RECORD_WORDS as u64;

    pub fn all(bytes: &[u8]) -> Vec<Self> {
        let record = |bytes: &[u8; 4 * RECORD_WORDS]| {
            let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
            Self {
                site: word(0),
                slot: (word(1) >> 16) as u16,
                item: word(1) as u16,
                key: word(2),
                address: u64::from(word(4)) << 32 | u64::from(word(3)),
            }
        };
        bytes.as_chunks().0.iter().map(record).collect()
    }
}
