//! The layout of the buffer that a rewritten kernel gets. `runtime.cl` is the other end.
//!
//! It begins with the [`Word`]s, and a table of three words for each object. The entries of the log follow,
//! then a bit or a count for each work-item, and then the values of a watch.

use super::{Object, Outline};
use crate::syntax::AddressSpace;

/// The words of the header, which have 64 bits.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    /// The index of the work-item that logs.
    Item,
    /// The entries from this number up to `End` are kept.
    First,
    End,
    /// The visit that a probe waits for, from 1. For a watch, 0 is the last.
    Visit,
    /// The work-items that write this byte of this object are marked.
    WrittenObject,
    WrittenOffset,
    /// That object's [`space_code`].
    WrittenSpace,
    /// Offsets in bytes.
    EntriesAt,
    ItemsAt,
    ValuesAt,
    /// How many entries the work-item has made. It stops counting soon after `End`.
    Count,
    /// The [`hash`] of all entries before `End`.
    Hash,
    /// How often the work-item has reached the probe.
    Visits,
    /// Some work-item has reached the limit of a loop.
    WasCut,
    /// How many objects have been registered.
    Clock,
}

impl Word {
    #[rustfmt::skip]
    pub const ALL: [Self; 15] = [
        Self::Item, Self::First, Self::End, Self::Visit, Self::WrittenObject, Self::WrittenOffset,
        Self::WrittenSpace, Self::EntriesAt, Self::ItemsAt, Self::ValuesAt, Self::Count, Self::Hash,
        Self::Visits, Self::WasCut, Self::Clock,
    ];
}

/// An object has its size, its address, and its time of registration with its address space.
pub const WORDS_PER_OBJECT: usize = 3;

pub const ENTRY_BYTES: usize = 16;

/// This bit of a site marks an entry that may differ between two runs which did the same, such as a
/// struct's padding. The hash leaves it out.
pub(super) const UNSTEADY: u32 = 1 << 31;

/// The offset of a pixel has each coordinate in so many bits.
pub const COORDINATE_BITS: u32 = 21;

pub(super) const HASH_FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;

pub(super) const IMAGE_SPACE: u64 = 5;

#[derive(Clone, Copy)]
pub struct Entry {
    site: u32,
    /// A lane, a position among bytes, an object or a depth of calls.
    pub(super) detail: u32,
    pub(super) bits: u64,
}

impl Entry {
    /// The bits straddle two words, so that a replay never takes them for an address to relocate.
    pub fn read(bytes: &[u8; ENTRY_BYTES]) -> Self {
        let all = u128::from_le_bytes(*bytes);
        Self { site: all as u32, bits: (all >> 32) as u64, detail: (all >> 96) as u32 }
    }

    pub(super) fn site(self) -> usize {
        (self.site & !UNSTEADY) as usize
    }
}

/// Continues a hash, which begins at 0.
pub fn hash(before: u64, entries: &[Entry]) -> u64 {
    entries.iter().filter(|it| it.site & UNSTEADY == 0).fold(before, |hash, it| {
        let mixed = (hash ^ hash >> 29 ^ it.bits).wrapping_mul(HASH_FACTOR);
        mixed.wrapping_add(u64::from(it.site) << 32 | u64::from(it.detail))
    })
}

impl Outline {
    /// Addresses in two spaces may be the same number, unless both are converted to generic ones.
    pub(super) fn space_code(&self, space: AddressSpace) -> u64 {
        match space {
            AddressSpace::Constant => 1,
            _ if self.program.dialect.has_generic_space => 2,
            AddressSpace::Global | AddressSpace::Generic => 2,
            AddressSpace::Local => 3,
            AddressSpace::Private => 4,
        }
    }

    /// The value of [`Word::WrittenSpace`].
    pub fn written_space(&self, object: Object) -> u64 {
        self.space_of(object).map_or(IMAGE_SPACE, |it| self.space_code(it))
    }
}
