//! Identifies a program from one run to the next.

use crate::build_options::{self, Item};
use serde::Deserialize;
use std::fmt;

/// A hash of all that a build's result depends on. That of a binary is its 64-bit XXH3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// That of a source or an IL, with its options and the contents of its headers or specialisation
    /// constants. Paths are left out, because applications unpack their headers into new directories.
    pub fn of(code: &[u8], options: &[u8], mut inputs: Vec<&[u8]>) -> Self {
        let words = build_options::parse(options).into_iter();
        let words: Vec<_> = words
            .filter_map(|item| if let Item::Other(word) = item { Some(word) } else { None })
            .collect();
        inputs.sort_unstable();
        let mut hasher = blake3::Hasher::new();
        for part in [code, &words.join(&b' ')].into_iter().chain(inputs) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        let hash = hasher.finalize();
        Self(u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("it has 32 bytes")))
    }

    /// That of a program which is linked from these compiled ones.
    pub fn of_link(units: impl Iterator<Item = Self>, options: &[u8]) -> Self {
        Self::of(&units.flat_map(|it| it.0.to_le_bytes()).collect::<Vec<_>>(), options, Vec::new())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = u64::from_str_radix(text.trim(), 16).ok().filter(|_| text.trim().len() == 16);
        number
            .map(Self)
            .ok_or(format!("{text:?} is no fingerprint, which has 16 hexadecimal digits"))
    }
}
