//! Names one launch of a kernel: `KERNEL` or `KERNEL:N`.

use std::fmt;
use std::str::FromStr;

/// A kernel, and perhaps which of its launches in a process, from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// The kernel's name.
    pub kernel: String,
    /// Which launch.
    pub ordinal: Option<u64>,
}

impl Selector {
    /// Several, with commas between them.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::parse).collect()
    }

    /// Without an ordinal it matches every launch.
    pub fn matches(&self, kernel: &str, ordinal: u64) -> bool {
        self.kernel == kernel && self.ordinal.is_none_or(|own| own == ordinal)
    }

    /// Without an ordinal it picks the first.
    pub fn picks(&self, kernel: &str, ordinal: u64) -> bool {
        self.kernel == kernel && self.ordinal.unwrap_or(1) == ordinal
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kernel, ordinal) =
            text.split_once(':').map_or((text, None), |(name, n)| (name, Some(n)));
        if kernel.is_empty() || kernel.contains(|c: char| c.is_whitespace() || "*?".contains(c)) {
            return Err(format!("{kernel:?} is not a kernel's name"));
        }
        let number = |n: &str| n.parse().ok().filter(|&n| n > 0);
        let ordinal = ordinal
            .map(|n| number(n).ok_or(format!("{n:?} is not a launch's number; they count from 1")));
        Ok(Self { kernel: kernel.into(), ordinal: ordinal.transpose()? })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.kernel)?;
        self.ordinal.iter().try_for_each(|ordinal| write!(out, ":{ordinal}"))
    }
}
