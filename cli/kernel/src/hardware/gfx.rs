//! Parses the names of AMD's instruction sets.

/// One of AMD's instruction sets: `gfx90a` is 9, 0 and 10.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gfx(pub u8, pub u8, pub u8);

impl Gfx {
    /// From a name such as `gfx906:sramecc+:xnack-`.
    pub fn parse(name: &str) -> Option<Self> {
        let digits = name.strip_prefix("gfx")?.split(|c: char| !c.is_ascii_hexdigit()).next()?;
        let (major, rest) = digits.split_at(digits.len().checked_sub(2)?);
        let rest = u8::from_str_radix(rest, 16).ok()?;
        Some(Self(major.parse().ok()?, rest >> 4, rest & 15))
    }

    /// From a code object's target. The triple before the name ends in nothing or in `unknown`,
    /// depending on the compiler's release.
    pub fn of_target(target: &str) -> Option<Self> {
        Self::parse(&target[target.find("-gfx")? + 1..])
    }

    /// Whether its compute units have two SIMDs each, and pair up into work-group processors. Those of
    /// gfx125x have four again.
    pub fn has_wgps(self) -> bool {
        self.0 >= 10 && !matches!(self, Self(12, 5, _))
    }
}
