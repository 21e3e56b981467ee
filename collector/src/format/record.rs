//! The numbers that give the records in a thread's stream their structure.

/// The first number of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// A record that states its own kind and length, so that readers can skip it.
    Annotation,
    /// A call of the function at this position in the table began.
    Entry(usize),
    /// It returned.
    Exit(usize),
}

impl Tag {
    /// The number that stands for this tag.
    #[inline(always)]
    pub const fn number(self) -> u64 {
        match self {
            Self::Annotation => 0,
            Self::Entry(function) => 1 + 2 * function as u64,
            Self::Exit(function) => 2 + 2 * function as u64,
        }
    }

    /// The tag that a number stands for.
    #[inline(always)]
    pub const fn of(number: u64) -> Self {
        match number {
            0 => Self::Annotation,
            _ if number % 2 == 1 => Self::Entry((number / 2) as usize),
            _ => Self::Exit((number / 2 - 1) as usize),
        }
    }
}

/// Starts a block or a list whose pointer was null, or an output that was not written.
pub const NULL: u64 = 0;

/// Starts a block or a list that could not be read. Its address follows.
pub const UNREADABLE: u64 = 1;

/// Added to the length of any other block or list.
pub const PRESENT: u64 = 2;
