//! The faults that a kernel can be checked for.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// One kind of fault. Its name is also that of the rule which `check` reports it under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Check {
    /// An access outside the object that its pointer came from, or outside an image.
    OutOfBounds,
    /// An access that is not aligned for its type.
    Misaligned,
    /// A write to a read-only buffer.
    ReadOnly,
    /// A barrier that only some work-items of a work-group reach.
    Divergence,
    /// A read of bytes that nothing wrote.
    Uninitialised,
    /// Accesses of two work-items to the same bytes that nothing orders.
    DataRace,
    /// An operation that makes a NaN or an infinity.
    Nan,
    /// A division by zero, or `mul24` beyond its range.
    UndefinedArithmetic,
}

impl Check {
    /// In the order of their numbers.
    pub const ALL: [Self; 8] = [
        Self::OutOfBounds,
        Self::Misaligned,
        Self::ReadOnly,
        Self::Divergence,
        Self::Uninitialised,
        Self::DataRace,
        Self::Nan,
        Self::UndefinedArithmetic,
    ];

    /// As users write it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::ReadOnly => "read-only",
            Self::Divergence => "divergence",
            Self::Uninitialised => "uninitialised",
            Self::DataRace => "data-race",
            Self::Nan => "nan",
            Self::UndefinedArithmetic => "undefined-arithmetic",
        }
    }
}

/// A set of checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checks(u16);

impl Checks {
    /// No check.
    pub const NONE: Self = Self(0);
    /// Bounds, alignment, read-only buffers and divergence.
    pub const DEFAULT: Self = Self(0x0f);
    /// Every check.
    pub const ALL: Self = Self(0xff);

    /// Whether the set holds a check.
    pub const fn has(self, check: Check) -> bool {
        self.0 & 1 << check as u16 != 0
    }

    /// The set with one more.
    pub const fn with(self, check: Check) -> Self {
        Self(self.0 | 1 << check as u16)
    }

    /// The set without one.
    pub const fn without(self, check: Check) -> Self {
        Self(self.0 & !(1 << check as u16))
    }

    /// Its checks, in order.
    pub fn iter(self) -> impl Iterator<Item = Check> {
        Check::ALL.into_iter().filter(move |&check| self.has(check))
    }
}

impl FromStr for Checks {
    type Err = String;

    /// Names with commas between them, in any letter case. `default` and `all` stand for their sets.
    fn from_str(list: &str) -> Result<Self, String> {
        let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        let mut checks = Self::NONE;
        for name in names {
            let plain = name.to_ascii_lowercase().replace('_', "-").replace("ized", "ised");
            checks = match (&plain[..], Check::ALL.into_iter().find(|it| it.name() == plain)) {
                (_, Some(check)) => checks.with(check),
                ("all", _) => Self::ALL,
                ("default", _) => Self(checks.0 | Self::DEFAULT.0),
                _ => {
                    return Err(format!(
                        "{name:?} is no check; choose from all, default, {}",
                        Self::ALL
                    ));
                }
            };
        }
        if checks == Self::NONE { Err("the list names no check".into()) } else { Ok(checks) }
    }
}

impl fmt::Display for Checks {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.iter().map(Check::name).collect::<Vec<_>>().join(", "))
    }
}
