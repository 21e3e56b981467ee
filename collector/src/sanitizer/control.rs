//! The control block: a buffer of 64-bit words, from which a checked kernel learns the sizes of its arguments,
//! and in which it leaves its faults.
//!
//! | Words | Hold | Written by |
//! |---|---|---|
//! | 0 | the number of faults, and above that [`gap`] flags | the kernel |
//! | [`GEOMETRY`] | the global size, the global offset and the local size | the kernel |
//! | [`FAULTS`] | a hash table, with an entry for each place in the source and kind of fault | the kernel |
//! | [`LAUNCH`] | [`Launch::to_bytes`] | the host |
//!
//! The first [`RESULT_BYTES`] are zero in a new block. While its first word stays zero, a launch has nothing to
//! report, and the block can serve the next launch without being cleared.

/// The first of nine words.
pub const GEOMETRY: usize = 1;
/// The first word of the table of faults.
pub const FAULTS: usize = 16;
/// The entries in that table.
pub const FAULT_SLOTS: usize = 512;
/// The words of one entry.
pub const FAULT_WORDS: usize = 8;
/// The first of the words that the host writes: the number of allocations, the number of slots for the shadows
/// of local memory, and the bytes of one slot.
pub const LAUNCH: usize = FAULTS + FAULT_SLOTS * FAULT_WORDS;
/// The first word of the first [`Argument`]. The allocations follow the last.
pub const ARGUMENTS: usize = LAUNCH + 3;
/// The words of one [`Argument`]. The last is for the kernel, which notes the argument's address there.
pub const ARGUMENT_WORDS: usize = 5;
/// What the kernel writes, and the offset of [`Launch::to_bytes`].
pub const RESULT_BYTES: usize = LAUNCH * 8;
/// The bytes at the start of a slot of local shadows, which hold its lock.
pub const SLOT_HEADER_BYTES: u64 = 8;

/// Reasons that a launch was not checked completely.
pub mod gap {
    /// An access went through a pointer whose object was not known.
    pub const UNKNOWN_POINTER: u32 = 1;
    /// A work-group found no free slot for the shadows of its local memory.
    pub const NO_SLOT: u32 = 2;
    /// A work-group passed more barriers than the check for races can count.
    pub const MANY_BARRIERS: u32 = 4;
    /// The table of faults was full.
    pub const TABLE_FULL: u32 = 8;
    /// A work-item left a loop that its faults kept from ending.
    pub const LOOP_ENDED: u32 = 16;
    /// It is not known whether all the work-items of a work-group reached a barrier.
    pub const BRANCH_NOT_FOLLOWED: u32 = 32;
}

/// Flags of an [`Argument`].
pub mod flag {
    /// The kernel may not write it.
    pub const READ_ONLY: u64 = 1;
    /// Its size is not known.
    pub const UNKNOWN: u64 = 2;
}

/// The memory that an argument points into. The default suits a null pointer, and an argument that is no pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    /// The bytes of an SVM or USM allocation that lie before the pointer.
    pub before: u64,
    /// The bytes of the buffer, the sub-buffer, the whole allocation, or the local memory.
    pub size: u64,
    /// Of [`flag`].
    pub flags: u64,
    /// Where a sub-buffer begins in its parent, whose shadows it shares.
    pub origin: u64,
}

/// What a checked kernel is told of one launch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// One for each of the original's parameters.
    pub arguments: Vec<Argument>,
    /// The address and size of each SVM or USM allocation of the context, in ascending order.
    pub allocations: Vec<(u64, u64)>,
    /// How many work-groups can have shadows of their local memory at once.
    pub slots: u64,
    /// The bytes of local memory that have shadows: those of the interface and of each local argument, each
    /// rounded up to 8.
    pub local_bytes: u64,
}

impl Launch {
    /// Enough slots for all the work-groups that a device with so many compute units runs at once.
    pub fn slots_for(compute_units: u64, local_bytes: u64) -> u64 {
        compute_units.max(1) * ((256 << 10) / local_bytes.max(1)).clamp(2, 32)
    }

    fn slot_bytes(&self) -> u64 {
        SLOT_HEADER_BYTES + 3 * self.local_bytes
    }

    /// The size of the buffer for [`super::HiddenParameter::LocalShadows`].
    pub fn local_shadow_bytes(&self) -> u64 {
        self.slots * self.slot_bytes()
    }

    /// What belongs at [`RESULT_BYTES`] in the block.
    pub fn to_bytes(&self) -> Vec<u8> {
        let counts = [self.allocations.len() as u64, self.slots, self.slot_bytes()];
        let arguments =
            self.arguments.iter().flat_map(|it| [it.before, it.size, it.flags, it.origin, 0]);
        let allocations = self.allocations.iter().flat_map(|&(address, size)| [address, size]);
        counts.into_iter().chain(arguments).chain(allocations).flat_map(u64::to_le_bytes).collect()
    }
}
